"""The parts of a memory's examples, ready to be searched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from hmax.association.examples import Examples
from hmax.association.parts.index import PartIndex
from hmax.association.parts.matching import Matches, match
from hmax.association.parts.records import Parts
from hmax.cortex.network import Dictionary
from hmax.cortex.parts.detect import Described
from hmax.cortex.parts.dictionary import KINDS, encode
from hmax.cortex.parts.template import Template
from hmax.images.decode import decode
from hmax.images.foreground import Foreground
from hmax.images.labels import NO_OBJECT
from hmax.memory.imprint import quantizer_of
from hmax.memory.rooms import Rooms
from hmax.memory.store import Store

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
    def read(
        cls, store: Store, dictionary: Dictionary, examples: Examples, before: list["TaughtParts"]
    ) -> "TaughtParts":
        """The parts in a file. An earlier state of the same vectors may be handed over in a list,
        which is emptied, so that its memory is free if the indexes must be made again."""
        readers = [partial(_records, store, kind) for kind in KINDS]
        template = (
            before[0].template if before else lru_cache(_TEMPLATES)(partial(_template, store))
        )
        with store.trusting():
            olds = zip(before.pop().indexes if before else (), readers, strict=False)
            indexes = [index for old, read in olds if (index := old.extended(examples, read))]
            del olds
            indexes = indexes or [
                PartIndex.of(quantizer_of(dictionary, kind), examples, read)
                for kind, read in zip(KINDS, readers, strict=True)
            ]
        rooms, background = Rooms.read(store), store.label_id(NO_OBJECT)
        return cls(dictionary, examples, tuple(indexes), rooms, background, template)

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


def _records(store: Store, kind: str, ids: np.ndarray) -> Iterator[bytes]:
    return store.vectors(ids.tolist(), kind)


def _template(store: Store, example_id: int) -> Template | None:
    with store.reading():
        if not store.rows(
            "SELECT 1 FROM vectors WHERE example = ? AND name = 'foreground'", example_id
        ):
            return None
        file, foreground = store.image(example_id), read_foreground(store, example_id)
    edge = _TEMPLATE_EDGE / np.min(foreground.box[2:] - foreground.box[:2])
    return Template(foreground.crop(decode(file, int(edge))), foreground)
