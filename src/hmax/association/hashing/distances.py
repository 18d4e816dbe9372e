"""Squared Euclidean distances, to some rows or to all, and the least of them."""

import numpy as np

from . import kernels
from .index import Candidates, Rows


def floats(array: np.ndarray) -> np.ndarray:
    """`array` as the kernels take it, copied only if it must be."""
    return np.require(array, np.float32, ["C", "W", "E"])


def squared_norms(points: np.ndarray) -> np.ndarray:
    """|x|² for each row."""
    return np.vecdot(points, points)


def all_distances(queries: np.ndarray, points: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """(queries, points) by one matrix product, given the points' squared `norms`."""
    distances = (-2 * queries) @ points.T
    distances += norms
    distances += squared_norms(queries)[:, None]
    return np.abs(distances, out=distances)  # rounding can leave a zero just negative


def candidate_distances(queries: np.ndarray, points: np.ndarray, among: Candidates) -> np.ndarray:
    """The distance to each of `among.rows` from its query."""
    distances = np.empty(len(among.rows), np.float32)
    kernels.pair_distances(points, floats(queries), among.rows, among.starts, distances)
    return distances


def least(values: np.ndarray, among: Candidates, count: int) -> np.ndarray:
    """The places (queries, count) in `among.rows` of each query's least values; −1 for none."""
    places = np.empty((len(among.starts) - 1, count), np.int64)
    kernels.pick_least(values, among.starts, places)
    return places


def least_columns(values: np.ndarray, count: int) -> np.ndarray:
    """The columns (rows, count) of each row's least values, least first."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    places = np.empty((len(values), min(count, values.shape[1])), np.int64)
    kernels.pick_least(floats(values).ravel(), starts, places)
    return places - starts[:-1, None]


_RUN = 2048


def scan(queries: np.ndarray, rows: Rows, count: int) -> np.ndarray:
    """The `count` nearest of all rows (queries, count), nearest first, by matrix products."""
    found, distances = [], []
    for start in range(0, len(rows), _RUN):
        run = rows[start : start + _RUN]
        between = all_distances(queries, run, squared_norms(run))
        nearest = least_columns(between, count)
        found.append(start + nearest)
        distances.append(np.take_along_axis(between, nearest, axis=1))
    return np.take_along_axis(np.hstack(found), least_columns(np.hstack(distances), count), axis=1)


def nearest_among(
    queries: np.ndarray, points: np.ndarray, among: Candidates, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and rows (queries, count) of each query's nearest candidates."""
    distances = candidate_distances(queries, points, among)
    places = least(distances, among, count)
    return distances[places], among.rows[places]


def read_distances(queries: np.ndarray, rows: Rows, among: Candidates) -> np.ndarray:
    """As `candidate_distances`, but never holding more than a run of `rows` that must be read."""
    if isinstance(rows, np.ndarray) or len(rows) <= _RUN:
        return candidate_distances(queries, floats(rows[:]), among)
    pairs = zip(queries, among, strict=True)
    return np.concatenate([squared_norms(rows[own] - query) for query, own in pairs])
