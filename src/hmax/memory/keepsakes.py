"""What answering derives slowly from the images, kept in the file for the next process."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from hmax.base.errors import HmaxError
from hmax.memory.shelf import Shelf
from hmax.memory.store import Store

Maker = Callable[[], Mapping[str, np.ndarray]]
SHELVES = ("rehearsal", "likenesses")
#: A smaller memory derives them again in about a second, and is not written to by a question.
FEWEST_EXAMPLES = 64


class Keepsakes:
    """Named sets of arrays, each of which holds for one state of the examples.

    `get`, `offer` and `erase` belong inside a transaction.
    """

    def __init__(self, store: Store, version: int) -> None:
        self._store, self._version = store, version
        self._offered: dict[str, tuple[list[object], Maker]] = {}

    def get(self, name: str) -> Shelf | None:
        """The arrays in the file, if they are those of the present examples."""
        current = self._store.fact(f"{name} covers") == self._state()
        return Shelf(self._store, name) if current else None

    def offer(self, name: str, make: Maker) -> None:
        """Hold what makes arrays of the present examples. Only `save` calls it."""
        if self._store.count() >= FEWEST_EXAMPLES:
            self._offered[name] = self._state(), make

    def save(self) -> None:
        """Write what was offered and still holds. A file that cannot be written stays as it is."""
        offered, self._offered, store = self._offered, {}, self._store
        if not (offered and store.location.exists()):
            return
        with suppress(HmaxError):
            store.verify()
            with store.writing():
                for name, (state, make) in offered.items():
                    if state == self._state():
                        Shelf(store, name).save(make())
                        store.set_fact(f"{name} covers", state)

    def erase(self) -> None:
        """Leave nothing of them in the file."""
        for name in SHELVES:
            if self._store.fact(f"{name} covers"):
                Shelf(self._store, name).save({})
                self._store.set_fact(f"{name} covers", None)

    def _state(self) -> list[object]:
        return [self._version, self._store.fact("vectors"), self._store.fact("revision")]
