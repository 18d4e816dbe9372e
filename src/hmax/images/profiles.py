"""Convert an image from its colour profile to sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from hmax.images.pixels import to_uint8


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A grey, RGB or CMYK image as it is meant to look. Without a usable profile, itself."""
    if not profile or (transform := _transform(profile, image.mode)) is None:
        return image
    converted = transform.apply(image)
    return converted.convert("L") if image.mode == "L" else converted


def pixels_in_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """As `in_srgb`, for a decoded image. One that is converted has 8 bits."""
    if not profile or _transform(profile, "RGB" if pixels.ndim == 3 else "L") is None:
        return pixels
    return np.asarray(in_srgb(Image.fromarray(to_uint8(pixels)), profile))


@lru_cache(16)
def _transform(profile: bytes, mode: str) -> Any:
    """None if the profile is damaged, is for another mode, or is as good as sRGB."""
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    levels = np.moveaxis(np.mgrid[0:256:17, 0:256:17, 0:256:17], 0, -1).reshape(16, -1, 3)
    probe = Image.fromarray(levels.astype(np.uint8)).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
