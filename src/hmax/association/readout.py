"""What a read-out is given and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hmax.association.activity import Column
from hmax.association.examples import Examples
from hmax.association.unknown import Fit

#: Everything a read-out has derived from the examples, as named arrays of plain numbers.
State: TypeAlias = Mapping[str, np.ndarray]
#: One image's float32 vectors: "features", and each cue that the read-out asks for.
Query: TypeAlias = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Setup:
    """What is fixed for the life of a read-out.

    `blocks` gives the size of each run of features, in order. Each of `choices` lists options,
    the first being the prior, and an option gives some blocks a factor on their dot products.
    `hashing` is the name of a scheme or a user's own, and `options` are for one kind of read-out.
    """

    blocks: Mapping[str, int]
    choices: Mapping[str, Sequence[Mapping[str, float]]]
    hashing: Any = "auto"
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)


class Answer(NamedTuple):
    """The best labels for one query, best first.

    `scores` are the chances that each is right, and rest on the `fit` of the best. `rows` holds
    each label's nearest example, and `searched` counts the examples compared in full.
    """

    labels: np.ndarray
    scores: np.ndarray
    rows: np.ndarray
    searched: int
    fit: Fit


class Readout(ABC):
    """From vectors to labels. One thread uses it at a time, and `examples` is never empty."""

    examples: Examples

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @property
    def cues(self) -> tuple[str, ...]:
        """The vectors other than "features" that examples and queries must bring."""
        return ()

    def activity(self, query: Query) -> list[Column]:
        """The hash tables and buckets that fire for a query, if any are consulted."""
        return []

    def forget_labels(self) -> bool:
        """Let the next `update` give known examples other labels, and say whether it can."""
        return False

    @abstractmethod
    def update(self, examples: Examples) -> None:
        """Become the read-out of `examples`, however they differ from those seen before."""

    @abstractmethod
    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        """Between one and `top` labels for a query."""

    @abstractmethod
    def state(self) -> State:
        """What `restore` needs in order to answer without reading every example."""

    @abstractmethod
    def restore(self, state: State, examples: Examples) -> None:
        """Take up the `state` saved for `examples`. It reads an array when that is looked up."""
