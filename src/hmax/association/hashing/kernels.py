"""The inner loops of the search. Arrays are C-contiguous; values float32 and rows int32."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hmax.association.hashing.intrinsics import BLOCK, RUN, WORD, differing_bits, prefetch
from hmax.base import simd
from hmax.base.jit import kernel, subkernel

_LINE = 16  # floats in a cache line
_AHEAD = 1024  # floats fetched ahead of their use


@kernel
def pair_distances(
    points: np.ndarray, queries: np.ndarray, rows: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    """out[j] = |queries[i] − points[rows[j]]|² for starts[i] ≤ j < starts[i + 1]."""
    length = points.shape[1]
    whole = length - length % 32
    lead = 1 + _AHEAD // length
    for query in range(len(queries)):
        for j in range(starts[query], starts[query + 1]):
            row = rows[j]
            later = rows[min(j + lead, len(rows) - 1)] * length
            sums = simd.splat(0, 32)
            for k in range(0, whole, 32):
                prefetch(points, later + k)
                prefetch(points, later + k + _LINE)
                ours = simd.load(queries, query * length + k, 32)
                gap = ours - simd.load(points, row * length + k, 32)
                sums = simd.fma(gap, gap, sums)
            total = simd.total(sums)
            for k in range(whole, length):
                rest = queries[query, k] - points[row, k]
                total += rest * rest
            out[j] = total


@kernel
def pick_least(values: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """out[i] = the places of the least values of run i, least first, then −1 if it is short."""
    count = out.shape[1]
    for run in range(len(out)):
        filled, worst = 0, np.float32(np.inf)
        for j in range(starts[run], starts[run + 1]):
            value = values[j]
            if filled < count or value < worst:
                place = min(filled, count - 1)
                while place > 0 and values[out[run, place - 1]] > value:
                    out[run, place] = out[run, place - 1]
                    place -= 1
                out[run, place] = j
                filled = min(filled + 1, count)
                worst = values[out[run, filled - 1]]
        for place in range(filled, count):
            out[run, place] = -1


@kernel
def rank_codes(
    turned: np.ndarray,
    gaps: np.ndarray,
    turned_centres: np.ndarray,
    first_blocks: np.ndarray,
    sizes: np.ndarray,
    codes: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    budget: int,
    out: np.ndarray,
) -> None:
    """Probe each query's nearest buckets until `budget` rows are met; keep the best in `out`.

    `turned` (queries, bits) holds the projections whose signs make a code, and `gaps` (queries,
    buckets), which is used up, the squared distances to the centres. Bucket b has sizes[b] rows,
    from block first_blocks[b] of `codes` (blocks, words, BLOCK), `terms` (blocks, 2, BLOCK) and
    `rows` (blocks, BLOCK) on. `Ranker` gives the estimate and the meaning of the terms.
    """
    bits, words = turned.shape[1], codes.shape[1]
    code = np.empty(words, np.uint32)
    estimates = np.empty(len(codes) * BLOCK, np.float32)
    blocks = np.empty(len(codes), np.int64)
    one, step = simd.splat(1, BLOCK), simd.splat(2 / bits, BLOCK)
    linear, cubic = simd.splat(np.pi / 2, BLOCK), simd.splat(np.pi / 2 - 1, BLOCK)
    keys = gaps.view(np.int32)  # floats that are not negative are ordered as their bits are
    for query in range(len(turned)):
        met, filled = 0, 0
        while met < budget:
            bucket = _least(keys, query)
            gap = simd.splat(gaps[query, bucket], BLOCK)
            keys[query, bucket] = 0x7FFFFFFF
            met += sizes[bucket]
            for word in range(words):
                ours = simd.load(turned, query * bits + word * WORD, WORD)
                centre = simd.load(turned_centres, bucket * bits + word * WORD, WORD)
                code[word] = simd.greater_bits(ours, centre)
            reach = simd.sqrt(gap)
            for block in range(first_blocks[bucket], first_blocks[bucket + 1]):
                differing = simd.splat(0, BLOCK)
                for word in range(0, words, RUN):
                    at = (block * words + word) * BLOCK
                    differing = differing + differing_bits(codes, at, code, word)
                agreement = one - step * differing
                cosine = agreement * (linear - cubic * agreement * agreement)
                offset = simd.load(terms, 2 * block * BLOCK, BLOCK)
                diameter = simd.load(terms, (2 * block + 1) * BLOCK, BLOCK)
                simd.store(estimates, filled * BLOCK, gap + offset - reach * diameter * cosine)
                blocks[filled] = block
                filled += 1
        _keep_least(estimates, blocks, filled, rows, out[query])


@subkernel
def _least(keys: np.ndarray, row: int) -> int:
    """The place of the least key of a row, found as one minimum so that it is vectorised."""
    least = np.int64(0x7FFFFFFFFFFFFFFF)
    for place in range(keys.shape[1]):
        least = min(least, (np.int64(keys[row, place] & 0x7FFFFFFF) << 32) | place)
    return int(least & 0xFFFFFFFF)


@subkernel
def _keep_least(
    estimates: np.ndarray, blocks: np.ndarray, filled: int, rows: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the rows of the least estimates: bisect for the bar, then gather."""
    low, high = np.float32(np.inf), np.float32(-np.inf)
    lows, highs = simd.splat(low, BLOCK), simd.splat(high, BLOCK)
    for block in range(filled):
        values = simd.load(estimates, block * BLOCK, BLOCK)
        lows = simd.minimum(values, lows)
        highs = simd.maximum(values, highs)  # padding is NaN, which loses every comparison
    ends = np.empty((2, BLOCK), np.float32)
    simd.store(ends, 0, lows)
    simd.store(ends, BLOCK, highs)
    for lane in range(BLOCK):
        low, high = min(low, ends[0, lane]), max(high, ends[1, lane])
    for _ in range(24):
        middle = low + np.float32(0.5) * (high - low)
        below = np.int32(0)
        for place in range(filled * BLOCK):
            below = np.int32(below + np.int32(estimates[place] < middle))
        if below <= len(out):
            low = middle
        if below >= len(out):
            high = middle
        if low == high:
            break
    kept = 0
    for block in range(filled):
        values = simd.load(estimates, block * BLOCK, BLOCK)
        lanes = np.int64(simd.greater_bits(simd.splat(low, BLOCK), values))
        while lanes and kept < len(out):
            out[kept] = rows[blocks[block], trailing_zeros(lanes)]
            kept += 1
            lanes &= lanes - 1
    # Ties at the bar come next, and last whatever overflowed.
    for place in range(2 * filled * BLOCK):
        if kept == len(out):
            break
        at = place % (filled * BLOCK)
        row, tied = rows[blocks[at // BLOCK], at % BLOCK], estimates[at] <= high
        if row >= 0 and not estimates[at] < low and tied == (at == place):
            out[kept] = row
            kept += 1


@kernel
def unite(
    members: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each query i, the union over t of members[firsts[i, t]:lasts[i, t]]: rows, starts."""
    room = 0
    for query in range(len(firsts)):
        met = 0
        for table in range(firsts.shape[1]):
            met += lasts[query, table] - firsts[query, table]
        room += min(met, n_rows)
    rows = np.empty(room + 1, np.int32)
    starts = np.zeros(len(firsts) + 1, np.int64)
    last_met_by = np.zeros(n_rows, np.int32)
    filled = 0
    for query in range(len(firsts)):
        for table in range(firsts.shape[1]):
            for place in range(firsts[query, table], lasts[query, table]):
                row = members[place]
                rows[filled] = row
                filled += last_met_by[row] != query + 1
                last_met_by[row] = query + 1
        starts[query + 1] = filled
    return rows[:filled], starts
