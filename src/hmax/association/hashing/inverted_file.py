"""An inverted file of short codes, for millions of rows.

A code lies in the bucket of its nearest centre, and within that in the cell of the offset nearest
to what remains. Centres and offsets are fixed, so a code's cell depends on nothing else, and
neither does a search on the order in which codes came.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hmax.base import simd
from hmax.base.jit import kernel, subkernel
from hmax.base.simd.integers import CODE, ROWS, code_distances, prefetch

from .training import bucket_centres, nearest_centres

#: The buckets, and the cells in each.
FAN = 256
CELLS = FAN * FAN
_SPENT = 0x7FFFFFFF
_MOST_BUCKETS, _MOST_CELLS = 16, 24
_LONGEST_RUN = 8  # budgets: the most that is read of one cell, which identical codes can flood


class Quantizer(NamedTuple):
    """The `centres` and the `offsets`, both int8 (FAN, CODE)."""

    centres: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, codes: np.ndarray) -> "Quantizer":
        """By k-means on some codes, and then on what the centres leave of them."""
        points, rng = codes.astype(np.float32), np.random.default_rng(0)
        centres = np.rint(bucket_centres(points, FAN, rng, each=256, rounds=12))
        points -= centres[nearest_centres(points, centres)]
        offsets = np.rint(bucket_centres(points, FAN, rng, each=256, rounds=12))
        return cls(centres.astype(np.int8), offsets.astype(np.int8))

    def cells(self, codes: np.ndarray) -> np.ndarray:
        """Each code's cell."""
        points, (centres, offsets) = codes.astype(np.float32), np.asarray(self, np.float32)
        buckets = nearest_centres(points, centres)
        return FAN * buckets + nearest_centres(points - centres[buckets], offsets)


class InvertedFile(NamedTuple):
    """Rows in order of cell: those of cell c are starts[c] to starts[c + 1].

    `codes` has `ROWS` spare rows at its end, and `owners` tells whose each row is.
    """

    starts: np.ndarray
    codes: np.ndarray
    owners: np.ndarray


class SearchResult(NamedTuple):
    """For each query, its nearest `rows` and their squared `distances`, nearest first.

    Where there are too few, the row is −1 and the distance is the greatest that was allowed.
    """

    rows: np.ndarray
    distances: np.ndarray


class ProbeParams(NamedTuple):
    """Find `neighbours` rows among about `budget` rows, at most `per_group` of them of one group.

    None is farther than `reach` times the squared distance to the query's nearest centre.
    """

    neighbours: int
    per_group: int
    budget: int
    reach: float


def search(
    quantizer: Quantizer,
    files: tuple[InvertedFile, InvertedFile],
    groups: np.ndarray,
    queries: np.ndarray,
    params: ProbeParams,
) -> SearchResult:
    """Search two files as one, whose rows are numbered on. `groups` has each owner's group."""
    rows = np.full((len(queries), params.neighbours), -1, np.int32)
    found = SearchResult(rows, np.empty(rows.shape, np.float32))
    (older, newer), wide = files, queries.astype(np.int16)
    limits = params.budget, float(params.reach), found.distances
    runs, firsts = _probe(*quantizer, older.starts, newer.starts, wide, *limits)
    kept_groups = np.full(rows.shape, -1, np.int32)
    for file, base in ((older, 0), (newer, len(older.owners))):
        if len(file.owners):
            numbers = base, params.per_group, _LONGEST_RUN * params.budget
            _scan(*file, groups, wide, runs, firsts, *numbers, kept_groups, *found)
    return found


