"""The state of an index or a read-out, as named arrays."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from hmax.base.errors import HmaxError

#: Named arrays: the cues of some rows, or the state of an index.
Arrays: TypeAlias = Mapping[str, np.ndarray]


def nested(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Name a part's arrays so that they can join those of the whole."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Undo `nested`."""
    start = f"{prefix}/"
    return {key.removeprefix(start): arrays[key] for key in arrays if key.startswith(start)}


def check_state(sound: bool | np.bool_) -> None:
    """Refuse stored arrays that do not fit together, since kernels check no index."""
    if not sound:
        raise HmaxError("The stored search index is damaged: its arrays do not fit together.")
