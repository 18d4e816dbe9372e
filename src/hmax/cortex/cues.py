"""Cues: short descriptions of a whole image, hashed to find what is worth comparing with it.

A cue is a function from a decoded image to a vector of fixed length. Add your own to `CUES`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError
from hmax.cortex.layers.colour import OPPONENTS
from hmax.images.pixels import to_uint8

if TYPE_CHECKING:
    from hmax.cortex.networks.mutch import Mutch

Cue: TypeAlias = Callable[[np.ndarray], np.ndarray]

_SIDE = 32
_DARK = 0.08


def histogram(image: np.ndarray) -> np.ndarray:
    """The paper's colour cue: the share of pixels in 8×8×4 equal bins of the opponent colours.

    The axes' bits are interleaved, so merging runs of bins gives 4×4×2, 2×2×2 and so on.
    """
    step = max(1, min(image.shape[:2]) // 64)
    levels = _rgb(to_uint8(image[::step, ::step])).reshape(-1, 3) @ _TO_LEVELS + _LEVEL_OF_BLACK
    first, second, third = levels.astype(np.intp).clip(0, 7).T
    places = 4 * _SPREAD[first] + 2 * _SPREAD[second] + _SPREAD[third]
    return np.bincount(places // 2, minlength=256) / len(places)


_TO_LEVELS = OPPONENTS.T * (8 / 255 / np.abs(OPPONENTS).sum(axis=1))
_LEVEL_OF_BLACK = np.array([4.001, 4.001, 0], "f4")  # rounding must not scatter grey over bins
_SPREAD = np.array([int(f"{level:b}", 8) for level in range(8)])  # bits abc become a00b00c


def gist(image: np.ndarray) -> np.ndarray:
    """The paper's gist cue: the coarsest C1 level of `fhlib`, resampled to 12×5×5."""
    from hmax.cortex.layers.pyramid import resize

    return resize(_coarsest_levels().tuned_c1(image)[-1], (5, 5)).ravel()


@cache
def _coarsest_levels() -> "Mutch":
    from hmax.cortex.networks.mutch import Mutch

    return Mutch(short_edge=42, levels=2, n_prototypes=1, sizes=(4,))


def colour(image: np.ndarray) -> np.ndarray:
    """A smooth histogram of the opponents of log R, G and B.

    Shading moves a pixel along intensity alone, where the bins are wide, and a tint moves it a
    little way into bins that overlap.
    """
    opponents, weights = _log_opponents(image)
    return _smooth_histogram(opponents - np.array([0, 0, -1.6], "f4"), weights, (1.2, 1.4, 1.4))


def contrast(image: np.ndarray) -> np.ndarray:
    """As `colour`, but about the image's own mean, which a tint of the light does not change."""
    opponents, weights = _log_opponents(image)
    return _smooth_histogram(opponents - weights @ opponents, weights, (0.6, 0.6, 1.4))


def layout(image: np.ndarray) -> np.ndarray:
    """A tolerant gist: how strong the edges of 8 directions are in 4×4 overlapping regions.

    Edges are those of log intensity, which the light hardly changes, and the image counts
    together with its mirror image, which is how many objects look from the other side.
    """
    light = np.log(_thumbnail(image).mean(axis=2) + 2 * _DARK)
    down, across = np.gradient(light)
    angles = np.arange(8, dtype=np.float32)[:, None, None] * np.float32(np.pi / 4)
    edges = np.maximum(np.cos(angles) * across + np.sin(angles) * down, 0) ** 3
    edges /= down**2 + across**2 + 1e-6
    regions = _bumps(np.linspace(-1.2, 1.2, _SIDE, dtype=np.float32), 4)
    pooled = regions.T @ edges @ regions
    pooled += pooled[(4 - np.arange(8)) % 8, :, ::-1]
    return np.sqrt(pooled[:, :, :2] / (pooled.sum() + 1e-6)).ravel()


#: The cues that a scheme can name.
CUES: dict[str, Cue] = {cue.__name__: cue for cue in (histogram, gist, colour, contrast, layout)}


def compute_cues(names: Iterable[str], image: np.ndarray) -> dict[str, np.ndarray]:
    """The named cues of one decoded image, as float32 vectors."""
    cues = {}
    for name in names:
        if name not in CUES:
            raise HmaxError(f"There is no cue {name!r}; add it to hmax.cortex.cues.CUES first.")
        cues[name] = cue = np.asarray(CUES[name](image), np.float32)
        if cue.ndim != 1 or not cue.size:
            raise HmaxError(f"The cue {name!r} gave shape {cue.shape}; it must give one vector.")
        if not np.isfinite(cue).all():
            raise HmaxError(
                f"The cue {name!r} gave {cue[~np.isfinite(cue)][0]}; it must be finite."
            )
    return cues


def _rgb(pixels: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).astype(np.float32)


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """(_SIDE, _SIDE, 3) from 0 to 1."""
    small = Image.fromarray(to_uint8(image)).resize((_SIDE, _SIDE), Image.Resampling.BOX)
    return _rgb(np.asarray(small)) / 255


def _log_opponents(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's opponents (pixels, 3), and its weight: dark pixels have no sure colour."""
    pixels = _thumbnail(image).reshape(-1, 3)
    weights = np.minimum(pixels @ OPPONENTS[2], 0.6) ** 2 + 1e-6
    return np.log(pixels + _DARK) @ OPPONENTS.T, weights / weights.sum()


def _smooth_histogram(
    opponents: np.ndarray, weights: np.ndarray, reach: tuple[float, float, float]
) -> np.ndarray:
    """Roots of the weight in 11×11×3 Gaussian bins that span ±`reach`."""
    first, second, third = map(_bumps, (opponents / np.array(reach, "f4")).T, (11, 11, 3))
    others = (second[:, :, None] * (third * weights[:, None])[:, None]).reshape(len(weights), -1)
    return np.sqrt(np.sqrt(first.T @ others + 1e-5)).ravel()


def _bumps(values: np.ndarray, count: int) -> np.ndarray:
    """How much (values, count) each value belongs to Gaussian bins centred from −1 to 1."""
    steps = (values.clip(-1, 1)[:, None] + 1) * ((count - 1) / 2) - np.arange(count, dtype="f4")
    return np.exp(np.maximum(-2 * steps**2, -20))
