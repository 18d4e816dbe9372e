"""Least squares in its primal form on compact features, for memories of any size.

With P = (XᵀX + λI)⁻¹, a label's weights are P times the sum of its examples. A refresh computes
that from scratch, in time linear in the examples, whenever a twentieth of them have changed. In
between, recursive least squares keeps P and the newly taught labels exact, and the others lag.
"""

from collections.abc import Iterator

import numpy as np

from hmax.association.examples import Examples
from hmax.association.hashing.state import check_state
from hmax.association.packed import pack, products, unpack
from hmax.association.readout import Setup, State
from hmax.base.arrays import appended

from .block_pca import BlockPCA
from .block_weights import ridge_for, ridge_inverse
from .gallery import Gallery
from .linear import Linear

#: The share of the examples that may come or go between refreshes.
LAG = 0.05
_BATCH = 2048
_STEP = 256
_ROUNDING = 2e-7  # of XᵀX in float32, which λ must exceed


class PrimalRidge(Linear):
    """The read-out of examples whose features have been through `projection`."""

    def __init__(self, setup: Setup, projection: BlockPCA) -> None:
        super().__init__(setup)
        self.projection = projection
        self.gallery = Gallery(np.ones(projection.size, np.float32))
        self._saved: State = {}
        self._inverse = np.empty((0, 0), np.float32)
        self._recent = np.empty(0, np.int64)
        self._allowance = -1

    def reduce(self, features: np.ndarray) -> np.ndarray:
        return self.projection.apply(features)

    def expand(self, weights: np.ndarray) -> np.ndarray:
        return self.projection.transpose(weights)

    def update(self, examples: Examples) -> None:
        before = self.examples if self._allowance >= 0 else examples.subset(slice(0))
        kept = np.isin(before.ids, examples.ids)
        self._allowance -= len(before) + len(examples) - 2 * int(kept.sum())
        self._take(examples)
        if self._allowance < 0:
            self._refresh()
            return
        self._load_inverse()
        self._follow_labels(before, before.labels[~kept])
        for start in range(int(kept.sum()), len(examples), _STEP):
            self._learn(slice(start, start + _STEP))
        self._index(before)

    def state(self) -> State:
        self._load_inverse()
        lag = {"recent": self._recent, "allowance": np.array(self._allowance)}
        return {**super().state(), "inverse": self._inverse, **lag}

    def restore(self, state: State, examples: Examples) -> None:
        super().restore(state, examples)
        check_state(self.weights.shape[1] == self.projection.size + 1)
        self._recent, self._allowance = state["recent"], int(state["allowance"])
        self._saved = state

    def _load_inverse(self) -> None:
        if self._saved:
            self._inverse, self._saved = self._saved["inverse"], {}

    def _refresh(self) -> None:
        examples, size = self.examples, self.projection.size
        self._saved, self._recent = {}, np.empty(0, np.int64)
        self.weights = appended(np.empty((0, size + 1), np.int16), len(examples.classes))
        moments = np.zeros((size, size))
        mean = np.zeros(size)
        for columns in _runs(examples):
            sums = self._sums(columns, moments)
            self.weights[columns] = pack(sums)
            mean += sums.sum(axis=0) / len(examples)
        energy = np.trace(moments)
        ridge = ridge_for(energy / len(examples), float(mean @ mean)) + _ROUNDING * energy
        self._inverse = ridge_inverse(moments, ridge)
        for start in range(0, len(self.weights), _BATCH):
            some = slice(start, start + _BATCH)
            self.weights[some] = pack(unpack(self.weights[some]) @ self._inverse)
        self._allowance = int(LAG * len(examples))
        self._calibrate()
        self._index(None)

    def _sums(self, columns: np.ndarray, moments: np.ndarray | None = None) -> np.ndarray:
        """The sum of each label's examples. Their XᵀX is added to `moments`."""
        rows = np.concatenate([self.examples.members(column) for column in columns])
        places = np.repeat(np.arange(len(columns)), self.examples.counts[columns])
        sums = np.zeros((len(columns), self.projection.size), np.float32)
        for start in range(0, len(rows), 2 * _BATCH):
            some = slice(start, start + 2 * _BATCH)
            vectors = self.examples.vectors(rows[some])
            for place, vector in zip(places[some], vectors, strict=True):
                sums[place] += vector
            if moments is not None:
                moments += vectors.T @ vectors
        return sums

    def _follow_labels(self, before: Examples, lost: np.ndarray) -> None:
        """Drop and add rows of weights, and fit again the labels that lost some examples."""
        classes = self.examples.classes
        stays = np.isin(before.classes, classes)
        if not stays.all():
            self.weights = self.weights[stays]
        self._add_labels()
        shrunk = np.flatnonzero(np.isin(classes, lost))
        if len(shrunk):
            self.weights[shrunk] = pack(self._sums(shrunk) @ self._inverse)

    def _learn(self, rows: slice) -> None:
        """One step of recursive least squares, for the labels taught since the refresh."""
        vectors, labels = self.examples.vectors(rows), self.examples.labels[rows]
        self._recent = np.union1d(self._recent, labels)
        columns = np.flatnonzero(np.isin(self.examples.classes, self._recent))
        spread = vectors @ self._inverse
        gains = np.linalg.solve(np.eye(len(vectors), dtype=np.float32) + spread @ vectors.T, spread)
        weights = unpack(self.weights[columns])
        errors = (self.examples.classes[columns, None] == labels) - weights @ vectors.T
        self.weights[columns] = pack(weights + errors @ gains)
        for start in range(0, len(self._inverse), _STEP):
            self._inverse[start : start + _STEP] -= spread.T[start : start + _STEP] @ gains

    def _influences(self, groups: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        vectors = self.examples.vectors(np.concatenate(groups))
        fitted, spread = products(self.weights, vectors).T, vectors @ self._inverse
        start = 0
        for rows in groups:
            own = slice(start, start + len(rows))
            residuals = -fitted[own]
            residuals[:, self.examples.columns[rows[0]]] += 1
            yield np.eye(len(rows)) - spread[own] @ vectors[own].T, residuals
            start = own.stop


def _runs(examples: Examples) -> list[np.ndarray]:
    """The columns, in runs of about `_BATCH` examples."""
    batches = (np.cumsum(examples.counts) - 1) // _BATCH
    return np.split(np.arange(len(batches)), np.flatnonzero(np.diff(batches)) + 1)
