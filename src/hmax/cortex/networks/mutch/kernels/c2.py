"""The tuned form of `c2.c2`, which is handed S2 one tile of positions at a time.

It keeps a running result (poolings + 1, K), whose last row counts each prototype's neighbours.
`wanted` flags the poolings, and a response is 2^(rate·d²).
"""

import numpy as np

from hmax.base.jit import subkernel
from hmax.base.simd import load, lowest, maximum, minimum, splat, store, total
from hmax.base.simd.lanes import TILE, exp2, keep_from, scratch
from hmax.cortex.layers.c2 import LOCAL, POOLINGS

#: A distance that stands for no response at all.
FAR = 1e30
_GLOBAL, _LOCAL, _Y, _X, _MEAN, _LOCAL_MEAN, WINNERS, _NEIGHBOURS = range(len(POOLINGS) + 1)


def begin(poolings: tuple[str, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """`wanted`, and the running result for `count` prototypes before any tile."""
    wanted = np.array([name in poolings for name in POOLINGS])
    wanted[_LOCAL] = not LOCAL.isdisjoint(poolings)
    out = np.zeros((_NEIGHBOURS + 1, count), np.float32)
    out[: _LOCAL + 1] = FAR
    return wanted, out


def finish(
    out: np.ndarray, poolings: tuple[str, ...], n_positions: int, sharpness: float
) -> np.ndarray:
    """The running result after the last tile as features (poolings, K)."""
    out[: _LOCAL + 1] = np.exp(-sharpness * out[: _LOCAL + 1].astype(float))
    out[_MEAN] /= n_positions
    out[WINNERS] /= n_positions
    out[_LOCAL_MEAN] /= np.maximum(out[_NEIGHBOURS], 1)
    return out[[POOLINGS.index(name) for name in poolings]]


@subkernel
def enlist(
    boxes: np.ndarray,
    bounds: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
    near: np.ndarray,
    limits: np.ndarray,
    active: np.ndarray,
) -> int:
    """List the prototypes that this tile can matter to, and the distance that each must beat."""
    count = 0
    for p in range(len(active)):
        overlap = wanted[_LOCAL]
        if overlap:
            for axis in range(3):
                overlap &= (boxes[p, 0, axis] <= bounds[3 + axis]) & (
                    bounds[axis] <= boxes[p, 1, axis]
                )
        if wanted[_MEAN] or wanted[WINNERS] or (overlap and wanted[_LOCAL_MEAN]):
            limits[p] = FAR
        else:
            limits[p] = out[_LOCAL, p] if overlap else out[_GLOBAL, p] * wanted[_GLOBAL]
        near[p], active[count] = overlap, p
        count += limits[p] > 0
    return count


@subkernel
def pool(
    squares: np.ndarray,
    active: np.ndarray,
    count: int,
    near: np.ndarray,
    boxes: np.ndarray,
    at: np.ndarray,
    rate: float,
    wanted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Pool one tile's distances for the first `count` of the `active` prototypes."""
    zero, one, faintest = splat(0, TILE), splat(1, TILE), splat(-100, TILE)
    squares_inside = scratch(TILE)
    for i in range(count):
        p = np.intp(active[i])
        sums = load(squares, p * TILE, TILE)
        out[_GLOBAL, p] = min(out[_GLOBAL, p], lowest(sums))
        responses = zero
        if wanted[_MEAN] or wanted[_LOCAL_MEAN]:
            responses = exp2(maximum(sums * splat(rate, TILE), faintest))
            out[_MEAN, p] += total(responses)
        if not near[p]:
            continue
        outside = keep_from(sums, splat(FAR / 2, TILE))  # the spare lanes of the last tile
        for axis in range(3):
            place = load(at, axis * TILE, TILE)
            outside = maximum(outside, splat(boxes[p, 0, axis], TILE) - place)
            outside = maximum(outside, place - splat(boxes[p, 1, axis], TILE))
        outside = outside * splat(FAR, TILE)
        if wanted[_LOCAL_MEAN]:
            inside = keep_from(one, outside)
            out[_LOCAL_MEAN, p] += total(inside * responses)
            out[_NEIGHBOURS, p] += total(inside)
        least = lowest(sums + outside)
        if least < out[_LOCAL, p]:
            store(squares_inside, 0, sums + outside)
            lane = 0
            while squares_inside[lane] != least:
                lane += 1
            out[_LOCAL, p], out[_Y, p], out[_X, p] = least, at[TILE + lane], at[2 * TILE + lane]


@subkernel
def credit_winners(squares: np.ndarray, used: int, rate: float, out: np.ndarray) -> None:
    """Add each position's best response to the first prototype that gives it."""
    least, unclaimed = splat(np.inf, TILE), scratch(TILE)
    for p in range(out.shape[1]):
        least = minimum(least, load(squares, p * TILE, TILE))
    store(unclaimed, 0, least)
    for lane in range(used, TILE):
        unclaimed[lane] = -1
    for p in range(out.shape[1]):
        if lowest(load(squares, p * TILE, TILE) - load(unclaimed, 0, TILE)) <= 0:
            for lane in range(used):
                if squares[p * TILE + lane] == unclaimed[lane]:
                    out[WINNERS, p] += np.exp(np.log(2) * rate * unclaimed[lane])
                    unclaimed[lane] = -1
