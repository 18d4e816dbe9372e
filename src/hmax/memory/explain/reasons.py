"""The evidence for an answer, as data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmax.association.hashing.index import Column
from hmax.cortex.model import Model
from hmax.memory.explain.matched_parts import MatchedParts
from hmax.memory.results import Result


class Neighbour(NamedTuple):
    """A taught example: its label, its source name and its decoded image."""

    label: str
    name: str
    image: np.ndarray


@dataclass(frozen=True, eq=False)
class Reasons:
    """The evidence for the best match of `result`, which is what came closest if it is unknown.

    `maps` (H, W) lie over `image`, one for each kind of feature. Where the score is `traced`,
    `baseline` and the maps add up to `evidence`, the raw score: `weights` · the features.
    Otherwise there is one map, of how far the log odds fall when a part of the image is hidden.
    `parts` are those that agree on a pose of the best match, if any do.
    """

    result: Result
    image: np.ndarray
    maps: dict[str, np.ndarray]
    baseline: float
    evidence: float
    weights: np.ndarray | None
    nearest: list[Neighbour]
    runner_up: Neighbour | None
    columns: list[Column]
    model: Model | None
    parts: MatchedParts | None

    @property
    def traced(self) -> bool:
        """Whether the maps are the real terms of a linear score."""
        return self.weights is not None

    @property
    def heat(self) -> np.ndarray:
        """(H, W): what each pixel adds for the best match, or takes from it."""
        return np.sum(list(self.maps.values()), axis=0)

    @property
    def shares(self) -> dict[str, float]:
        """What each kind of feature adds."""
        return {kind: float(values.sum()) for kind, values in self.maps.items()}
