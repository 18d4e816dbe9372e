"""A learned map from full features to a few thousand numbers.

The features are cut into chunks. Each chunk is turned to its principal axes, and the strongest
axes of all are kept, so applying the map costs a small part of a dense projection.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from hmax.association.examples import Examples
from hmax.association.hashing.state import check_state
from hmax.association.packed import pack, unpack, window_dots
from hmax.association.readout import Setup, State

from .block_weights import BlockWeightSelector, feature_factors, sample_of

SIZE = 4096
_CHUNK = 512
_MOST_EXAMPLES = 4096


@dataclass(frozen=True, eq=False)
class BlockPCA:
    """One matrix (kept, chunk length) for each chunk, in order, with the blocks' weights in it."""

    matrices: list[np.ndarray]

    @classmethod
    def fit(cls, examples: Examples, setup: Setup, size: int = SIZE) -> Self:
        """Weigh the blocks, then keep the `size` axes that hold the most of the examples."""
        sample = examples.subset(sample_of(examples))
        options = BlockWeightSelector(setup).weigh(sample, sample.packed).options
        scales = np.sqrt(feature_factors(setup, options))
        packed = examples.packed(np.sort(np.argsort(examples.keys)[:_MOST_EXAMPLES]))
        rng, axes, energies = np.random.default_rng(setup.seed), [], []
        for chunk in _chunks(setup):
            values = unpack(np.hstack([packed[:, chunk], packed[:, -1:]])) * scales[chunk]
            unseen = scales[chunk].any() and not values.any()
            vectors, held = _random_axes(values, rng) if unseen else _principal_axes(values)
            axes.append(vectors * scales[chunk])
            energies.append(held)
        ranks = np.argsort(np.argsort(-np.concatenate(energies), kind="stable"))
        kept = np.split(ranks < size, np.cumsum([*map(len, axes[:-1])], dtype=int))
        return cls([vectors[mask] for vectors, mask in zip(axes, kept, strict=True)])

    @classmethod
    def restore(cls, state: State) -> Self:
        """Undo `state`."""
        matrices = [state[str(i)] for i in range(len(state))]
        check_state(all(matrix.ndim == 2 for matrix in matrices))
        return cls(matrices)

    def state(self) -> State:
        """The projection as named arrays."""
        return {str(i): matrix for i, matrix in enumerate(self.matrices)}

    @cached_property
    def size(self) -> int:
        """The length of compact features."""
        return sum(map(len, self.matrices))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """Full features (..., D) as compact ones (..., size)."""
        if features.shape[-1] != self._ends[-1]:
            raise ValueError(f"A projection of {self._ends[-1]} cannot take {features.shape}.")
        if features.ndim == 1:
            rows, starts = self._packed
            return window_dots(rows, features, starts)
        chunks = zip(np.split(features, self._ends[:-1], axis=-1), self.matrices, strict=True)
        return np.concatenate([chunk @ matrix.T for chunk, matrix in chunks], axis=-1)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([matrix.shape[1] for matrix in self.matrices])

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        """All the axes at half the bytes, for one query, and the feature at which each starts."""
        width = max(matrix.shape[1] for matrix in self.matrices)
        rows = np.vstack([np.pad(m, ((0, 0), (0, width - m.shape[1]))) for m in self.matrices])
        return pack(rows), np.repeat([0, *self._ends[:-1]], [*map(len, self.matrices)])

    def transpose(self, weights: np.ndarray) -> np.ndarray:
        """Weights on compact features as the weights on full ones that give the same scores."""
        parts = np.split(weights, np.cumsum([*map(len, self.matrices[:-1])], dtype=int), axis=-1)
        return np.concatenate([p @ m for p, m in zip(parts, self.matrices, strict=True)], axis=-1)


def _chunks(setup: Setup) -> Iterator[slice]:
    """Runs of features that cut each block evenly."""
    start = 0
    for size in setup.blocks.values():
        cuts = np.linspace(start, start + size, -(-size // _CHUNK) + 1).round().astype(int)
        yield from starmap(slice, pairwise(cuts))
        start += size


def _principal_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Axes as rows, and the sum of squares along each."""
    energies, vectors = np.linalg.eigh(values.T @ values)
    return vectors.T, energies


def _random_axes(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Axes that are sure to be kept, for features that later examples may be the first to have."""
    count = -(-values.shape[1] // 16)
    vectors = rng.standard_normal((count, values.shape[1]), np.float32) / np.float32(count**0.5)
    return vectors, np.full(count, np.inf)
