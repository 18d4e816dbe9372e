"""Parts as they are stored: 42 bytes each."""

from typing import NamedTuple

import numpy as np

from hmax.association.hashing.intrinsics import CODE

#: A frame (x, y, width, angle, weight) in 8 bytes.
FRAME = np.dtype([("place", "<i2", 2), ("width", "<f2"), ("angle", "u1"), ("weight", "u1")])
RECORD = np.dtype([("code", "i1", CODE), ("frame", FRAME), ("cell", "<u2")])
_STEPS = 2**11  # in one unit of place


class Parts(NamedTuple):
    """Parts of one kind: frames (n, 5) of x, y, width, angle and weight, and their int8 codes."""

    frames: np.ndarray
    codes: np.ndarray


def to_records(parts: Parts, cells: np.ndarray) -> np.ndarray:
    """Parts and their cells as records."""
    records = np.zeros(len(cells), RECORD)
    records["code"], records["cell"], frames = parts.codes, cells, records["frame"]
    frames["place"], frames["width"] = np.rint(parts.frames[:, :2] * _STEPS), parts.frames[:, 2]
    frames["angle"] = np.rint(parts.frames[:, 3] * 128 / np.pi) % 256
    frames["weight"] = np.rint(parts.frames[:, 4] * 255)
    return records


def unpack_frames(packed: np.ndarray) -> np.ndarray:
    """The frames (n, 5) of some of type `FRAME`."""
    frames = np.empty((len(packed), 5), np.float32)
    frames[:, :2], frames[:, 2] = packed["place"] / _STEPS, packed["width"]
    frames[:, 3], frames[:, 4] = packed["angle"] * (np.pi / 128), packed["weight"] / 255
    return frames
