"""Vectors held in memory, with an index over them."""

import numpy as np

from hmax.association.hashing.distances import floats, nearest_among, scan, squared_norms
from hmax.association.hashing.index import Candidates
from hmax.association.hashing.state import Arrays
from hmax.association.schemes import Scheme
from hmax.association.search import GrowingIndex
from hmax.base.arrays import appended
from hmax.base.errors import HmaxError


class RowStore:
    """A float32 matrix that grows at the end, in units that suit float32.

    Rows are stored as (x − origin) / unit. For most data these are 0 and 1; data far from the
    origin, or of an extreme size, would otherwise lose its distances to rounding.
    """

    def __init__(self, name: str, first: np.ndarray) -> None:
        self.name, self.origin, self.unit = name, None, 1.0
        sample = first[:: -(-len(first) // 48)].astype(np.float64)
        with np.errstate(all="ignore"):  # `convert` reports what is not finite
            origin, peak = np.median(sample, axis=0), np.abs(sample).max()
            spread = np.abs(sample - origin).max() or peak or 1.0
        if np.isfinite(spread) and not (peak < 16 * spread and 1e-4 < spread < 1e6):
            self.origin, self.unit = origin, 2.0 ** np.round(np.log2(spread))
        self.rows: np.ndarray = np.empty((0, first.shape[1]), np.float32)

    def convert(self, values: np.ndarray, first_row: int = 0) -> np.ndarray:
        """`values` in this table's units. `first_row` numbers them in an error."""
        with np.errstate(all="ignore"):
            rows = floats(values if self.origin is None else (values - self.origin) / self.unit)
            sound = squared_norms(rows) < 1e30
        if not sound.all():
            row = int(np.argmin(sound))
            column = int(np.argmax(np.abs(rows[row])))
            value = "NaN" if np.isnan(values[row, column]) else values[row, column]
            raise HmaxError(
                f"{self.name} holds {value} at row {first_row + row}, "
                f"column {column}; values must be finite and of a size like the others."
            )
        return rows

    def with_more(self, values: np.ndarray) -> np.ndarray:
        """The rows followed by `values`. They count once `rows` is set to the result."""
        grown = appended(self.rows, len(values))
        for at in range(0, len(values), 256):
            grown[len(self.rows) + at :][:256] = self.convert(values[at : at + 256], at)
        return grown


class Neighbours(GrowingIndex):
    """The nearest rows by Euclidean distance, among those that a scheme proposes."""

    def __init__(
        self, scheme: Scheme, vectors: np.ndarray, cues: Arrays, seed: int, effort: float | None
    ) -> None:
        """An empty set, for rows like `vectors` and `cues`."""
        super().__init__(scheme, seed, effort)
        self.vectors = RowStore("X", vectors)
        self.cues = {name: RowStore("cues", values) for name, values in cues.items()}

    def __len__(self) -> int:
        return len(self.vectors.rows)

    def add(self, vectors: np.ndarray, cues: Arrays, labels: np.ndarray) -> None:
        """Append rows; `labels` are those of all the rows. An error leaves the set as it was."""
        rows = self.vectors.with_more(vectors)
        cues = {name: table.with_more(cues[name]) for name, table in self.cues.items()}
        self._grow(labels, lambda some: (rows[some], {name: x[some] for name, x in cues.items()}))
        self.vectors.rows = rows
        for name, table in self.cues.items():
            table.rows = cues[name]

    def convert(
        self, vectors: np.ndarray, cues: Arrays, first_row: int = 0
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Queries in the units of the stored rows."""
        converted = {name: one.convert(cues[name], first_row) for name, one in self.cues.items()}
        return self.vectors.convert(vectors, first_row), converted

    def nearest(
        self, vectors: np.ndarray, cues: Arrays, count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For converted queries: distances and rows (queries, count), and the numbers compared."""
        points = floats(self.vectors.rows)
        if self.index.exhaustive:
            # The matrix products are a little inexact, so a few more are measured again.
            among = Candidates.from_matrix(scan(vectors, points, count + 4))
            compared = np.full(len(vectors), len(self))
        else:
            among = self.index.candidates(vectors, cues, count)
            compared = among.counts
        squares, rows = nearest_among(vectors, points, among, count)
        return np.sqrt(squares, dtype=np.float64) * self.vectors.unit, rows, compared
