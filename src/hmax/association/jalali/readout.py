"""Jalali et al.'s read-out: a linear classifier on C2, HMean and co-occurrence."""

import numpy as np

from hmax.association.examples import Examples
from hmax.association.hashing.index import Column
from hmax.association.hashing.state import check_state, nested, part
from hmax.association.nearest import Untuned
from hmax.association.open_set import NEAREST_TRUST
from hmax.association.packed import dots, pack
from hmax.association.readout import Answer, Query, Readout, Setup, State

from . import classifier
from .encoder import CooccurrenceEncoder, EncoderSpec

#: The labels whose nearest examples give the margin.
_COMPARED = 3


class Svm(Readout):
    """Fitted anew whenever the examples change.

    The classifier ranks the labels. Its margins cannot tell a stranger among few labels, so a
    label's score is that of its nearest example by C2, which is also what is hashed.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._spec = EncoderSpec(setup.blocks, **setup.options)
        self._nearest = Untuned(setup, self._spec.span("local"))

    @property
    def cues(self) -> tuple[str, ...]:
        return self._nearest.cues

    def update(self, examples: Examples) -> None:
        spec, columns = self._spec, examples.columns
        self._encoder, vectors = CooccurrenceEncoder.fit(
            spec, examples.vectors(slice(None)), columns
        )
        machine = classifier.fit(vectors @ vectors.T, columns, spec.classifier, spec.cost)
        self._weights, self._offsets = pack(machine.shares.T @ vectors), machine.offsets
        self._nearest.update(examples)
        self.examples = examples

    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        examples, nearest = self.examples, self._nearest
        columns = np.arange(len(self._weights))
        if nearest.search.scheme.search == "tables" and not exhaustive:
            columns = np.unique(examples.columns[nearest.search.candidates(nearest.recode(query))])
        vector = self._encoder(query["features"][None])[0]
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
            **nested("joiner", self._encoder.state()),
            **nested("nearest", self._nearest.state()),
        }

    def restore(self, state: State, examples: Examples) -> None:
        self._weights, self._offsets = state["weights"], state["offsets"]
        check_state(len(self._weights) == len(self._offsets) == len(examples.classes))
        self._encoder = CooccurrenceEncoder.restore(self._spec, part("joiner", state))
        self._nearest.restore(part("nearest", state), examples)
        self.examples = examples
