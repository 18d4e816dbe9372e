"""The search of `nearest_window`, which explains the bound and the arrays.

A block of 4×4 windows, one to a lane, is tried against all patches, 16 coefficients at a stage.
A patch drops out once no window of the block can beat its best so far. The windows left at the
end are compared cell by cell, so no result suffers from the cancellation in the bound.
"""

import numpy as np

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import fma, load, load_splat, lowest, maximum, splat, sqrt, store, total
from hmax.base.simd.lanes import any_below, first_at_most, scratch
from hmax.cortex.arrays import Array

SIDE = 4  # of a block of windows, and of a tile of a patch
STAGE = 16  # the coefficients between two tests of the bound
STRIP = 64  # the most rows of windows in one strip of blocks
_LANES = SIDE * SIDE
_ROUNDING = 4e-6  # the share of |x|² + |p|² by which rounding may move the bound
_TIE = 2e-5  # a window must promise to be this share nearer, so blank ones are tried only once
_FAR = 1e30


@kernel
def search(
    sheet: Array,
    strips: Array,
    skip: int,
    tiles: Array,
    masks: Array,
    energies: Array,
    cosines: Array,
    channels: Array,
    terms: Array,
    coefficients: Array,
    best: Array,
) -> None:
    """Lower `best` to each patch's least squared distance. Windows start `skip` into the padding.

    `alive` lists the patches still in the running, and `limits` what their bounds must beat.
    """
    patches, size, reach = len(tiles), len(cosines), SIDE * len(masks)
    tall = STRIP + reach
    columns = scratch(4 * reach * tall * SIDE).reshape(4, reach, tall, SIDE)
    passes = scratch((len(channels) + 1) * tall * SIDE).reshape(-1, tall, SIDE)
    lanes, alive = scratch(STAGE * _LANES), np.empty(patches, np.uint32)
    products, bounds = scratch(patches * _LANES), scratch(patches * _LANES)
    limits, norms = scratch(patches), scratch(patches)
    for patch in range(patches):
        limits[patch], norms[patch] = _FAR / 4, np.sqrt(energies[patch])

    for strip in range(len(strips)):
        stride, rows, width = strips[strip, 1], strips[strip, 2], strips[strip, 3]
        depth = -(-rows // SIDE) * SIDE + reach
        _gather(sheet, strips[strip, 0] + skip * (stride + 1), stride, depth, columns)
        _pass_along_rows(columns, depth, cosines, channels, passes)
        for y in range(0, rows, SIDE):
            energy, low, high = _block_energy(passes, y, size, rows, width, lanes)
            rest = energy * splat(1 + _ROUNDING, _LANES)
            count = _near_in_norm(np.sqrt(low), np.sqrt(high), norms, limits, alive)
            for stage in range(len(coefficients)):
                if count:
                    rest = _pass_down_columns(passes, y, cosines, terms, stage, lanes, rest)
                    count = _prune(
                        lanes, energy, rest, coefficients, energies, stage,
                        products, bounds, limits, alive, count,
                    )  # fmt: skip
            for index in range(count):
                patch, at = alive[index], index * _LANES
                if len(coefficients) == 0:  # a patch too small for a stage: try every window
                    store(bounds, at, energy - splat(_FAR / 2, _LANES))
                for _ in range(_LANES):  # the most promising window first
                    bound = load(bounds, at, _LANES)
                    if not any_below(bound, load_splat(limits, patch, _LANES)):
                        break
                    lane = first_at_most(bound, splat(lowest(bound), _LANES))
                    bounds[at + lane] = _FAR
                    least = min(best[patch], _distance(columns, y, lane, tiles, masks, patch))
                    best[patch] = least
                    limits[patch] = least * (1 - _TIE) if least > 1e-12 else -_FAR


@subkernel
def _gather(sheet: Array, start: int, stride: int, depth: int, columns: Array) -> None:
    """Copy the four cells from each position on, so that any 4×4 of the strip is one load."""
    _, reach, tall, _ = columns.shape
    for orientation in range(4):
        for y in range(depth):
            source = orientation * sheet.shape[1] + start + y * stride
            for x in range(reach):
                target = ((orientation * reach + x) * tall + y) * SIDE
                store(columns, target, load(sheet, source + x, SIDE))


@subkernel
def _pass_along_rows(
    columns: Array, depth: int, cosines: Array, channels: Array, passes: Array
) -> None:
    """Each channel's cosine sum along the rows of the windows; last, their sum of squares."""
    size, reach, line = len(cosines), columns.shape[1], columns.shape[2] * SIDE
    for at in range(0, depth * SIDE, _LANES):
        for channel in range(len(channels)):
            start, frequency = channels[channel, 0] * reach * line + at, channels[channel, 1]
            store(passes, channel * line + at, _project(columns, start, line, cosines, frequency))
        squares = splat(0.0, _LANES)
        for orientation in range(4):
            for x in range(size):
                cells = load(columns, (orientation * reach + x) * line + at, _LANES)
                squares = fma(cells, cells, squares)
        store(passes, len(channels) * line + at, squares)


@subkernel
def _pass_down_columns(
    passes: Array, y: int, cosines: Array, terms: Array, stage: int, lanes: Array, rest: Array
) -> Array:
    """Write a stage's coefficients of a block into `lanes`, and take their energy from `rest`."""
    for index in range(STAGE):
        channel, frequency = terms[stage * STAGE + index, 0], terms[stage * STAGE + index, 1]
        start = (channel * passes.shape[1] + y) * SIDE
        coefficient = _project(passes, start, SIDE, cosines, frequency)
        store(lanes, index * _LANES, coefficient)
        rest = rest - coefficient * coefficient
    return rest


@subkernel
def _project(source: Array, start: int, step: int, cosines: Array, frequency: int) -> Array:
    size, result = len(cosines), splat(0.0, _LANES)
    for k in range(size):
        weight = load_splat(cosines, frequency * size + k, _LANES)
        result = fma(load(source, start + k * step, _LANES), weight, result)
    return result


@subkernel
def _block_energy(
    passes: Array, y: int, size: int, rows: int, width: int, lanes: Array
) -> tuple[Array, ...]:
    """|x|² of a block's windows, with its least and greatest. Lanes past the map's edge are far."""
    energy = splat(0.0, _LANES)
    for row in range(y, y + size):
        energy = energy + load(passes, ((len(passes) - 1) * passes.shape[1] + row) * SIDE, _LANES)
    store(lanes, 0, energy)
    low, high = np.float32(_FAR), np.float32(0)
    for lane in range(_LANES):
        if lane % SIDE < width and y + lane // SIDE < rows:
            low, high = min(low, lanes[lane]), max(high, lanes[lane])
        else:
            lanes[lane] = _FAR
    return load(lanes, 0, _LANES), low, high


@subkernel
def _near_in_norm(low: float, high: float, norms: Array, limits: Array, alive: Array) -> int:
    """List the patches that pass the bound before any coefficient: (|x| − |p|)²."""
    count = 0
    for patch in range(len(norms)):
        gap = max(max(low - norms[patch], norms[patch] - high), np.float32(0))
        alive[np.uint64(count)] = patch
        count += gap * gap < limits[patch]
    return count


@subkernel
def _prune(
    lanes: Array,
    energy: Array,
    rest: Array,
    coefficients: Array,
    energies: Array,
    stage: int,
    products: Array,
    bounds: Array,
    limits: Array,
    alive: Array,
    count: int,
) -> int:
    """Add a stage to the products of the living patches, and keep those that pass the bound."""
    x = (
        load(lanes, 0, _LANES), load(lanes, 16, _LANES), load(lanes, 32, _LANES),
        load(lanes, 48, _LANES), load(lanes, 64, _LANES), load(lanes, 80, _LANES),
        load(lanes, 96, _LANES), load(lanes, 112, _LANES), load(lanes, 128, _LANES),
        load(lanes, 144, _LANES), load(lanes, 160, _LANES), load(lanes, 176, _LANES),
        load(lanes, 192, _LANES), load(lanes, 208, _LANES), load(lanes, 224, _LANES),
        load(lanes, 240, _LANES),
    )  # fmt: skip
    zero, safe = splat(0.0, _LANES), splat(1 - _ROUNDING, _LANES)
    norm, energy, kept = sqrt(maximum(rest, zero)), energy * safe, 0
    for index in range(count):
        patch = np.int64(alive[index])
        at = (stage * len(energies) + patch) * (STAGE + 1)
        even, odd = load(products, index * _LANES, _LANES) if stage else zero, zero
        for term in range(0, STAGE, 2):
            even = fma(x[term], load_splat(coefficients, at + term, _LANES), even)
            odd = fma(x[term + 1], load_splat(coefficients, at + term + 1, _LANES), odd)
        product = even + odd
        most = fma(norm, load_splat(coefficients, at + STAGE, _LANES), product)
        own = fma(load_splat(energies, patch, _LANES), safe, energy)
        bound = fma(most, splat(-2.0, _LANES), own)
        store(products, kept * _LANES, product)
        store(bounds, kept * _LANES, bound)
        alive[np.uint64(kept)] = patch
        kept += any_below(bound, load_splat(limits, patch, _LANES))
    return kept


@subkernel
def _distance(columns: Array, y: int, lane: int, tiles: Array, masks: Array, patch: int) -> float:
    """The squared distance from a patch to one window of a block, a tile at a time."""
    top, x = y + lane // SIDE, lane % SIDE
    _, reach, tall, _ = columns.shape
    across, squares = len(masks), splat(0.0, _LANES)
    for i in range(across):
        for j in range(across):
            tile, part = i * across + j, splat(0.0, _LANES)
            for orientation in range(4):
                at = ((orientation * reach + x + SIDE * i) * tall + top + SIDE * j) * SIDE
                own = ((patch * across * across + tile) * 4 + orientation) * _LANES
                gaps = load(columns, at, _LANES) - load(tiles, own, _LANES)
                part = fma(gaps, gaps, part)
            squares = fma(part, load(masks, tile * _LANES, _LANES), squares)
    return total(squares)
