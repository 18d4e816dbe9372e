"""The tuned form of the pyramid and C1, in one call so that threads seldom wait for the GIL.

The result is stacked C1 (K, rows, width + PIECE): the levels one under another, zero elsewhere.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import fma, load, lowest, maximum, minimum, splat, store
from hmax.base.simd.lanes import keep_from, scratch
from hmax.cortex.layers.pyramid import taps
from hmax.cortex.layers.resample import resample_and_transpose

from ..layout import Layout
from .s1 import s1

#: Positions of one row that may be read at once.
PIECE = 16
_FIELD = 32  # the widest field of a complex cell


class _Plan(NamedTuple):
    """For each level but the last, and for rows then columns: `sizes` (levels, 2, 3) holds the
    next level's length, its taps and this level's units. The other arrays are laid end to end:
    the `taps` that make the next level, and the first and last position of each own field, then
    of each coarser field."""

    sizes: np.ndarray
    firsts: np.ndarray
    weights: np.ndarray
    fields: np.ndarray


def c1(
    base: np.ndarray, folded: tuple[np.ndarray, np.ndarray, int], share: float, layout: Layout
) -> np.ndarray:
    """Stacked C1 from a pyramid's first level, with filters from `fold` and inhibition `share`."""
    return _c1(base, *folded, np.float32(share), *_plan(layout))


def levels(stacked: np.ndarray, layout: Layout) -> list[np.ndarray]:
    """Views (K, h, w) of the levels of stacked C1."""
    tops = np.cumsum([0, *(len(y) for y, _ in layout.centres)])
    spans = zip(pairwise(tops), layout.centres, strict=True)
    return [stacked[:, top:bottom, : len(x)] for (top, bottom), (_, x) in spans]


@lru_cache(maxsize=1024)
def corners(layout: Layout, size: int) -> np.ndarray:
    """Where each window of size×size starts in one orientation of stacked C1."""
    shape = 1, sum(len(y) for y, _ in layout.centres), len(layout.centres[0][1]) + PIECE
    places = [level[0] for level in levels(np.arange(np.prod(shape)).reshape(shape), layout)]
    cut = -(size - 1) or None
    return np.concatenate([level[:cut, :cut] for level in places], axis=None)


@lru_cache(maxsize=512)
def _plan(layout: Layout) -> _Plan:
    steps = [taps(a[axis], b[axis]) for a, b in pairwise(layout.shapes) for axis in (0, 1)]
    units = [len(fields) for pair in layout.own for fields in pair]
    sizes = [(*weights.shape, count) for (_, weights), count in zip(steps, units, strict=True)]
    pairs = zip(layout.own, layout.coarser, strict=True)
    return _Plan(
        np.array(sizes).reshape(-1, 2, 3),
        np.concatenate([first for first, _ in steps]),
        np.concatenate([weights for _, weights in steps], axis=None),
        np.vstack([f[:, [0, -1]] for own, coarser in pairs for f in (*own, *coarser)]).copy("C"),
    )


@kernel
def _c1(
    image: np.ndarray,
    even: np.ndarray,
    odd: np.ndarray,
    count: int,
    share: float,
    sizes: np.ndarray,
    firsts: np.ndarray,
    weights: np.ndarray,
    fields: np.ndarray,
) -> np.ndarray:
    height = 0
    for level in range(len(sizes)):
        height += sizes[level, 0, 2]
    stacked = np.zeros((count, height, sizes[0, 1, 2] + PIECE), np.float32)
    responses, top = s1(image, even, odd, count, share), np.intp(0)
    for level in range(len(sizes)):
        rows, columns = sizes[level, 0, 2], sizes[level, 1, 2]
        _pool(responses, image.shape[1], fields, rows, columns, stacked, top)
        for axis in range(2):
            length, n_taps = sizes[level, axis, 0], sizes[level, axis, 1]
            matrix = weights[: length * n_taps].reshape(length, n_taps)
            image = resample_and_transpose(image, firsts, matrix)
            firsts, weights = firsts[length:], weights[length * n_taps :]
        responses = s1(image, even, odd, count, share)
        _pool(responses, image.shape[1], fields[rows + columns :], rows, columns, stacked, top)
        fields, top = fields[2 * (rows + columns) :], top + rows
    _inhibit(stacked, share)
    return stacked


@subkernel
def _pool(
    responses: np.ndarray,
    width: int,
    fields: np.ndarray,
    rows: int,
    columns: int,
    stacked: np.ndarray,
    top: int,
) -> None:
    """Raise the level from row `top` to the maximum of each field: the rows', then the columns'."""
    line, signs = scratch(width + 2 * _FIELD), scratch(2 * _FIELD)
    store(line, width, splat(0, _FIELD))
    store(signs, 0, splat(-1, _FIELD))
    store(signs, _FIELD, splat(0, _FIELD))
    for k in range(len(responses)):
        for row in range(rows):
            for x in range(0, width, _FIELD):
                most, start = splat(0, _FIELD), k * responses.shape[1] + x
                for y in range(fields[row, 0], fields[row, 1] + 1):
                    most = maximum(most, load(responses, start + y * width, _FIELD))
                store(line, x, most)
            for column in range(columns):
                first, last = fields[rows + column, 0], fields[rows + column, 1]
                most = load(line, first, _FIELD) * load(signs, _FIELD - 1 + first - last, _FIELD)
                stacked[k, top + row, column] = max(stacked[k, top + row, column], -lowest(most))


@subkernel
def _inhibit(stacked: np.ndarray, share: float) -> None:
    count, height, width = stacked.shape
    for y in range(height):
        for x in range(0, width - PIECE, PIECE):
            least, most = splat(np.inf, PIECE), splat(0, PIECE)
            for k in range(count):
                values = load(stacked, (k * height + y) * width + x, PIECE)
                least, most = minimum(least, values), maximum(most, values)
            floor = fma(splat(share, PIECE), most - least, least)
            for k in range(count):
                at = (k * height + y) * width + x
                store(stacked, at, keep_from(load(stacked, at, PIECE), floor))
