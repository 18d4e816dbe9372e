"""The parts of a memory's examples, ready to be searched."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from hmax.association.examples import Examples
from hmax.association.parts.index import PartIndex, Reader
from hmax.association.parts.matching import Matches, match
from hmax.association.parts.records import Parts
from hmax.cortex.network import Dictionary
from hmax.cortex.parts.detect import Described
from hmax.cortex.parts.dictionary import KINDS, encode
from hmax.cortex.parts.template import Template
from hmax.images.decode import decode
from hmax.images.foreground import Foreground
from hmax.images.labels import NO_OBJECT
from hmax.memory.parts.imprint import quantizer_of
from hmax.memory.parts.rooms import Rooms
from hmax.memory.storage.store import Store

_TEMPLATES = 512
_TEMPLATE_EDGE = 72


@dataclass(frozen=True, eq=False)
class TaughtParts:
    """One state of a memory. It never changes, so threads use it outside any transaction.

    `background` is the label of the examples that show no object. `template` takes an example's
    id, and gives None if that has been removed since.
    """

    dictionary: Dictionary
    examples: Examples
    indexes: tuple[PartIndex, ...]
    rooms: Rooms
    background: int | None
    template: Callable[[int], Template | None]

    @classmethod
    def read(cls, store: Store, dictionary: Dictionary, examples: Examples) -> Self:
        """The parts in a file."""
        with store.trusting():
            indexes = tuple(
                PartIndex.of(quantizer_of(dictionary, kind), examples, _reader(store, kind))
                for kind in KINDS
            )
        template = lru_cache(_TEMPLATES)(partial(_template, store))
        return cls(
            dictionary, examples, indexes, Rooms.read(store), store.label_id(NO_OBJECT), template
        )

    def extended(self, store: Store, examples: Examples) -> Self | None:
        """The parts in a later version of the same vectors, if that only adds a few examples."""
        if not examples.follows(self.examples, relabelled=True):
            return None
        with store.trusting():
            pairs = zip(self.indexes, KINDS, strict=True)
            indexes = tuple(
                x for old, kind in pairs if (x := old.extended(examples, _reader(store, kind)))
            )
        if not indexes:
            return None
        rooms, background = Rooms.read(store), store.label_id(NO_OBJECT)
        return replace(self, examples=examples, indexes=indexes, rooms=rooms, background=background)

    @property
    def has_objects(self) -> bool:
        """Whether any example is not a background."""
        return len(self.examples.classes) > (self.background is not None)

    def match(self, kind: str, described: Described) -> Matches:
        """The matches of some of a query's parts."""
        number = KINDS.index(kind)
        parts = Parts(described.frames, encode(kind, described, self.dictionary))
        return match(self.indexes[number], parts, number, self.background)


def read_foreground(store: Store, example_id: int) -> Foreground:
    """Where an example's copy shows its object."""
    with store.reading(), store.trusting():
        return Foreground.from_bytes(next(store.vectors([example_id], "foreground")))


def _reader(store: Store, kind: str) -> Reader:
    return lambda ids: store.vectors(ids.tolist(), kind)


def _template(store: Store, example_id: int) -> Template | None:
    with store.reading():
        if not store.labels_by_id([example_id]):
            return None
        file, foreground = store.image(example_id), read_foreground(store, example_id)
    edge = _TEMPLATE_EDGE / np.min(foreground.box[2:] - foreground.box[:2])
    return Template(foreground.crop(decode(file, int(edge))), foreground)
