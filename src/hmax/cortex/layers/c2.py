"""C2: each prototype's responses pooled over position and scale.

S2 comes as (B, K, N), with the N positions of all levels in one axis. Their `places` (N, 3) are
level, y and x, with y and x as fractions of the image.
"""

import numpy as np

from hmax.cortex.arrays import Array, like, namespace
from hmax.cortex.layers.s2 import tuning

#: What can be pooled for each prototype. "y" and "x" tell where the local maximum lies.
POOLINGS = ("global", "local", "y", "x", "mean", "local_mean", "winners")
#: Those that look only at the prototype's neighbourhood.
LOCAL = frozenset({"local", "y", "x", "local_mean"})


def neighbourhoods(
    origins: np.ndarray, extents: np.ndarray, reach: tuple[float, float, float], *, inward: bool
) -> np.ndarray:
    """The box of places round each of the `origins` (K, 3): (K, 2, 3), lowest then highest.

    `extents` (levels, 3, 2) holds each level's first place, last place and spacing in y and x.
    A box spans ±`reach`, and at least one position. With `inward` it keeps its full size at a
    border or an end level by moving inward; otherwise it is cut there.
    """
    levels = _interval(origins[:, :1].round(), 0, len(extents) - 1, reach[0], inward)
    first, last, spacing = extents[np.maximum(levels[:, 0, 0], 0).astype(np.intp)].swapaxes(0, 1)
    radius = np.maximum(reach[1:], 0.501 * spacing)
    area = _interval(origins[:, 1:], first, last, radius, inward) + np.array([[-1e-6], [1e-6]])
    return np.concatenate([levels, area], axis=2).astype(np.float32)


def _interval(centre: Array, first: Array, last: Array, radius: Array, inward: bool) -> Array:
    margin = np.minimum(radius, (last - first) / 2) * inward
    centre = np.clip(centre, first + margin, last - margin)
    return np.stack([centre - radius, centre + radius], axis=1)


def c2(
    squares: Array, places: np.ndarray, boxes: np.ndarray, sharpness: float, pooling: str
) -> Array:
    """Pool the squared distances (B, K, N) to (B, K).

    The maximum of a Gaussian is the Gaussian of the least distance. "winners" gives each
    position's response to the prototype that responds most there, then takes the mean.
    """
    xp = namespace(squares)
    if pooling in LOCAL:
        at, box = like(places, squares), like(boxes, squares)
        inside = xp.all((box[:, :1] <= at) & (at <= box[:, 1:]), axis=-1)
        squares = xp.where(inside, squares, xp.inf)
    if pooling in ("global", "local"):
        return tuning(xp.min(squares, axis=-1), sharpness)
    if pooling in ("y", "x"):
        return at[:, 1 if pooling == "y" else 2][xp.argmin(squares, axis=-1)]
    responses = tuning(squares, sharpness)
    if pooling == "local_mean":
        return xp.sum(responses, axis=-1) / xp.sum(xp.astype(inside, squares.dtype), axis=-1)
    if pooling == "winners":
        prototypes = like(np.arange(squares.shape[1])[:, None], squares)
        responses = responses * (prototypes == xp.argmin(squares, axis=1, keepdims=True))
    return xp.mean(responses, axis=-1)


def soft_regions(centres: np.ndarray, count: int, width: float) -> np.ndarray:
    """How much (N, count) each of `centres`, from 0 to 1, belongs to equal Gaussian regions.

    σ is `width` times the distance between regions.
    """
    return np.exp(-(((centres[:, None] * count - 0.5 - np.arange(count)) / width) ** 2) / 2)
