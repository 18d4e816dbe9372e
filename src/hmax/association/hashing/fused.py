"""The scheme `auto`, a learned index: one column of buckets for each cue, and a vote among them."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from .distances import least, read_distances
from .fusion import MARGINS, Vote, learn_vote
from .index import VECTOR, Candidates, Column, FlatIndex, Index, Rows
from .pca import PCAIndex
from .search_params import TRIALS, WIDE, SearchParams, least_effort, propose, shortlist, within
from .state import Arrays, check_state, nested, part
from .training import sample_rows

#: Up to this many rows, all are compared.
FEW = 32


class FusedIndex:
    """Each cue's index proposes rows, and the best by the vote are the candidates, best first."""

    exhaustive = False

    def __init__(self, indexes: dict[str, PCAIndex], vote: Vote, effort: float) -> None:
        check_state(len({len(pca) for pca in indexes.values()}) == 1 and effort > 0)
        self.indexes, self.vote, self.effort = indexes, vote, effort

    @classmethod
    def fit(
        cls,
        vectors: Rows,
        cues: Mapping[str, Rows],
        labels: np.ndarray | None,
        rng: np.random.Generator,
        effort: float | None = None,
    ) -> Index:
        """Learn the index. Without an `effort` it finds the least that will do.

        Vectors that hashing cannot narrow down, such as pure noise, get `FlatIndex` unless
        they have cues.
        """
        if len(vectors) <= FEW:
            return FlatIndex(len(vectors))
        indexes = {VECTOR: PCAIndex.fit(vectors, rng)}
        effort = effort or least_effort(indexes[VECTOR], vectors, rng)
        if effort is None and not cues:
            return FlatIndex(len(vectors))
        indexes |= {name: PCAIndex.fit(rows, rng) for name, rows in cues.items()}
        index = cls(indexes, Vote(np.ones(1), np.zeros(1)), effort or WIDE)
        if cues:
            labels = np.arange(len(vectors)) if labels is None else labels
            index.vote = index._learn_vote(vectors, labels, rng)
        return index

    @classmethod
    def restore(cls, cues: tuple[str, ...], state: Arrays) -> Self:
        """Undo `state`."""
        indexes = {name: PCAIndex.restore(part(name, state)) for name in (VECTOR, *cues)}
        effort, margin = state["widths"].tolist()
        return cls(indexes, Vote(state["weights"], state["floors"], margin), effort)

    def __len__(self) -> int:
        return len(self.indexes[VECTOR])

    def state(self) -> dict[str, np.ndarray]:
        state = {"weights": self.vote.weights, "floors": self.vote.floors}
        state["widths"] = np.array([self.effort, self.vote.margin])
        for name, pca in self.indexes.items():
            state |= nested(name, pca.state())
        return state

    def add(self, vectors: Rows, cues: Mapping[str, Rows]) -> None:
        rows = {**cues, VECTOR: vectors}
        self.indexes = {name: one.extended(rows[name]) for name, one in self.indexes.items()}

    def candidates(self, vectors: np.ndarray, cues: Arrays, at_least: int = 1) -> Candidates:
        params = SearchParams.of(self.effort, at_least)
        proposed, distances = propose(self.indexes, self._points(vectors, cues), params)
        if len(distances) == 1:
            return shortlist(proposed, distances[0], params, at_least)
        return within(
            proposed, self.vote.costs(distances), params.compared, at_least, self.vote.margin
        )

    def activity(self, vector: np.ndarray, cues: Arrays) -> list[Column]:
        params = SearchParams.of(self.effort)
        points = self._points(vector[None], {name: cue[None] for name, cue in cues.items()})
        return [
            pca.ivf.column(name, points[name][0], params.probed, params.ranked)
            for name, pca in self.indexes.items()
        ]

    def _points(self, vectors: np.ndarray, cues: Arrays) -> Arrays:
        queries = {**cues, VECTOR: vectors}
        return {name: pca.project(queries[name]) for name, pca in self.indexes.items()}

    def _learn_vote(self, vectors: Rows, labels: np.ndarray, rng: np.random.Generator) -> Vote:
        """Let taught rows stand as queries, each with its own row left out.

        The margin is the one under which most of them get their label, and the widest if several
        tie, so the other cues overrule the vector only where they have shown that they should.
        """
        trials, params = sample_rows(len(self), TRIALS, rng), SearchParams.of(self.effort)
        points = {name: one.ivf.points[trials] for name, one in self.indexes.items()}
        proposed, distances = propose(self.indexes, points, params)
        others = np.flatnonzero(proposed.rows != trials.repeat(proposed.counts))
        rivals = Candidates(proposed.rows[others], np.searchsorted(others, proposed.starts))
        same = labels[rivals.rows] == labels[trials].repeat(rivals.counts)
        vote = learn_vote(distances[:, others], same, rivals.starts)
        costs = vote.costs(distances[:, others])
        places = least(costs, rivals, min(params.compared, rivals.counts.min()))
        best = Candidates.from_matrix(rivals.rows[places])
        exact = read_distances(vectors[trials], vectors, best).reshape(places.shape)

        def right(margin: float) -> int:
            nearest = np.where(costs[places] <= costs[places[:, :1]] + margin, exact, np.inf)
            return int(same[places[np.arange(len(places)), nearest.argmin(axis=1)]].sum())

        return vote._replace(margin=max(MARGINS, key=right))
