"""The taught examples, as a read-out sees them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from hmax.association.packed import pack, unpack
from hmax.base.arrays import appended


@dataclass(frozen=True, eq=False)
class Examples:
    """One row per example, in the order taught.

    `ids` ascend and are never used again; an id's vectors never change, and its label only after
    `Readout.forget_labels`. `labels` are integers,
    `keys` are hashes of content, and `read(name, ids)` fetches packed vectors.
    """

    ids: np.ndarray
    labels: np.ndarray
    keys: np.ndarray
    read: Callable[[str, np.ndarray], np.ndarray]

    @classmethod
    def of(cls, vectors: Mapping[str, np.ndarray], labels: np.ndarray) -> "Examples":
        """Examples held in arrays: (N, size) for "features" and each cue, and N integers."""
        packed = {name: pack(values) for name, values in vectors.items()}
        keys = np.array([crc32(row) for row in packed["features"]], np.int64)
        ids = np.arange(len(labels))
        return cls(ids, np.asarray(labels, np.int64), keys, lambda name, ids: packed[name][ids])

    def __len__(self) -> int:
        return len(self.ids)

    def subset(self, rows: np.ndarray | slice) -> "Examples":
        """Some of the examples; `rows` must ascend."""
        return replace(self, ids=self.ids[rows], labels=self.labels[rows], keys=self.keys[rows])

    def follows(self, before: "Examples", relabelled: bool = False) -> bool:
        """Whether these came from those `before` by adding and removing, as those of a backup
        that took a file's place need not. Unless `relabelled`, the labels must agree too."""
        kept, old = np.isin(before.ids, self.ids), self.ids <= before.ids.max(initial=-1)
        fields = ("ids", "keys") if relabelled else ("ids", "keys", "labels")
        return all(np.array_equal(getattr(self, x)[old], getattr(before, x)[kept]) for x in fields)

    def changed_from(self, before: "Examples") -> np.ndarray:
        """The labels that have gained or lost an example since `before`."""
        gained, lost = ~np.isin(self.ids, before.ids), ~np.isin(before.ids, self.ids)
        return np.union1d(self.labels[gained], before.labels[lost])

    def packed(self, rows: np.ndarray | slice, name: str = "features") -> np.ndarray:
        """The vectors of some rows as they are stored; see `hmax.association.packed`."""
        return self.read(name, self.ids[rows])

    def held(self, first: np.ndarray) -> np.ndarray:
        """The packed features of every row, given those of the `first` rows, which it replaces."""
        every = appended(first, len(self) - len(first))
        for start in range(len(first), len(self), 64):
            every[start : start + 64] = self.packed(slice(start, start + 64))
        return every

    def vectors(self, rows: np.ndarray | slice, name: str = "features") -> np.ndarray:
        """The float32 vectors of some rows. Each call reads them anew."""
        return unpack(self.packed(rows, name))

    def batches(self, name: str = "features", size: int = 512) -> Iterator[np.ndarray]:
        """All float32 vectors, `size` rows at a time."""
        for start in range(0, len(self), size):
            yield self.vectors(slice(start, start + size), name)

    @cached_property
    def _groups(self) -> tuple[np.ndarray, ...]:
        classes, columns, counts = np.unique(self.labels, return_inverse=True, return_counts=True)
        return classes, columns, counts, np.argsort(columns, kind="stable"), np.cumsum(counts)

    @property
    def classes(self) -> np.ndarray:
        """The distinct labels, ascending. A label's place here is its column."""
        return self._groups[0]

    @property
    def columns(self) -> np.ndarray:
        """The column of each row."""
        return self._groups[1]

    @property
    def counts(self) -> np.ndarray:
        """The number of examples in each column."""
        return self._groups[2]

    def members(self, column: int) -> np.ndarray:
        """The rows of one column, ascending."""
        _, _, counts, order, ends = self._groups
        return order[ends[column] - counts[column] : ends[column]]

    def some_members(self, column: int, most: int) -> np.ndarray:
        """Up to `most` rows of one column, chosen and ordered by content."""
        rows = self.members(column)
        return rows[np.argsort(self.keys[rows], kind="stable")[:most]]

    @cached_property
    def shuffled_columns(self) -> np.ndarray:
        """Every column, in an order that depends on content but not on order or names."""
        _, _, counts, order, ends = self._groups
        return np.argsort(np.minimum.reduceat(self.keys[order], ends - counts), kind="stable")

    def sample(self, size: int, per_label: int) -> np.ndarray:
        """Up to `size` rows, label by label, that depend on content but not on order or names.

        A label gives `per_label` examples at most, or more if labels are too few to fill it.
        """
        by_key = np.lexsort((self.keys, self.columns))
        starts = np.cumsum(self.counts) - self.counts
        rank = np.arange(len(self)) - np.repeat(starts, self.counts)
        label_keys = np.repeat(self.keys[by_key[starts]], self.counts)
        kept = rank < max(per_label, size // len(self.classes))
        return by_key[kept][np.argsort(label_keys[kept], kind="stable")][:size]
