"""Each component to zero mean and unit variance over the taught examples.

benchmarks/constants.py chooses HANDFUL.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hmax.association.examples import Examples

#: A handful of examples cannot tell a variance: n of them add (HANDFUL / n)² of the mean to each.
HANDFUL = 1


@dataclass(frozen=True, eq=False)
class Standardizer:
    """`sums` (3, D) holds Σ1, Σx and Σx², so more examples can be added in any order."""

    sums: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[np.ndarray]) -> Self:
        """The standard of some vectors, given as matrices."""
        total: Any = 0
        for batch in batches:
            precise = batch.astype(np.float64)
            count = np.full(precise.shape[1], len(precise))
            total += np.stack([count, precise.sum(axis=0), np.einsum("ij,ij->j", precise, precise)])
        return cls(total)

    def __add__(self, other: "Standardizer") -> "Standardizer":
        return Standardizer(self.sums + other.sums)

    @cached_property
    def mean(self) -> np.ndarray:
        """Each component's mean."""
        return (self.sums[1] / self.sums[0]).astype(np.float32)

    @cached_property
    def scale(self) -> np.ndarray:
        """One over each component's spread, or if none varies, over the spread between them."""
        count = self.sums[0, 0]
        mean, square = self.sums[1:] / count
        variance = square - mean**2
        variance[variance < 1e-12 * square] = 0
        typical = variance.mean() * (HANDFUL / count) ** 2 or mean.var() or 1.0
        return ((variance + typical) ** -0.5).astype(np.float32)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Standardise vectors (..., D)."""
        standardised = np.subtract(vectors, self.mean, dtype=np.float32)
        standardised *= self.scale
        return standardised


@dataclass(frozen=True, eq=False)
class Reader:
    """One vector of the examples as `Rows`, read on demand and standardised if asked."""

    examples: Examples
    name: str = "features"
    standard: Standardizer | None = None

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, rows: Any) -> np.ndarray:
        vectors = self.examples.vectors(rows, self.name)
        return vectors if self.standard is None else self.standard(vectors)
