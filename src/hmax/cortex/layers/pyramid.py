"""One image at several sizes. Resampling is a matrix on each side, so it runs on any device."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from hmax.cortex.arrays import Array, like, namespace

Shape = tuple[int, int]
#: A longer image is squeezed to this aspect ratio, which bounds the work that it causes.
LONGEST = 10


def base_shape(height: int, width: int, short_edge: int) -> Shape:
    """The shape with the given short edge and the same aspect ratio."""
    rows, columns = (min(edge / min(height, width), LONGEST) for edge in (height, width))
    return round(rows * short_edge), round(columns * short_edge)


def level_shapes(base: Shape, levels: int, factor: float) -> tuple[Shape, ...]:
    """`base`, then each level `factor` times smaller than the last."""
    return tuple((round(base[0] / factor**k), round(base[1] / factor**k)) for k in range(levels))


def cubic(t: Array) -> Array:
    """Keys' interpolating cubic with a = −½, at distances t ≥ 0."""
    far = -0.5 * (t - 1) * (t - 2) ** 2 * (t < 2)
    return namespace(t).where(t < 1, (1.5 * t - 2.5) * t * t + 1, far)


@lru_cache(maxsize=2048)
def taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """Bicubic resampling of one axis: output i is Σₜ weights[i, t] · input[first[i] + t].

    The cubic is widened when shrinking so that nothing aliases, and is cut and
    renormalised at the edges. Returns `first` (target,) and `weights` (target, taps).
    """
    width = max(source / target, 1)
    count = min(int(np.ceil(4 * width)), source)
    centres = (np.arange(target) + 0.5) * source / target - 0.5
    first = np.clip(np.floor(centres - 2 * width).astype(np.intp) + 1, 0, source - count)
    weights = cubic(np.abs(first[:, None] + np.arange(count) - centres[:, None]) / width)
    return first, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def resampling(source: int, target: int) -> np.ndarray:
    """`taps` as a matrix (target, source)."""
    first, weights = taps(source, target)
    matrix = np.zeros((target, source), np.float32)
    np.put_along_axis(matrix, first[:, None] + np.arange(weights.shape[1]), weights, axis=1)
    return matrix


def resize(maps: Array, shape: Shape) -> Array:
    """Resample the last two axes to `shape`."""
    height, width = maps.shape[-2:]
    down, across = resampling(height, shape[0]), resampling(width, shape[1])
    return like(down, maps) @ (maps @ like(across.T, maps))


def pyramid(images: Array, shapes: Sequence[Shape]) -> list[Array]:
    """Grey images (B, H, W) at the first shape, and each further level from the last."""
    return list(accumulate(shapes, resize, initial=images))[1:]
