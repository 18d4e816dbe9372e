"""The arrays in a memory file: each example's vectors, and named arrays on shelves."""

import math
from collections.abc import Iterator, Mapping
from zlib import crc32

import numpy as np

from hmax.association.packed import pack
from hmax.memory.storage.database import Damaged
from hmax.memory.storage.store import Store

_CHUNK = 2**20
_OF_ARRAY = "FROM chunks WHERE shelf = ? AND name = ?"


def write_vectors(store: Store, example_id: int, vectors: Mapping[str, np.ndarray]) -> None:
    """Store an example's vectors, packed."""
    packed = {name: pack(vector).astype("<i2").tobytes() for name, vector in vectors.items()}
    store.set_vectors(example_id, packed)


def read_vectors(store: Store, name: str, ids: np.ndarray) -> np.ndarray:
    """One packed vector of each of some examples."""
    packed = np.empty((0, 1), np.int16)
    with store.reading(), store.trusting():
        for row, data in enumerate(store.vectors(ids.tolist(), name)):
            vector = np.frombuffer(data, "<i2")
            if not row:
                packed = np.empty((len(ids), len(vector)), np.int16)
            packed[row] = vector
    return packed


class ArrayStore(Mapping[str, np.ndarray]):
    """The arrays on one shelf, in chunks, so that saving writes only what changed.

    Each look-up reads the file.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name

    def __iter__(self) -> Iterator[str]:
        return iter(self._layouts())

    def __len__(self) -> int:
        return len(self._layouts())

    def __contains__(self, name: object) -> bool:
        return name in self._layouts()

    def __getitem__(self, name: str) -> np.ndarray:
        with self._store.reading() as connection:
            array = self._allocate(name)
            flat, filled = array.reshape(-1).view(np.uint8), 0
            sql = f"SELECT crc, data {_OF_ARRAY} ORDER BY number"
            for row in connection.execute(sql, (self._name, name)):
                data = self._store.checked([row])
                flat[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
                filled += len(data)
        return array

    def save(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Make these the only arrays on the shelf."""
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        with self._store.writing() as connection:
            found = self._store.rows(
                "SELECT name, number, crc, length(data) FROM chunks WHERE shelf = ?", self._name
            )
            stale = {(name, number): (crc, size) for name, number, crc, size in found}
            for name, array in arrays.items():
                flat = array.reshape(-1).view(np.uint8)
                for number, start in enumerate(range(0, len(flat), _CHUNK)):
                    data = flat[start : start + _CHUNK].data
                    crc = crc32(data)
                    if stale.pop((name, number), None) != (crc, len(data)):
                        row = self._name, name, number, crc, data
                        connection.execute("REPLACE INTO chunks VALUES (?, ?, ?, ?, ?)", row)
            connection.executemany(
                f"DELETE {_OF_ARRAY} AND number = ?", [(self._name, *chunk) for chunk in stale]
            )
            layouts = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
            self._store.set_fact(f"{self._name} arrays", layouts)

    def _layouts(self) -> dict[str, list]:
        layouts = self._store.fact(f"{self._name} arrays") or {}
        if not isinstance(layouts, dict):
            raise Damaged(self._store.path, f"its {self._name} cannot be read")
        return layouts

    def _allocate(self, name: str) -> np.ndarray:
        """Room for an array, once the file is seen to hold as many bytes as it declares."""
        layout = self._layouts()[name]
        held = self._store.rows(f"SELECT total(length(data)) {_OF_ARRAY}", self._name, name)[0][0]
        try:
            dtype, shape = np.dtype(layout[0]), layout[1]
            if dtype.kind in "biufU" and math.prod(map(int, shape)) * dtype.itemsize == held:
                return np.empty(shape, dtype)
        except (TypeError, ValueError, LookupError, OverflowError):
            pass
        raise Damaged(self._store.path, f"the array {name!r} is not the size it declares")
