"""Keep a process's eye and read-out in step with the file.

The read-out's state is derived from the examples. The file caches it, so that a fresh process
answers at once. The cache may lag behind additions, which any reader can catch up with, but never
behind a removal, which rewrites it in the same transaction.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hmax.association.examples import Examples
from hmax.association.packed import pack
from hmax.association.projection import Projection
from hmax.association.readout import Query, Readout
from hmax.association.readouts import make_readout
from hmax.base.errors import HmaxError
from hmax.memory.database import Damaged
from hmax.memory.eye import Eye
from hmax.memory.imprint import Imprint
from hmax.memory.rooms import Rooms
from hmax.memory.settings import Request, Settings
from hmax.memory.shelf import Shelf
from hmax.memory.store import ScratchStore, Store
from hmax.memory.taught_parts import TaughtParts

#: Raise this when any read-out's state changes its meaning; older caches are then ignored.
CACHE_VERSION = 3


class _Marks(NamedTuple):
    """The file's random names for the present state of each part."""

    model: str | None = None
    vectors: str | None = None
    cache: str | None = None
    revision: str | None = None


class Recall:
    """The eye, the read-out and the parts of one open memory, guarded by its transactions."""

    def __init__(self, store: Store, request: Request) -> None:
        self.store, self.request = store, request
        #: Things that others derive from one `version`, by name.
        self.derived: dict[str, tuple[object, Any]] = {}
        self._eye: Eye | None = None
        self._readout: Readout | None = None
        self._marks = _Marks()
        self._parts: tuple[_Marks, TaughtParts | None] = _Marks(), None
        self._projection: tuple[str | None, Projection | None] = None, None

    @classmethod
    def scratch(cls, eye: Eye) -> "Recall":
        """An empty memory that lives in this process alone, and keeps this eye for good."""
        recall = cls(ScratchStore(), Request())
        replace(eye, sampled_from=None).write(recall.store)
        return recall

    def eye(self) -> Eye:
        """The file's present eye, or the one that it will be made with."""
        with self.store.reading():
            if self._eye is None or self._eye.mark != self.store.fact("model"):
                settings = Settings.read(self.store)
                if settings is None:
                    self._eye = Eye.new(self.request)
                else:
                    self._eye = Eye.read(self.store, settings, self.request)
            return self._eye

    def create(self) -> None:
        """Make the file, unless it exists."""
        if self.eye().mark is None:
            with self.store.writing():
                if (eye := self.eye()).mark is None:
                    eye.write(self.store)

    def drop(self) -> None:
        """Free the read-out's memory."""
        self._readout, self._marks = None, _Marks()

    def version(self) -> object:
        """A value that changes whenever an answer could."""
        return self._read_marks()._replace(cache=None)

    def projection(self) -> Projection | None:
        """What makes features compact, once the memory has moved to compact features."""
        with self.store.reading():
            if (mark := self.store.fact("vectors")) != self._projection[0]:
                arrays = dict(Shelf(self.store, "projection"))
                with self.store.trusting():
                    self._projection = mark, Projection.restore(arrays) if arrays else None
            return self._projection[1]

    def readout(self, relabelled: bool = False) -> Readout | None:
        """The read-out of everything committed, or None if that is nothing.

        Call this and use what it returns inside one transaction.
        """
        marks = self._read_marks()
        if marks != self._marks:
            readout, seen = self._readout, self._marks
            self.drop()  # so that a failure leaves no half update
            readout = readout if marks[:3] == seen[:3] else None
            self._readout, self._marks = self._caught_up(readout, relabelled), marks
        return self._readout

    def parts(self) -> TaughtParts | None:
        """The parts of everything committed, or None unless every example has them."""
        with self.store.reading():
            marks, (seen, parts) = self._read_marks()._replace(cache=None), self._parts
            if marks != seen:
                examples, same = self.examples(), marks[:2] == seen[:2]
                kept = [parts] if parts and same and examples.follows(parts.examples, True) else []
                self._parts, parts, dictionary = (_Marks(), None), None, self.eye().parts
                if dictionary is not None and not self.store.outdated():
                    parts = TaughtParts.read(self.store, dictionary, examples, kept)
                self._parts = marks, parts
            return parts

    def rooms(self) -> Rooms:
        """The rooms as they are now."""
        return Rooms.read(self.store) if self.eye().parts is not None else Rooms()

    def keep(self, example_id: int, vectors: Query) -> None:
        """Store an example's vectors as they are."""
        packed = {name: pack(vector).astype("<i2").tobytes() for name, vector in vectors.items()}
        self.store.set_vectors(example_id, packed)

    def keep_imprint(self, example_id: int, imprint: Imprint) -> None:
        """Store an example's foreground and parts, and what tells its room."""
        signature = None if imprint.signature is None else imprint.signature.tobytes()
        view = imprint.aspect, signature, imprint.room, imprint.isolated is not None, not signature
        with self.store.writing() as connection:
            self.store.set_vectors(example_id, imprint.vectors(self.projection() is not None))
            connection.execute("REPLACE INTO views VALUES (?, ?, ?, ?, ?, ?)", (example_id, *view))

    def examples(self) -> Examples:
        """Everything committed."""
        rows = self.store.rows("SELECT id, label, key FROM examples ORDER BY id")
        with self.store.trusting():
            ids, labels, keys = np.array(rows, np.int64).reshape(-1, 3).T.copy()
        return Examples(ids, labels, keys, self._read)

    def unseen(self) -> int:
        """About how many examples the read-out in this process has yet to take in."""
        seen = len(self._readout.examples) if self._readout else self.cached()
        return self.store.count() - seen

    def cached(self) -> int:
        """The number of examples that the file's cache covers: the oldest ones."""
        match self.store.fact("cache covers"):
            case [version, vectors, int(count)] if version == CACHE_VERSION:
                return count if vectors == self.store.fact("vectors") else 0
        return 0

    def save(self) -> None:
        """Bring the cache up to date. Readers wait only while it is written."""
        with self.store.reading():
            if self.cached() == self.store.count():
                return
            self.readout()
            marks = self._marks
        with self.store.writing():
            if marks == self._marks == self._read_marks():  # else it falls to the later writer
                self._write_cache()

    @contextmanager
    def removing(self, relabels: bool = False) -> Iterator[None]:
        """A transaction in which examples go or change their labels, and with them what was
        derived from them."""
        with self.store.writing():
            try:
                able = self.can_compute()
                readout = self.readout() if able and (self._readout or self.cached()) else None
                yield
                if readout is None or (relabels and not readout.forget_labels()):
                    self.drop()
                    self._write_cache()
                if able:
                    self.readout(relabels)
                    self._write_cache()
            except BaseException:  # the examples come back, so what was made without them is wrong
                self.drop()
                raise

    def can_compute(self) -> bool:
        """False if the memory needs a function or a scheme that it was opened without."""
        try:
            self.eye()
        except Damaged:
            raise
        except HmaxError:
            return False
        return True

    def _write_cache(self) -> None:
        readout = self._readout
        Shelf(self.store, "cache").save(readout.state() if readout else {})
        count = len(readout.examples) if readout else 0
        self.store.set_fact("cache covers", [CACHE_VERSION, self.store.fact("vectors"), count])
        self.store.mark("cache")
        if readout:
            self._marks = self._read_marks()

    def _read_marks(self) -> _Marks:
        sql = "SELECT name, value FROM facts WHERE name IN (?, ?, ?, ?)"
        return _Marks(**dict(self.store.rows(sql, *_Marks._fields)))

    def _caught_up(self, readout: Readout | None, relabelled: bool) -> Readout | None:
        examples = self.examples()
        if not len(examples):
            return None
        if readout is None or not examples.follows(readout.examples, relabelled):
            eye, projection, cached = self.eye(), self.projection(), self.cached()
            readout = make_readout(eye.readout, eye.setup, projection)
            if cached:
                with self.store.trusting():
                    readout.restore(Shelf(self.store, "cache"), examples.subset(slice(cached)))
            if cached == len(examples):
                return readout
        readout.update(examples)
        return readout

    def _read(self, name: str, ids: np.ndarray) -> np.ndarray:
        packed = np.empty((0, 1), np.int16)
        with self.store.reading(), self.store.trusting():
            for row, data in enumerate(self.store.vectors(ids.tolist(), name)):
                vector = np.frombuffer(data, "<i2")
                if not row:
                    packed = np.empty((len(ids), len(vector)), np.int16)
                packed[row] = vector
        return packed
