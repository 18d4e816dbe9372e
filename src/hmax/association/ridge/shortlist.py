"""A short list of labels for a least-squares read-out to score.

Each label gets a short code: the whitened principal components of its mean example. The read-out's
weights W then give, for nothing, the least-squares map from features to codes, Wᵀ·codes. That is
reduced-rank regression, and the paper's top-down feature selection: the map keeps what tells
labels apart and cancels what varies within them. A label's point is its mean through that map, and
labels are ranked by their angle with the query's point, first by Hamming distance.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from hmax.association.hashing.distances import least
from hmax.association.hashing.index import Candidates, Column, Rows, runs
from hmax.association.hashing.ivf_binary import IVFBinaryIndex
from hmax.association.hashing.pca import ProjectedIndex
from hmax.association.hashing.projection import Int16Projection
from hmax.association.hashing.training import orthonormal, principal_projection

#: Sign bits a label, and the labels ranked by their points for each that is returned.
BITS, WIDER = 512, 4
_RUN = 256


def shortlist_size(n_labels: int) -> int:
    """How many labels to score exactly: 4% of a thousand or two, falling to 0.4% of 30,000."""
    return int(min(n_labels, np.clip(n_labels // 25, 8, 120)))


class LabelShortlist(ProjectedIndex):
    """Labels are numbered by their rows."""

    @classmethod
    def fit(cls, weights: Rows, means: Rows, seed: int = 0) -> Self:
        """Learn from every label's `weights` and mean example, both (labels, d), read in runs."""
        rng = np.random.default_rng(seed)
        principal = principal_projection(means, 128 if len(means) <= 4096 else 256, rng)
        codes = np.concatenate([principal(run)[0] for run in runs(means, _RUN)])
        codes -= codes.mean(axis=0)
        codes = orthonormal(codes) if codes.any() else codes
        pairs = zip(runs(weights, _RUN), runs(codes, _RUN), strict=True)
        regression = np.asarray(sum(run.T @ own for run, own in pairs))
        projection = Int16Projection.of(principal.mean, regression)
        return cls(projection, IVFBinaryIndex.fit(*cls.reduce(projection, means), 1, BITS, rng))

    @staticmethod
    def reduce(projection: Int16Projection, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Unit points, among which the nearest has the least angle, and no extras."""
        points = np.empty((len(rows), len(projection.gains)), np.float32)
        for start, run in zip(range(0, len(rows), _RUN), runs(rows, _RUN), strict=True):
            points[start : start + _RUN] = projection(run)[0]
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        return points / np.where(lengths, lengths, 1), np.zeros(len(rows), np.float32)

    def changed(self, labels: np.ndarray, means: Rows) -> Self:
        """This short list with new means for some labels."""
        return replace(self, ivf=self.ivf.changed(labels, *self.reduce(self.projection, means)))

    def subset(self, mask: np.ndarray) -> Self:
        """This short list without the labels that `mask` leaves out; the rest move up."""
        return replace(self, ivf=self.ivf.subset(mask))

    def top(self, queries: np.ndarray, count: int) -> np.ndarray:
        """The `count` likeliest labels (queries, count), likeliest first."""
        points = self.project(queries)
        ranked = Candidates.from_matrix(self.ivf.rank(points, len(self), WIDER * count))
        costs = self.ivf.distances(points, ranked)
        return ranked.rows[least(costs, ranked, min(count, len(self)))]

    def activity(self, query: np.ndarray) -> list[Column]:
        """The one column that fires, and the labels that it ranks highest."""
        return [Column("labels", 0, 1, self.top(query[None], shortlist_size(len(self)))[0])]
