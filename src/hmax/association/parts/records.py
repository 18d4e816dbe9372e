"""Parts as they are stored: 42 bytes each."""

from typing import NamedTuple

import numpy as np

from hmax.base.jit import subkernel
from hmax.base.simd.integers import CODE

#: A frame in 8 bytes: its place and the log of its width in `_STEPS`, its angle in 256ths of a
#: turn, and its weight in 255ths.
FRAME = np.dtype([("place", "<i2", 2), ("width", "<i2"), ("angle", "u1"), ("weight", "u1")])
RECORD = np.dtype([("code", "i1", CODE), ("frame", FRAME), ("cell", "<u2")])
_STEPS = 2**11


class Parts(NamedTuple):
    """Parts of one kind: frames (n, 5) of x, y, width, angle and weight, and their int8 codes."""

    frames: np.ndarray
    codes: np.ndarray


def to_records(parts: Parts, cells: np.ndarray) -> np.ndarray:
    """Parts and their cells as records."""
    records = np.zeros(len(cells), RECORD)
    records["code"], records["cell"], frames = parts.codes, cells, records["frame"]
    frames["place"] = np.rint(parts.frames[:, :2] * _STEPS)
    frames["width"] = np.rint(np.log(parts.frames[:, 2]) * _STEPS)
    frames["angle"] = np.rint(parts.frames[:, 3] * 128 / np.pi) % 256
    frames["weight"] = np.rint(parts.frames[:, 4] * 255)
    return records


@subkernel
def unpack_frame(word: int) -> tuple[float, float, float, float, float]:
    """x, y, log width, angle and weight, from a `FRAME` that was read as one int64."""
    x, y, log = (
        (word << 48 >> 48) / _STEPS,
        (word << 32 >> 48) / _STEPS,
        (word << 16 >> 48) / _STEPS,
    )
    return x, y, log, (word >> 48 & 255) * (np.pi / 128), (word >> 56 & 255) / 255
