"""Nearest neighbour on Gaussian responses, compared as the distances that they stand for."""

from dataclasses import replace

import numpy as np

from hmax.association.activity import Column
from hmax.association.examples import Examples
from hmax.association.nearest import Nearest
from hmax.association.packed import pack, unpack
from hmax.association.readout import Answer, Query, Setup, State


def as_distances(responses: np.ndarray) -> np.ndarray:
    """√(−log r), which for r = exp(−d² / 2σ²) is proportional to d."""
    return np.sqrt(-np.log(np.clip(responses, 1e-30, 1)))


class Untuned(Nearest):
    """`Nearest` on `as_distances` of a `span` of the features.

    A response near 1 falls with the square of the distance, so that prototypes with no good
    match in an image would otherwise decide which example is nearest.
    """

    def __init__(self, setup: Setup, span: slice = slice(None)) -> None:
        super().__init__(setup)
        self._span = span

    def update(self, examples: Examples) -> None:
        super().update(self._recoded(examples))

    def restore(self, state: State, examples: Examples) -> None:
        super().restore(state, self._recoded(examples))

    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        return super().answer(self.recode(query), top, exhaustive)

    def nearest_of(self, query: Query, rows: np.ndarray) -> tuple[int, float]:
        return super().nearest_of(self.recode(query), rows)

    def activity(self, query: Query) -> list[Column]:
        return super().activity(self.recode(query))

    def recode(self, query: Query) -> Query:
        """A query in the form that is hashed and compared, rounded as the examples were."""
        return {**query, "features": self._distances_of(pack(query["features"]))}

    def _distances_of(self, packed: np.ndarray) -> np.ndarray:
        return as_distances(unpack(packed)[..., self._span])

    def _recoded(self, examples: Examples) -> Examples:
        def read(name: str, ids: np.ndarray) -> np.ndarray:
            packed = examples.read(name, ids)
            return pack(self._distances_of(packed)) if name == "features" else packed

        return replace(examples, read=read)