@kernel
def _probe(
    centres: np.ndarray,
    offsets: np.ndarray,
    older: np.ndarray,
    newer: np.ndarray,
    queries: np.ndarray,
    budget: int,
    reach: float,
    distances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Runs of cells (first, past the last), and where each query's begin. Fill in its reach.

    Buckets are taken nearest first. Of one that is over the budget, only the nearest cells are.
    """
    buckets, cells = np.empty(FAN, np.int32), np.empty(FAN, np.int32)
    lanes, residual = np.empty(FAN, np.float32), np.empty((1, CODE), np.int16)
    runs = np.empty((len(queries) * (4 * _MOST_CELLS + _MOST_BUCKETS), 2), np.int32)
    firsts, filled = np.zeros(len(queries) + 1, np.int64), 0
    for i in range(len(queries)):
        met, split = 0, 0
        nearest = _rank(centres, queries, i, lanes, buckets) // FAN
        for k in range(distances.shape[1]):
            distances[i, k] = reach * nearest
        for _ in range(_MOST_BUCKETS):
            first = _take_least(buckets) * FAN
            size = older[first + FAN] - older[first] + newer[first + FAN] - newer[first]
            if size <= budget:
                runs[filled, 0], runs[filled, 1] = first, first + FAN
                met, filled = met + size, filled + 1
            else:
                for k in range(CODE):
                    residual[0, k] = queries[i, k] - centres[first // FAN, k]
                _rank(offsets, residual, 0, lanes, cells)
                enough, split = met + budget // 4, split + 1
                for _ in range(_MOST_CELLS):
                    cell = first + _take_least(cells)
                    runs[filled, 0], runs[filled, 1] = cell, cell + 1
                    met += older[cell + 1] - older[cell] + newer[cell + 1] - newer[cell]
                    filled += 1
                    if met > enough:
                        break
            if met >= budget or split == 4:
                break
        firsts[i + 1] = filled
    return runs, firsts


@subkernel
def _rank(
    points: np.ndarray, queries: np.ndarray, query: int, lanes: np.ndarray, keys: np.ndarray
) -> np.integer:
    """keys[i] = FAN · the squared distance to point i, plus i. Return the least."""
    for row in range(0, FAN, ROWS):
        simd.store(lanes, row, code_distances(points, row, queries, query))
    least = np.int32(_SPENT)
    for row in range(FAN):
        keys[row] = np.int32(lanes[row]) * FAN + row
        least = min(least, keys[row])
    return least


@subkernel
def _take_least(keys: np.ndarray) -> np.integer:
    least = np.int32(_SPENT)
    for place in range(FAN):
        least = min(least, keys[place])
    keys[least % FAN] = _SPENT
    return least % FAN


@kernel
def _scan(
    starts: np.ndarray,
    codes: np.ndarray,
    owners: np.ndarray,
    groups: np.ndarray,
    queries: np.ndarray,
    runs: np.ndarray,
    firsts: np.ndarray,
    base: int,
    per_group: int,
    longest: int,
    seen: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Merge the rows of each query's runs into its neighbours, whose groups are `seen`."""
    last, lanes = rows.shape[1] - 1, np.empty(ROWS, np.float32)
    for i in range(len(queries)):
        for run in range(firsts[i], firsts[i + 1]):
            later = starts[runs[min(run + 2, firsts[-1] - 1), 0]]
            prefetch(owners, later)
            for line in range(0, 512, 64):
                prefetch(codes, later * CODE + line)
            begin = starts[runs[run, 0]]
            end = min(starts[runs[run, 1]], begin + longest)
            for first in range(begin, end, ROWS):
                gaps = code_distances(codes, first, queries, i)
                bar = simd.load_splat(distances, i * (last + 1) + last, ROWS)
                nearer = np.int64(simd.greater_bits(bar, gaps))
                if not nearer:
                    continue
                simd.store(lanes, 0, gaps)
                nearer &= (1 << min(end - first, ROWS)) - 1
                while nearer:
                    lane = trailing_zeros(nearer)
                    nearer &= nearer - 1
                    gap, group = lanes[lane], groups[owners[first + lane]]
                    place, alike = last, 0
                    for k in range(last):  # it replaces the last of its group, if that is full
                        alike += seen[i, k] == group
                        place = min(place, k if alike == per_group else last)
                    if gap < distances[i, place]:
                        while place and distances[i, place - 1] > gap:
                            distances[i, place] = distances[i, place - 1]
                            rows[i, place], seen[i, place] = rows[i, place - 1], seen[i, place - 1]
                            place -= 1
                        distances[i, place], seen[i, place] = gap, group
                        rows[i, place] = base + first + lane
