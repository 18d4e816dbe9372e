"""Where to look. An object on a plain ground is centred and scaled to fill the canvas.

Edges are found in a thumbnail. If few of them touch the border, their centre and spread
frame the object; otherwise the whole image is the frame. Between the two the frame slides, so
that no small change of the image makes it jump.

The numbers were chosen by cross-validation within the benchmarks' taught images.
"""

from typing import NamedTuple

import numpy as np

from hmax.cortex.arrays import Array, like, namespace
from hmax.cortex.layers.pyramid import cubic, resize
from hmax.cortex.layers.retina import intensities

#: The edge of the thumbnail in which edges are found.
THUMBNAIL = 48
#: A step between pixels counts as an edge from FAINT, and counts in full from FAINT + SOFT.
FAINT, SOFT = 0.04, 0.1
#: The ground is plain while edges cover less than BUSY − FADE of the border, and not past BUSY.
BUSY, FADE = 0.25, 0.1
#: The frame reaches this many standard deviations from the centre, and at least SMALLEST.
REACH, SMALLEST = 1.8, 0.04
#: The power of the frame's aspect ratio that is kept, by looking past its shorter side.
KEEP = 0.5


class Frame(NamedTuple):
    """A `centre` and `half` a size (B, 2) as fractions (y, x) of the image.

    `plainness` (B,) runs from 0 to 1, and `ground` (B, 3) is the border's median colour.
    """

    centre: Array
    half: Array
    plainness: Array
    ground: Array


def planes(images: Array) -> Array:
    """Decoded images as red, green and blue planes (B, 3, H, W) from 0 to 1."""
    xp = namespace(images)
    light = intensities(images)
    return xp.stack([light] * 3, axis=1) if light.ndim == 3 else xp.moveaxis(light, -1, 1)


def find_frame(light: Array) -> Frame:
    """The frame of each image (B, 3, H, W)."""
    xp = namespace(light)
    thumbnail = resize(light, (THUMBNAIL, THUMBNAIL))
    after, before = (
        like(np.clip(np.arange(THUMBNAIL) + k, 0, THUMBNAIL - 1), light) for k in (1, -1)
    )
    down = thumbnail[..., after, :] - thumbnail[..., before, :]
    across = thumbnail[..., after] - thumbnail[..., before]
    edges = xp.clip((xp.sqrt(xp.max(down**2 + across**2, axis=1)) - FAINT) / SOFT, 0.0, 1.0)
    plainness = xp.clip((BUSY - xp.mean(_border(edges), axis=-1)) / FADE, 0.0, 1.0)
    mass = xp.sum(edges, axis=(1, 2))
    plainness = plainness * xp.clip(mass / 8, max=1.0)

    profiles = xp.stack([xp.sum(edges, axis=2), xp.sum(edges, axis=1)], axis=1)
    profiles = profiles / (mass[:, None, None] + 1e-6)
    places = like((np.arange(THUMBNAIL) + 0.5) / THUMBNAIL, light)
    centre = xp.sum(profiles * places, axis=-1)
    spread = xp.sqrt(xp.sum(profiles * (places - centre[..., None]) ** 2, axis=-1))
    half = 0.5 + plainness[:, None] * (xp.clip(REACH * spread, min=SMALLEST) - 0.5)
    pixels = half * like(np.array(light.shape[2:], float), light)
    half = half * (xp.max(pixels, axis=1, keepdims=True) / pixels) ** KEEP
    ground = xp.sort(_border(thumbnail), axis=-1)[..., 2 * THUMBNAIL]
    return Frame(0.5 + plainness[:, None] * (centre - 0.5), half, plainness, ground)


def frame_of(image: np.ndarray) -> Frame:
    """The frame of one decoded image, without a batch axis."""
    return Frame(*(field[0] for field in find_frame(planes(image[None]))))


def crop_and_resize(light: Array, frame: Frame, size: int) -> Array:
    """Resample each image's frame to a canvas (B, 3, size, size).

    Past the image lies its ground where that is plain, and its edge repeated where not.
    """
    xp = namespace(light)
    down, rows = _window(frame.centre[:, 0], frame.half[:, 0], light.shape[2], size)
    across, columns = _window(frame.centre[:, 1], frame.half[:, 1], light.shape[3], size)
    canvas = down[:, None] @ light @ across[:, None].mT
    outside = frame.plainness[:, None, None] * (1 - rows[:, :, None] * columns[:, None, :])
    return xp.clip(canvas + outside[:, None] * (frame.ground[..., None, None] - canvas), 0.0, 1.0)


def _window(centre: Array, half: Array, source: int, target: int) -> tuple[Array, Array]:
    """Resampling matrices (B, target, source), and how far (B, target) each row is inside."""
    xp = namespace(centre)
    steps = like((2 * np.arange(target) + 1) / target - 1, centre)
    places = (centre[:, None] + half[:, None] * steps) * source
    width = xp.clip(2 * half[:, None] * source / target, min=1.0)
    inside = xp.clip(xp.minimum(places, source - places) / width + 0.5, 0.0, 1.0)
    distances = xp.clip(places, 0.5, source - 0.5)[..., None] - like(np.arange(source) + 0.5, half)
    weights = cubic(xp.abs(distances) / width[..., None])
    return weights / xp.sum(weights, axis=-1, keepdims=True), inside


def _border(maps: Array) -> Array:
    sides = [maps[..., 0, :], maps[..., -1, :], maps[..., 0], maps[..., -1]]
    return namespace(maps).concat(sides, axis=-1)
