"""Rooms: the fixed backgrounds that a memory knows, and which of them an image shows.

The numbers were chosen with benchmarks/room.py --validate.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image

from hmax.images import background
from hmax.images.background import Comparison
from hmax.memory.storage.store import Store
from hmax.memory.storage.views import found_rooms, occupied_rooms

#: The cosine between signatures from which an image may show a room, and how many are tried.
RESEMBLES, _TRIED = 0.3, 2
#: An image shows a room if it has this share of its edges.
SHOWN = 0.55


@dataclass(frozen=True)
class Rooms:
    """Each room's background, by the number that names it.

    `occupied` are the rooms in which some object was taught that cannot be told from the room.
    With `sure`, every image is taken to show the one room.
    """

    backgrounds: Mapping[int, np.ndarray] = field(default_factory=dict)
    occupied: frozenset[int] = frozenset()
    sure: bool = False

    @classmethod
    def read(cls, store: Store) -> "Rooms":
        """The rooms in a file."""
        with store.reading(), store.trusting():
            backgrounds = {room: from_png(data) for room, data in found_rooms(store).items()}
            return cls(backgrounds, occupied_rooms(store) if backgrounds else frozenset())

    def find(
        self, pixels: np.ndarray, signature: np.ndarray | None
    ) -> tuple[int, Comparison] | tuple[None, None]:
        """The room that a decoded image shows, and how the two compare."""
        if self.sure:
            [(room, view)] = self.backgrounds.items()
            return room, background.compare(pixels, view)
        if signature is not None and self.backgrounds:
            rooms, aspects, signatures = self._index
            cosines = signatures @ signature / 127**2 * (np.abs(aspects - aspect_of(pixels)) <= 1)
            for place in np.argsort(-cosines)[:_TRIED]:
                if cosines[place] > RESEMBLES:
                    comparison = background.compare(pixels, self.backgrounds[rooms[place]])
                    if comparison.shown >= SHOWN:
                        return rooms[place], comparison
        return None, None

    @cached_property
    def _index(self) -> tuple[list[int], np.ndarray, np.ndarray]:
        rooms = sorted(self.backgrounds)
        views = [self.backgrounds[room][..., :3] for room in rooms]
        signatures = np.asarray([background.pattern(view) for view in views], np.float32)
        return rooms, np.array([aspect_of(view) for view in views]), signatures


def aspect_of(pixels: np.ndarray) -> int:
    """A number for an image's shape, in steps of 2%. A fixed camera keeps it."""
    return round(50 * np.log(pixels.shape[1] / pixels.shape[0]))


def to_png(view: np.ndarray) -> bytes:
    """A background as it is stored."""
    file = io.BytesIO()
    Image.fromarray(view).save(file, "PNG")
    return file.getvalue()


def from_png(data: bytes) -> np.ndarray:
    """Undo `to_png`."""
    return np.asarray(Image.open(io.BytesIO(data), formats=["PNG"]))
