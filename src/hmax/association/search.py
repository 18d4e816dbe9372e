"""An index kept in step with the taught examples."""

from collections.abc import Callable, Mapping

import numpy as np

from hmax.association.examples import Examples
from hmax.association.hashing.index import Column, Index, Rows
from hmax.association.hashing.state import check_state, nested, part
from hmax.association.readout import Query, State
from hmax.association.schemes import Scheme
from hmax.association.standardizer import Reader, Standardizer


class GrowingIndex:
    """A scheme's index over rows that are appended.

    It is learned again while it is small and after growing by a quarter, so that all the learning
    together takes a fixed multiple of the last.
    """

    index: Index

    def __init__(self, scheme: Scheme, seed: int = 0, effort: float | None = None) -> None:
        self.scheme, self.seed, self.effort = scheme, seed, effort
        self._learned_from = 0

    def _outgrown(self, n_rows: int) -> bool:
        return not 128 < n_rows <= 1.25 * self._learned_from

    def _grow(
        self, labels: np.ndarray, read: Callable[[slice], tuple[Rows, Mapping[str, Rows]]]
    ) -> None:
        """Index as many rows as there are `labels`. `read` gives the vectors and cues of some."""
        if self._outgrown(len(labels)):
            self.index = self.scheme.build(*read(slice(None)), labels, self.seed, self.effort)
            self._learned_from = len(labels)
        else:
            self.index.add(*read(slice(len(self.index), None)))


class Search(GrowingIndex):
    """Hashes standardised features, and any cues that the scheme names.

    `standard` is that of the present examples; the index keeps the one it was learned with.
    """

    standard: Standardizer
    _learned_with: Standardizer
    _count, _last_id = 0, -1

    def kept(self, examples: Examples) -> int:
        """How many of the first `examples` are those already indexed; 0 if any has gone."""
        whole = 0 < self._count <= len(examples) and examples.ids[self._count - 1] == self._last_id
        return self._count if whole else 0

    def update(self, examples: Examples) -> bool:
        """Become the index of `examples`, and say whether it was learned anew."""
        kept = self.kept(examples)
        if kept == len(examples):
            return False
        new = examples.subset(slice(kept, None))
        self._count = 0  # an update that is cut short must not count as done
        added = Standardizer.of(new.batches())
        self.standard = self.standard + added if kept else added
        self._learned_from *= bool(kept)
        if anew := self._outgrown(len(examples)):
            self._learned_with = self.standard
        self._grow(examples.labels, lambda rows: self._readers(examples.subset(rows)))
        self._count, self._last_id = len(examples), int(examples.ids[-1])
        return anew

    def candidates(self, query: Query, at_least: int = 1) -> np.ndarray:
        """The rows to compare with a query: never none, and the likeliest first if it can tell."""
        cues = {name: query[name][None] for name in self.scheme.cues}
        return self.index.candidates(self._learned_with(query["features"][None]), cues, at_least)[0]

    def activity(self, query: Query) -> list[Column]:
        """The tables and buckets that fire for a query."""
        cues = {name: query[name] for name in self.scheme.cues}
        return self.index.activity(self._learned_with(query["features"]), cues)

    def state(self) -> dict[str, np.ndarray]:
        """What `restore` needs."""
        standards = np.stack([self.standard.sums, self._learned_with.sums])
        return {"standards": standards, **nested("index", self.index.state())}

    def restore(self, state: State, examples: Examples) -> None:
        """Take up the `state` saved for `examples`."""
        self.standard, self._learned_with = map(Standardizer, state["standards"])
        self.index = self.scheme.restore(part("index", state))
        self._learned_from = int(self._learned_with.sums[0, 0])
        check_state(len(self.index) == len(examples))
        self._count, self._last_id = len(examples), int(examples.ids[-1])

    def _readers(self, examples: Examples) -> tuple[Reader, dict[str, Reader]]:
        cues = {name: Reader(examples, name) for name in self.scheme.cues}
        return Reader(examples, standard=self._learned_with), cues
