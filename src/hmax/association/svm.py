"""Jalali et al.'s read-out: a linear classifier on C2, HMean and co-occurrence."""

import numpy as np

from hmax.association import margins
from hmax.association.activity import Column
from hmax.association.examples import Examples
from hmax.association.hashing.index import check_state, nested, part
from hmax.association.joining import Joiner, Recipe
from hmax.association.packed import dots, pack
from hmax.association.readout import Answer, Query, Readout, Setup, State
from hmax.association.unknown import NEAREST_TRUST
from hmax.association.untuned import Untuned

#: The labels whose nearest examples give the margin.
_COMPARED = 3


class Svm(Readout):
    """Fitted anew whenever the examples change.

    The classifier ranks the labels. Its margins cannot tell a stranger among few labels, so a
    label's score is that of its nearest example by C2, which is also what is hashed.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._recipe = Recipe(setup.blocks, **setup.options)
        self._nearest = Untuned(setup, self._recipe.span("local"))

    @property
    def cues(self) -> tuple[str, ...]:
        return self._nearest.cues

    def update(self, examples: Examples) -> None:
        recipe, columns = self._recipe, examples.columns
        self._joiner, vectors = Joiner.fit(recipe, examples.vectors(slice(None)), columns)
        machine = margins.fit(vectors @ vectors.T, columns, recipe.classifier, recipe.cost)
        self._weights, self._offsets = pack(machine.shares.T @ vectors), machine.offsets
        self._nearest.update(examples)
        self.examples = examples

    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        examples, nearest = self.examples, self._nearest
        columns = np.arange(len(self._weights))
        if nearest.search.scheme.search == "tables" and not exhaustive:
            columns = np.unique(examples.columns[nearest.search.candidates(nearest.recode(query))])
        vector = self._joiner(query["features"][None])[0]
        raw = dots(self._weights, vector, columns) + self._offsets[columns]
        best = columns[np.argsort(-raw, kind="stable")[: max(top, _COMPARED)]]
        found = (nearest.nearest_of(query, examples.members(column)) for column in best)
        rows, log_odds = map(np.array, zip(*found, strict=True))
        fit = nearest.fit(rows[0], log_odds[:_COMPARED])
        scores = fit.scores(NEAREST_TRUST, np.minimum.accumulate(log_odds))[:top]
        searched = int(examples.counts[columns].sum())
        return Answer(examples.classes[best[:top]], scores, rows[:top], searched, fit)

    def activity(self, query: Query) -> list[Column]:
        return self._nearest.activity(query)

    def state(self) -> State:
        return {
            "weights": self._weights,
            "offsets": self._offsets,
            **nested("joiner", self._joiner.state()),
            **nested("nearest", self._nearest.state()),
        }

    def restore(self, state: State, examples: Examples) -> None:
        self._weights, self._offsets = state["weights"], state["offsets"]
        check_state(len(self._weights) == len(self._offsets) == len(examples.classes))
        self._joiner = Joiner.restore(self._recipe, part("joiner", state))
        self._nearest.restore(part("nearest", state), examples)
        self.examples = examples
