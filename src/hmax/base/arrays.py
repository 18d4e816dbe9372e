"""Matrices that grow at the end."""

import numpy as np


def appended(matrix: np.ndarray, rows: int) -> np.ndarray:
    """`matrix` and then some uninitialised rows. The result takes the place of `matrix`.

    Spare room is kept behind the result, so that growing row by row copies little.
    """
    count, room = len(matrix) + rows, matrix.base
    if not (isinstance(room, _Room) and len(room) >= count):
        room = _Room((count + count // 8 + 8, matrix.shape[1]), matrix.dtype)
        room[: len(matrix)] = matrix
    return np.ndarray((count, matrix.shape[1]), matrix.dtype, room)


class _Room(np.ndarray):
    """Memory that `appended` owns."""
