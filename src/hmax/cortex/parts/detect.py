"""Where an image's parts lie, and what each looks like before it is coded.

A frame is a row (x, y, width, angle, weight). Both kinds of part come strongest first.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from hmax.cortex.parts.kernels import scale_space as tuned
from hmax.cortex.parts.kernels.windows import c1, directions, sample
from hmax.cortex.parts.scale_space import LEVELS, SIGMA
from hmax.cortex.parts.scales import DARK, Scales, windows_in

#: How much the places (n, 2) of an image matter, from 0 to 1.
Prior: TypeAlias = Callable[[np.ndarray], np.ndarray]

#: A window's width over its level's σ, and the part of a keypoint's window that sets its angle.
WIDTH, HUB = 14, 0.54
#: The steps of S1 along the edge of a keypoint's window and of a patch, and their C1 floors.
KEYPOINT_STEPS, PATCH_STEPS = 14, 10
KEYPOINT_FLOOR, PATCH_FLOOR = 1e-6, 5e-4
#: The contrast at which a patch has half the full weight, and what its colour adds to that.
HALF_CONTRAST, COLOUR_CONTRAST = 0.05, 0.25
_FLAT = 0.004
#: The values beside a patch's C1: 2×2 of each colour, the log of its grey, and its direction.
COLOURS, EXTRAS = 8, 11


class Described(NamedTuple):
    """Frames (n, 5), their C1 patches, and any other values (n, k)."""

    frames: np.ndarray
    c1: np.ndarray
    extras: np.ndarray


def keypoints(scales: Scales, most: int) -> Described:
    """The keypoints of greatest response · σ², which favours those that a small view shows too."""
    space = scales.grey
    x, y, level, response = tuned.keypoints(space).T
    sigma = SIGMA * 2 ** (level // LEVELS + level % LEVELS / 2)
    frames = np.zeros((len(x), 5), np.float32)
    frames[:, 0], frames[:, 1], frames[:, 2], frames[:, 4] = x, y, WIDTH * sigma, 1
    frames[:, :2] -= space.centre
    frames[:, :3] /= space.unit
    chosen = _strongest(response * sigma**2, most)
    frames = frames[chosen]
    windows = windows_in(space, frames, 1 / WIDTH)
    windows[:, 4] = np.rint(level[chosen])
    frames[:, 3] = windows[:, 3] = directions(
        space, windows * np.asarray([1, 1, HUB, 1, 1], np.float32)
    )
    patches = c1(space, windows, KEYPOINT_STEPS, KEYPOINT_FLOOR)
    return Described(frames, patches, frames[:, :0])


def patches(scales: Scales, most: int, levels: range, prior: Prior | None = None) -> Described:
    """The windows of most contrast, on grids half a window apart, at widths √2 apart.

    `levels` counts those widths from the finest.
    """
    space = scales.grey
    frames = _grids(scales.shape, levels)
    greys = sample(space, windows_in(space, frames, 1 / WIDTH), 4).reshape(-1, 16)
    lightness = greys @ np.full(16, 1 / 16, np.float32)
    contrast = np.abs(greys - lightness[:, None]) @ np.full(16, 1 / 16, np.float32)
    colours = _colours(scales, frames).reshape(-1, 2, 4)
    contrast += (
        COLOUR_CONTRAST * np.abs(colours[..., :2] - colours[..., :1:-1]).sum(axis=(1, 2)) / 4
    )
    weights = np.where(contrast > _FLAT, contrast / (contrast + HALF_CONTRAST), 0)
    priors = np.ones(len(frames)) if prior is None else prior(frames[:, :2])
    chosen = _strongest(weights * priors, most)
    frames = frames[chosen]
    windows = windows_in(space, frames, 1 / WIDTH)
    frames[:, 3] = windows[:, 3] = angles = directions(space, windows)
    frames[:, 4] = weights[chosen] * np.sqrt(priors[chosen])
    others = np.log(np.abs(lightness[chosen]) + DARK) + 1, np.cos(angles), np.sin(angles)
    extras = np.column_stack([_colours(scales, frames), *others])
    return Described(frames, c1(space, windows, PATCH_STEPS, PATCH_FLOOR), extras)


def _strongest(ranks: np.ndarray, most: int) -> np.ndarray:
    """The places of the greatest ranks above zero, greatest first."""
    order = np.argsort(-ranks)[:most]
    return order[ranks[order] > 0]


def _colours(scales: Scales, frames: np.ndarray) -> np.ndarray:
    if not scales.colours:
        return np.zeros((len(frames), COLOURS), np.float32)
    windows = windows_in(scales.colours[0], frames, 0.18)
    return np.hstack([sample(space, windows, 2).reshape(-1, 4) for space in scales.colours])


@lru_cache(maxsize=64)
def _grids(shape: tuple[int, int], levels: range) -> np.ndarray:
    """Upright frames that reach at most an eighth of their width past the image."""
    grids = []
    for level in levels:
        width = WIDTH * SIGMA * 2 ** (level / 2)
        counts = [max(int(2 * edge / width - 0.5), 0) for edge in shape]
        y, x = (np.indices(counts).reshape(2, -1).T - (np.array(counts) - 1) / 2).T * width / 2
        grids.append(np.column_stack([x, y, np.full(len(x), width), 0 * x, 0 * x]))
    return (np.concatenate(grids) / np.sqrt(np.prod(shape))).astype(np.float32)
