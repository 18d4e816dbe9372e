"""One cue, reduced to its principal axes and hashed.

benchmarks/neighbours.py measures what these numbers trade: recall against speed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from .distances import squared_norms
from .index import Rows
from .ivf_binary import IVFBinaryIndex
from .projection import Int16Projection
from .state import Arrays, check_state, nested, part
from .training import principal_projection

#: The axes, the bits of a code, and the buckets for each √n rows.
RANK, BITS, BUCKETS = 127, 256, 1.5
#: The cosine γ assumed between what the axes leave out of two near neighbours.
SHARED = 0.5
#: So small a share of a squared length may be no more than the projection's rounding.
_ROUNDING = 5e-4


@dataclass(frozen=True, eq=False)
class ProjectedIndex(ABC):
    """Long rows, projected to short points that are hashed."""

    #: The coordinates that a point has beyond those of the projection.
    ADDED: ClassVar[int] = 0

    projection: Int16Projection
    ivf: IVFBinaryIndex

    def __post_init__(self) -> None:
        check_state(len(self.projection.gains) + self.ADDED == self.ivf.points.shape[1])

    def __len__(self) -> int:
        return len(self.ivf)

    @staticmethod
    @abstractmethod
    def reduce(projection: Int16Projection, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The points of `rows`, and what each adds to its squared distance from any query."""

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        """Undo `state`."""
        projection = Int16Projection(**part("projection", state))
        return cls(projection, IVFBinaryIndex(**part("ranker", state)))

    def state(self) -> dict[str, np.ndarray]:
        """The index as named arrays."""
        return nested("projection", self.projection.state()) | nested("ranker", self.ivf.state())

    def extended(self, rows: Rows) -> Self:
        """This index with more rows, under the projection that it has."""
        return replace(self, ivf=self.ivf.extended(*self.reduce(self.projection, rows)))

    def project(self, rows: np.ndarray) -> np.ndarray:
        """The points of some queries."""
        return self.reduce(self.projection, rows)[0]


class PCAIndex(ProjectedIndex):
    """A row x is kept as y = (x − mean)·axes and the length ρ that the axes leave out.

    |x − x′|² ≈ |y − y′|² + ρ² + ρ′² − 2γρρ′, so its point is (y, √γ·ρ) and its extra (1 − γ)·ρ².
    """

    ADDED = 1

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        """Choose the axes and buckets from `rows`, and store them."""
        pca = principal_projection(rows, RANK, rng)
        n_buckets = int(np.clip(len(rows) // 32, 1, BUCKETS * np.sqrt(len(rows))))
        return cls(pca, IVFBinaryIndex.fit(*cls.reduce(pca, rows), n_buckets, BITS, rng))

    @staticmethod
    def reduce(projection: Int16Projection, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        points = np.empty((len(rows), len(projection.gains) + 1), np.float32)
        left_out = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), 512):
            run = slice(start, start + 512)
            along, squares = projection(rows[run])
            points[run, :-1] = along
            left_out[run] = np.maximum(squares * (1 - _ROUNDING) - squared_norms(along), 0)
        points[:, -1] = np.sqrt(SHARED * left_out)
        return points, (1 - SHARED) * left_out
