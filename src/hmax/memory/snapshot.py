"""One version of a memory, and everything that is derived from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hmax.association.examples import Examples
from hmax.association.readout import Query, Readout
from hmax.association.ridge.block_pca import BlockPCA
from hmax.base.blas import blas_threads
from hmax.memory.extractor import Extractor
from hmax.memory.parts.imprint import Imprint
from hmax.memory.parts.rooms import Rooms
from hmax.memory.parts.taught import TaughtParts
from hmax.memory.settings import Request, Settings
from hmax.memory.storage.arrays import ArrayStore, read_vectors, write_vectors
from hmax.memory.storage.store import Store, Version
from hmax.memory.storage.views import set_view

T = TypeVar("T")
#: Raise this when any read-out's state changes its meaning; older saved states are then ignored.
CACHE_VERSION = 3


@dataclass
class DerivedCache:
    """Values by name, each with the marks of the version that it was derived from."""

    entries: dict[str, tuple[tuple[object, ...], Any]] = field(default_factory=dict)

    def get(
        self,
        name: str,
        marks: tuple[object, ...],
        make: Callable[[], T],
        update: Callable[[Any], T | None] | None = None,
    ) -> T:
        """The value for `marks`. If only the last has changed, `update` may derive it from the
        old one; otherwise, or if that gives None, the old one is freed and `make` is called."""
        seen, value = self.entries.pop(name, ((), None))  # so that a failure leaves no half update
        if seen != marks:
            value = update(value) if update and value and seen[:-1] == marks[:-1] else None
            value = value or make()
        self.entries[name] = marks, value
        return value


@dataclass(frozen=True)
class Snapshot:
    """A memory within one transaction of a `Session`. One that writes has no `fixed` version.

    The extractor and the parts never change, so they may be used after the transaction. The
    read-out is updated in place, so it may not.
    """

    store: Store
    request: Request
    derived: DerivedCache
    fixed: Version | None

    @property
    def version(self) -> Version:
        """The file's marks."""
        return self.fixed or self.store.version()

    def extractor(self) -> Extractor:
        """The file's extractor, or the one that it will be made with."""

        def make() -> Extractor:
            if (settings := Settings.read(self.store)) is None:
                return Extractor.new(self.request)
            return Extractor.read(self.store, settings, self.request)

        return self.derived.get("extractor", (self.version.model,), make)

    def projection(self) -> BlockPCA | None:
        """What makes features compact, once the memory has turned compact."""

        def make() -> BlockPCA | None:
            arrays = dict(ArrayStore(self.store, "projection"))
            with self.store.trusting():
                return BlockPCA.restore(arrays) if arrays else None

        return self.derived.get("projection", (self.version.vectors,), make)

    def examples(self) -> Examples:
        """Every example. Their vectors are read on demand."""
        rows = self.store.example_keys()
        with self.store.trusting():
            ids, labels, keys = np.array(rows, np.int64).reshape(-1, 3).T.copy()
        return Examples(ids, labels, keys, partial(read_vectors, self.store))

    def readout(self, relabelled: bool = False) -> Readout | None:
        """The read-out of every example, or None if there is none.

        With `relabelled`, the one that this process has is ready for changed labels.
        """

        def update(readout: Readout) -> Readout | None:
            examples = self.examples()
            if not (len(examples) and examples.follows(readout.examples, relabelled)):
                return None
            readout.update(examples)
            return readout

        return self.derived.get("readout", self.version, self._restored_readout, update)

    def parts(self) -> TaughtParts | None:
        """The parts of every example, or None unless they all have them."""

        def make() -> TaughtParts | None:
            if (dictionary := self.extractor().parts) is None or self.store.outdated():
                return None
            return TaughtParts.read(self.store, dictionary, self.examples())

        def update(parts: TaughtParts) -> TaughtParts | None:
            return parts.extended(self.store, self.examples())

        return self.derived.get("parts", self.version.of_answers, make, update)

    def rooms(self) -> Rooms:
        """The fixed backgrounds."""
        return Rooms() if self.extractor().parts is None else Rooms.read(self.store)

    def loaded_readout(self) -> Readout | None:
        """The read-out that this process has, however far behind it is."""
        return self.derived.entries.get("readout", ((), None))[1]

    def drop_readout(self) -> None:
        """Free that read-out's memory."""
        self.derived.entries.pop("readout", None)

    def n_saved(self) -> int:
        """The number of examples that the read-out saved in the file covers: the oldest ones."""
        match self.store.fact("cache covers"):
            case [version, vectors, int(count)] if version == CACHE_VERSION:
                return count if vectors == self.store.fact("vectors") else 0
        return 0

    def save_readout(self, readout: Readout | None) -> None:
        """Save the read-out of every example in the file, or with None erase what is saved."""
        ArrayStore(self.store, "cache").save(readout.state() if readout else {})
        count = len(readout.examples) if readout else 0
        self.store.set_fact("cache covers", [CACHE_VERSION, self.store.fact("vectors"), count])
        self.store.mark("cache")
        if readout:
            self.derived.entries["readout"] = self.version, readout

    def vectors_changed(self) -> None:
        """Tell every process that stored vectors are not as they were."""
        self.store.mark("vectors")
        self.save_readout(None)

    def keep(self, examples: Sequence[tuple[int, Query, Imprint | None]]) -> None:
        """Store any vectors and any imprint of each of some examples, by id."""
        projection = self.projection()
        features = [vectors["features"] for _, vectors, _ in examples if vectors]
        with blas_threads(1):
            rows = iter(
                projection.apply(np.stack(features)) if projection and features else features
            )
        for example_id, vectors, imprint in examples:
            if vectors:
                write_vectors(self.store, example_id, {**vectors, "features": next(rows)})
            if imprint:
                self.store.set_vectors(example_id, imprint.vectors(projection is not None))
                signature = None if imprint.signature is None else imprint.signature.tobytes()
                isolated = imprint.isolated is not None
                set_view(self.store, example_id, imprint.aspect, signature, imprint.room, isolated)

    def _restored_readout(self) -> Readout | None:
        if not len(examples := self.examples()):
            return None
        extractor, projection, saved = self.extractor(), self.projection(), self.n_saved()
        kind, setup = extractor.readout, extractor.setup
        readout = kind.COMPACT(setup, projection) if projection and kind.COMPACT else kind(setup)
        if saved:
            with self.store.trusting():
                readout.restore(ArrayStore(self.store, "cache"), examples.subset(slice(saved)))
        if saved < len(examples):
            readout.update(examples)
        return readout
