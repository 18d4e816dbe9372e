"""What teaching keeps of an image beside its features: its foreground and its parts.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hmax.association.hashing.inverted_file import Quantizer
from hmax.association.parts.records import RECORD, Parts, to_records
from hmax.base.blas import blas_threads
from hmax.cortex.network import Dictionary
from hmax.cortex.parts import detect
from hmax.cortex.parts.dictionary import KINDS, encode
from hmax.cortex.parts.scales import SIDE, Scales
from hmax.images import background, foreground
from hmax.images.boxes import Region
from hmax.images.foreground import Foreground
from hmax.memory.parts.rooms import Rooms, aspect_of

#: The most keypoints and patches of an example, and those that a compact memory keeps.
MOST, MOST_WHEN_COMPACT = (400, 400), (224, 144)


class Imprint(NamedTuple):
    """`records` holds each kind of part, strongest first.

    An image taken in a known `room` may be `isolated`: then that is its object without the room.
    """

    foreground: Foreground
    records: tuple[bytes, ...]
    aspect: int
    signature: np.ndarray | None
    room: int | None
    isolated: np.ndarray | None

    def vectors(self, compact: bool) -> dict[str, bytes]:
        """The rows to store, by name."""
        parts = dict(zip(KINDS, self.records, strict=True))
        return {
            **(strongest(parts) if compact else parts),
            "foreground": self.foreground.to_bytes(),
        }


def strongest(parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The records of each kind that a compact memory keeps."""
    limits = zip(KINDS, MOST_WHEN_COMPACT, strict=True)
    return {kind: parts[kind][: most * RECORD.itemsize] for kind, most in limits}


def quantizer_of(dictionary: Dictionary, kind: str) -> Quantizer:
    """What hashes the parts of one kind."""
    return Quantizer(dictionary[f"{kind} centres"], dictionary[f"{kind} offsets"])


def imprint(region: Region, dictionary: Dictionary, rooms: Rooms, shows_object: bool) -> Imprint:
    """Find the object in the copy of an example, and its parts.

    A user's box tells where it is; or else a room that the image shows; or else an even ground.
    """
    pixels, box = region
    sign = background.signature if shows_object else background.pattern_of
    signature = sign(pixels) if box is None else None
    room, comparison = rooms.find(pixels, signature)
    isolated = None
    with blas_threads(1):
        if box is not None:
            found = foreground.in_box(pixels, box / np.tile(pixels.shape[1::-1], 2))
        elif not shows_object:
            found = foreground.WHOLE
        elif comparison and comparison.foreground:
            found = comparison.foreground
            isolated = found.isolate(pixels)
        else:
            found = foreground.on_even_ground(pixels)
        scales = Scales.of(found.crop(pixels) if isolated is None else isolated)
        records = _records(scales, found, dictionary) if scales.usable else (b"", b"")
    return Imprint(found, records, aspect_of(pixels), signature, room, isolated)


def _records(scales: Scales, found: Foreground, dictionary: Dictionary) -> tuple[bytes, ...]:
    """Patches are 10% to 57% as wide as the object, which is less than the image if not found."""
    finest = 2 - (found.mask is None) + round(2 * np.log2(scales.side / SIDE))
    levels = range(max(finest, 0), max(finest + 6, 1))
    described = (
        detect.keypoints(scales, MOST[0]),
        detect.patches(scales, MOST[1], levels, lambda places: found.weights(places / scales.size)),
    )
    records = []
    for kind, one in zip(KINDS, described, strict=True):
        parts = Parts(one.frames, encode(kind, one, dictionary))
        records.append(
            to_records(parts, quantizer_of(dictionary, kind).cells(parts.codes)).tobytes()
        )
    return tuple(records)
