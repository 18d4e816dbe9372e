"""Synthetic frames that show no object."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def text_page(rng, size=(400, 300), letters=14):
    page = Image.new("RGB", size, "white")
    lines = ("".join(rng.choice(list("etaoin shrdlu cmf"), 200)) for _ in range(size[1] // letters))
    ImageDraw.Draw(page).text((8, 8), "\n".join(lines), fill="black", font_size=letters)
    return np.array(page)


def frames_of_nothing(photos, rng):
    """Blank, noisy, blurred and text frames. The blurred ones are made from some of `photos`."""
    shapes = (96, 96), (240, 320, 3), (480, 640, 3)
    frames = [np.full((240, 320, 3), level, np.uint8) for level in (0, 40, 128, 255, (60, 90, 160))]
    frames += [rng.integers(256, size=shape, dtype=np.uint8) for shape in shapes]
    for level, grain in ((10, 3), (120, 6), (128, 25), (235, 4)):
        frames.append(np.uint8(rng.normal(level, grain, shapes[1]).clip(0, 255)))
    for photo, share in zip(photos, (0.04, 0.06, 0.08, 0.12), strict=False):
        blur = ImageFilter.GaussianBlur(share * min(photo.shape[:2]))
        frames.append(np.array(Image.fromarray(photo).filter(blur)))
    return frames + [text_page(rng, letters=letters) for letters in (10, 14, 24, 40)]
