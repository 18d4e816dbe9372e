"""What every index offers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from .state import Arrays

#: The name of the one cue that needs no image: the compared vector itself.
VECTOR = "vector"


class Column(NamedTuple):
    """One hash table, the paper's cortical column, as a query meets it.

    `region` is the query's own bucket among the `n_regions` that hold anything, or None if that
    bucket is empty. `rows` are what the column passes on, and `neighbours` the other regions that
    it looked in.
    """

    name: str
    region: int | None
    n_regions: int
    rows: np.ndarray
    neighbours: tuple[int, ...] = ()


class Rows(Protocol):
    """A float32 matrix, or something that reads the rows of one on demand.

    It takes a slice, or an array of row numbers, for which it gives a new array.
    """

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


def runs(rows: Rows, size: int = 1024) -> Iterator[np.ndarray]:
    """All the rows, `size` at a time."""
    return (rows[start : start + size] for start in range(0, len(rows), size))


@dataclass(frozen=True)
class Candidates:
    """The rows to compare with each query: those of query i are rows[starts[i]:starts[i + 1]]."""

    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_matrix(cls, rows: np.ndarray) -> "Candidates":
        """Equally many rows (queries, count) for each query."""
        flat = np.ascontiguousarray(rows, np.int32).ravel()
        return cls(flat, np.arange(len(rows) + 1) * rows.shape[1])

    @classmethod
    def from_mask(cls, rows: np.ndarray, kept: np.ndarray) -> "Candidates":
        """The `kept` entries of a matrix of rows."""
        return cls(rows[kept], np.concatenate([[0], np.cumsum(kept.sum(axis=1))]))

    @classmethod
    def from_lists(cls, lists: list[np.ndarray]) -> "Candidates":
        """One array of rows for each query."""
        return cls(np.concatenate(lists, dtype=np.int32), np.cumsum([0, *map(len, lists)]))

    @property
    def counts(self) -> np.ndarray:
        """How many rows each query has."""
        return np.diff(self.starts)

    def __getitem__(self, query: int) -> np.ndarray:
        return self.rows[self.starts[query] : self.starts[query + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.rows[start:stop] for start, stop in pairwise(self.starts))


class Index(Protocol):
    """Rows are numbered in the order given. Vectors and cues are float32 matrices.

    Many threads may query an index at once, but none while rows are added.
    """

    #: Whether every row is a candidate.
    exhaustive: bool

    def __len__(self) -> int:
        """The number of rows."""

    def add(self, vectors: Rows, cues: Mapping[str, Rows]) -> None:
        """Append rows, hashed by the functions that the first rows chose."""

    def candidates(self, vectors: np.ndarray, cues: Arrays, at_least: int = 1) -> Candidates:
        """The distinct rows to compare with each query, widening the search to find `at_least`."""

    def activity(self, vector: np.ndarray, cues: Arrays) -> list[Column]:
        """The tables and buckets that fire for one query."""

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `Scheme.restore` needs."""


class FlatIndex:
    """The index that rules nothing out."""

    exhaustive = True

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def __len__(self) -> int:
        return self.n_rows

    def add(self, vectors: Rows, cues: Mapping[str, Rows]) -> None:
        self.n_rows += len(vectors)

    def candidates(self, vectors: np.ndarray, cues: Arrays, at_least: int = 1) -> Candidates:
        return Candidates.from_matrix(np.tile(np.arange(self.n_rows), (len(vectors), 1)))

    def activity(self, vector: np.ndarray, cues: Arrays) -> list[Column]:
        return []

    def state(self) -> dict[str, np.ndarray]:
        return {"everything": np.array([self.n_rows])}
