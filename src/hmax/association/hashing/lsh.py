"""The paper's index: L tables, each keyed by K digits of a cue."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from hmax.base.errors import HmaxError
from hmax.base.jit import kernel

from . import kernels
from .families import Family
from .index import VECTOR, Candidates, Column, Rows, runs
from .state import Arrays, check_state, nested, part
from .training import sample_rows

_SAMPLE = 2048


class LSHIndex:
    """A query's candidates are the union of its buckets. `digits` is (rows, L, K), int8."""

    exhaustive = False

    def __init__(self, cue: str, family: Family, functions: Arrays, digits: np.ndarray) -> None:
        check_state(digits.ndim == 3)
        self.cue, self.family, self.functions, self.digits = cue, family, functions, digits

    @classmethod
    def fit(
        cls, cue: str, family: Family, rows: Rows, bits: int, tables: int, rng: np.random.Generator
    ) -> Self:
        """Draw the functions and hash `rows`, the values of the cue."""
        functions = family.draw(rows[sample_rows(len(rows), _SAMPLE, rng)], tables * bits, rng)
        index = cls(cue, family, dict(functions), np.empty((0, tables, bits), np.int8))
        index.add(rows, {cue: rows})
        return index

    @classmethod
    def restore(cls, cue: str, family: Family, state: Arrays) -> Self:
        """Undo `state`."""
        return cls(cue, family, part("functions", state), state["digits"])

    def __len__(self) -> int:
        return len(self.digits)

    def state(self) -> dict[str, np.ndarray]:
        return {"digits": self.digits, **nested("functions", self.functions)}

    def add(self, vectors: Rows, cues: Mapping[str, Rows]) -> None:
        rows = {**cues, VECTOR: vectors}[self.cue]
        self.digits = np.concatenate([self.digits, *map(self._hash, runs(rows))])
        self.__dict__.pop("_sorted", None)

    def candidates(self, vectors: np.ndarray, cues: Arrays, at_least: int = 1) -> Candidates:
        values = {**cues, VECTOR: vectors}[self.cue]
        found = Candidates(*kernels.unite(*self.buckets(values), len(self)))
        at_least = min(at_least, len(self))
        if np.all(found.counts >= at_least):
            return found
        return Candidates.from_lists(
            [
                rows if len(rows) >= at_least else self._widened(code, at_least)
                for rows, code in zip(found, self._hash(values), strict=True)
            ]
        )

    def activity(self, vector: np.ndarray, cues: Arrays) -> list[Column]:
        members, firsts, lasts = self.buckets({**cues, VECTOR: vector}[self.cue][None])
        columns = []
        for table, (first, last) in enumerate(zip(firsts[0], lasts[0], strict=True)):
            regions = np.unique(self._sorted[0][table], return_index=True)[1] + table * len(self)
            region = int(np.searchsorted(regions, first)) if last > first else None
            name = f"{self.cue} {table + 1}"
            columns.append(Column(name, region, len(regions), members[first:last]))
        return columns

    def buckets(self, cues: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Members, firsts, lasts: query i meets members[firsts[i, t]:lasts[i, t]] in table t."""
        wanted, (sorted_keys, members) = _keys(self._hash(cues)), self._sorted
        firsts, lasts = np.empty((2, *wanted.shape), np.int64)
        for table, keys in enumerate(sorted_keys):
            firsts[:, table] = keys.searchsorted(wanted[:, table], "left") + table * len(self)
            lasts[:, table] = keys.searchsorted(wanted[:, table], "right") + table * len(self)
        return members, firsts, lasts

    def _hash(self, cues: np.ndarray) -> np.ndarray:
        digits = np.asarray(self.family.digits(self.functions, cues))
        _, tables, bits = self.digits.shape
        if digits.shape != (len(cues), tables * bits):
            raise HmaxError(
                f"The hash family gave digits of shape {digits.shape}; "
                f"it must give {(len(cues), tables * bits)}, one for each cue and function."
            )
        if digits.dtype != bool:
            digits = digits.clip(-(2**31), 2**31 - 1).astype(np.int64)
        return digits.astype(np.int8).reshape(len(cues), tables, bits)  # modulo 256

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """Each table's keys (L, rows) in order, and their rows, table after table."""
        keys = _keys(self.digits).T
        order = np.argsort(keys, axis=1, kind="stable")
        members = np.ascontiguousarray(order, np.int32).ravel()
        return np.ascontiguousarray(np.take_along_axis(keys, order, axis=1)), members

    def _widened(self, code: np.ndarray, at_least: int) -> np.ndarray:
        """The rows of the buckets fewest digits away, out to where there are enough."""
        away = np.count_nonzero(self.digits != code, axis=2).min(axis=1)
        order = np.argsort(away, kind="stable")
        return order[away[order] <= away[order[at_least - 1]]]


def _keys(digits: np.ndarray) -> np.ndarray:
    """A 64-bit key for each code (..., K): a random linear form, so unequal codes all but never
    share one."""
    factors = np.random.default_rng(0).integers(2**63, size=digits.shape[-1]) | 1
    return np.einsum("...k,k->...", digits, factors)


@kernel
def as_tables_add_up(
    members: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest candidate and the number of candidates (queries, L) in the first l tables."""
    nearest, counts = np.empty(firsts.shape, np.int64), np.empty(firsts.shape, np.int64)
    last_met_by = np.zeros(distances.shape[1], np.int64)
    for query in range(len(firsts)):
        best, lowest, count = -1, np.float32(np.inf), 0
        for table in range(firsts.shape[1]):
            for place in range(firsts[query, table], lasts[query, table]):
                row = members[place]
                count += last_met_by[row] != query + 1
                last_met_by[row] = query + 1
                if distances[query, row] < lowest:
                    best, lowest = row, distances[query, row]
            nearest[query, table], counts[query, table] = best, count
    return nearest, counts
