"""From pooled features and labels to the vectors that a linear classifier sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from hmax.association.hashing.index import runs
from hmax.association.nearest import as_distances
from hmax.association.readout import State
from hmax.association.standardizer import Standardizer

from .classifier import select

_RESPONSES = frozenset({"global", "local", "mean", "local_mean"})
_BATCH = 32
#: The most groups in all. With many classes, each gives only the groups of its best features.
MOST_GROUPS = 32_768


@dataclass(frozen=True, eq=False)
class EncoderSpec:
    """How to join blocks: the size of each in the features, and a network's read-out options.

    `c3(c2, y, x, groups)` computes co-occurrence, and `widths` tells how wide each prototype is.
    """

    blocks: Mapping[str, int]
    joined: tuple[str, ...]
    as_distances: bool
    choose_from: str
    choose_by: str
    n_frequent: int
    group_size: int
    part_whole: bool
    c3_input: str
    classifier: str
    cost: float
    n_selected: int
    widths: np.ndarray
    c3: Callable[..., np.ndarray]

    def span(self, name: str) -> slice:
        """Where a block lies in the features."""
        start = sum(list(self.blocks.values())[: list(self.blocks).index(name)])
        return slice(start, start + self.blocks[name])

    def groups(self, features: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The groups of features that C3 encodes for these examples."""
        if "c3" not in self.joined:
            return np.empty((0, self.group_size), np.intp)
        merit = merits(features[:, self.span(self.choose_from)], columns, self.choose_by)
        widths = self.widths if self.part_whole else None
        return choose_groups(merit, self.n_frequent, self.group_size, widths)

    def sizes(self, groups: np.ndarray) -> list[int]:
        """The length of each joined block."""
        return [len(groups) if name == "c3" else self.blocks[name] for name in self.joined]

    def expand(self, features: np.ndarray, groups: np.ndarray, c2: Standardizer) -> np.ndarray:
        """The joined blocks side by side, before they are standardised."""
        out = np.empty((len(features), sum(self.sizes(groups))), np.float32)
        for rows, batch in zip(runs(out, _BATCH), runs(features, _BATCH), strict=True):
            np.concatenate([self._block(name, batch, groups, c2) for name in self.joined], 1, rows)
        return out

    def _block(
        self, name: str, features: np.ndarray, groups: np.ndarray, standard: Standardizer
    ) -> np.ndarray:
        if name != "c3":
            values = features[:, self.span(name)]
            distances = self.as_distances and name in _RESPONSES
            return as_distances(values) if distances else values
        c2, y, x = (features[:, self.span(source)] for source in ("local", "y", "x"))
        if self.c3_input != "raw":
            c2 = standard(c2)
        if self.c3_input == "logistic":
            c2 = 0.5 + 0.5 * np.tanh(c2)
        return self.c3(c2, y, x, groups)


@dataclass(frozen=True, eq=False)
class CooccurrenceEncoder:
    """An `EncoderSpec` fitted to training examples.

    Each feature gets zero mean and unit variance, and each block then the same total variance,
    so that a long block does not drown the others. `kept` lists what selection has left.
    """

    spec: EncoderSpec
    groups: np.ndarray
    c2: Standardizer
    standard: Standardizer
    kept: np.ndarray | None = None

    @classmethod
    def fit(
        cls, spec: EncoderSpec, features: np.ndarray, columns: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """The encoder of features (N, D) with classes numbered from 0, and their joined vectors."""
        groups = spec.groups(features, columns)
        c2 = Standardizer.of(runs(features[:, spec.span("local")], _BATCH))
        vectors = spec.expand(features, groups, c2)
        encoder = cls(spec, groups, c2, Standardizer.of(runs(vectors, _BATCH)))
        vectors = encoder._normalise(vectors)
        if not spec.n_selected:
            return encoder, vectors
        kept = select(vectors, columns, spec.n_selected, spec.classifier, spec.cost)
        return replace(encoder, kept=kept), vectors[:, kept]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The joined vectors of features (N, D)."""
        vectors = self._normalise(self.spec.expand(features, self.groups, self.c2))
        return vectors if self.kept is None else vectors[:, self.kept]

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each joined block, before selection."""
        return dict(zip(self.spec.joined, self.spec.sizes(self.groups), strict=True))

    def state(self) -> dict[str, np.ndarray]:
        """What `restore` needs."""
        state = {"groups": self.groups, "c2": self.c2.sums, "standard": self.standard.sums}
        return state if self.kept is None else state | {"kept": self.kept}

    @classmethod
    def restore(cls, spec: EncoderSpec, state: State) -> Self:
        """The encoder that gave this `state`."""
        standards = Standardizer(state["c2"]), Standardizer(state["standard"])
        return cls(spec, state["groups"], *standards, state.get("kept"))

    def _normalise(self, vectors: np.ndarray) -> np.ndarray:
        sizes = self.spec.sizes(self.groups)
        weights = np.repeat(np.sqrt(len(self.spec.widths) / np.array(sizes, np.float32)), sizes)
        vectors -= self.standard.mean
        vectors *= self.standard.scale * weights
        return vectors


def merits(values: np.ndarray, columns: np.ndarray, by: str) -> np.ndarray:
    """How much each feature (N, K) stands out in each class: (classes, K).

    `columns` numbers the examples' classes from 0. "raw_frequency" is the class's mean, and
    "frequency" its mean after each feature is standardised. "discrimination" is the size of the
    class's departure from the overall mean, up or down, against the spread within classes.
    """
    classes = range(columns.max() + 1)
    means = np.stack([values[columns == c].mean(axis=0, dtype=float) for c in classes])
    if by == "raw_frequency" or len(means) == 1:
        return means
    departures, spread = means - means.mean(axis=0), values.std(axis=0) + 1e-12
    if by == "frequency":
        return departures / spread
    within = (values - means.astype(np.float32)[columns]).std(axis=0)
    return np.abs(departures) / (within + 0.01 * spread)


def choose_groups(
    merit: np.ndarray, count: int, size: int, widths: np.ndarray | None = None
) -> np.ndarray:
    """Every group of `size` among each class's `count` best features, once each: (G, size).

    Given the features' `widths` in the image, half of the `count` are parts, from the narrower
    half of the features, and the rest wholes; a group then joins one whole to parts.
    """
    count = min(count, merit.shape[1])
    if widths is None:
        best, pattern = _best(merit, count), list(combinations(range(count), size))
    else:
        narrow, wide = np.array_split(np.argsort(widths, kind="stable"), 2)
        n_wholes = count // 2
        n_parts = count - n_wholes
        parts, wholes = _best(merit[:, narrow], n_parts), _best(merit[:, wide], n_wholes)
        best = np.hstack([narrow[parts], wide[wholes]])
        pattern = [
            (*some, whole)
            for some in combinations(range(n_parts), size - 1)
            for whole in range(n_parts, count)
        ]
    ranks = np.array(pattern)
    first = np.argsort((ranks - ranks.min(axis=0)).max(axis=1), kind="stable")
    groups = best[:, ranks[first[: max(1, MOST_GROUPS // len(merit))]]]
    return np.unique(np.sort(groups.reshape(-1, size), axis=1), axis=0)


def _best(merit: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-merit, axis=1, kind="stable")[:, :count]
