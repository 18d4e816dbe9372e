"""An image at every scale, and the keypoints that stand out in it.

An octave holds `LEVELS` blurs of one image, with σ = SIGMA·√2ˡ of its own pixels. The next octave
starts from every second pixel of the level whose σ is twice the first's.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

SIGMA, LEVELS = 1.3, 4
#: Added to red, green and blue before their logarithm, so that noise in the dark is no colour.
DARK = 0.06
#: The least edge of an octave, and the greatest radius of a blur.
SMALLEST, RADIUS = 20, 8
#: The least |σ⁴·det H| of a keypoint, for grey levels from 0 to 1.
FAINTEST = 0.004**2


class ScaleSpace(NamedTuple):
    """All levels, one below the other, in the left columns of `pixels`.

    Level i has the first row, height and width `shapes[i]`. Its pixel (x, y) lies at
    (x, y)·2^(i // LEVELS) in level 0.
    """

    pixels: np.ndarray
    shapes: np.ndarray

    @property
    def unit(self) -> float:
        """The pixels of level 0 in √(width · height)."""
        return (self.shapes.item(1) * self.shapes.item(2)) ** 0.5

    @property
    def centre(self) -> tuple[float, float]:
        """The image's centre (x, y) in level 0."""
        return (self.shapes.item(2) - 1) / 2, (self.shapes.item(1) - 1) / 2

    def level(self, index: int) -> np.ndarray:
        """One level, as a view."""
        top, height, width = self.shapes[index]
        return self.pixels[top : top + height, :width]


@lru_cache(maxsize=512)
def level_shapes(height: int, width: int, octaves: int) -> np.ndarray:
    """`ScaleSpace.shapes` for an image of at least `SMALLEST`, with at most so many octaves."""
    sizes = [(-(-height >> k), -(-width >> k)) for k in range(octaves)]
    levels = np.repeat([size for size in sizes if min(size) >= SMALLEST], LEVELS, axis=0)
    return np.column_stack([np.cumsum(levels[:, 0]) - levels[:, 0], levels])


@lru_cache(maxsize=64)
def blurs(present: float) -> np.ndarray:
    """Half of each Gaussian (LEVELS, RADIUS + 1) that makes a level from the one before.

    The first starts from an image that is blurred by σ = `present` already.
    """
    sigmas = SIGMA * np.sqrt(2) ** np.arange(LEVELS)
    added = np.sqrt(np.maximum(np.diff(np.r_[present, sigmas] ** 2), 1e-4))[:, None]
    taps = np.arange(RADIUS + 1)
    weights = np.exp(-((taps / added) ** 2) / 2) * (taps < 2.8 * added + 0.5)
    return np.asarray(weights / (2 * weights.sum(axis=1, keepdims=True) - 1), np.float32)


def scale_space(image: np.ndarray, present: float, octaves: int) -> ScaleSpace:
    """The scale space of a float32 image (H, W) whose edges are repeated."""
    from scipy.ndimage import correlate1d

    shapes = level_shapes(*image.shape, octaves)
    space = ScaleSpace(np.zeros((shapes[:, 1].sum(), image.shape[1]), np.float32), shapes)
    for index in range(len(shapes)):
        if index and index % LEVELS == 0:
            image = space.level(index - 2)[::2, ::2]
        else:
            half = blurs(present if index < LEVELS else SIGMA)[index % LEVELS]
            for axis in (0, 1):
                image = correlate1d(image, np.r_[half[:0:-1], half], axis, mode="nearest")
        space.level(index)[:] = image
    return space


def keypoints(space: ScaleSpace) -> np.ndarray:
    """Rows (x, y, level, response): the blobs and saddles of a scale space.

    The response is |σ⁴·det H| for the Hessian H. A keypoint is its maximum among 3×3×3 neighbours
    in an octave, placed between them by a parabola along each axis. x and y are in level 0.
    """
    from scipy.ndimage import maximum_filter

    found = []
    for first in range(0, len(space.shapes), LEVELS):
        g = np.stack([space.level(first + level) for level in range(LEVELS)])
        xx, yy = np.diff(g, 2, axis=2)[:, 1:-1], np.diff(g, 2, axis=1)[:, :, 1:-1]
        xy = (g[:, 2:, 2:] + g[:, :-2, :-2] - g[:, 2:, :-2] - g[:, :-2, 2:]) / 4
        r = np.abs(xx * yy - xy * xy) * SIGMA**4 * 4.0 ** np.arange(LEVELS)[:, None, None]
        peaks = (r == maximum_filter(r, 3, mode="constant", cval=np.inf)) & (r > FAINTEST)
        for at in np.argwhere(peaks):
            before, after = (r[tuple((at + way * np.eye(3, dtype=int)).T)] for way in (-1, 1))
            level, y, x = at + (after - before) / (2 * r[tuple(at)] - before - after) / 2
            step = 2 ** (first // LEVELS)
            found.append(((x + 1) * step, (y + 1) * step, first + level, r[tuple(at)]))
    return np.array(found, np.float32).reshape(-1, 4)
