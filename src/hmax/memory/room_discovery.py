"""Find the rooms in which examples were taught, and imprint those examples without their room.

Examples with like signatures are linked. Within each connected set, the first by content that has
no room yet proposes one, from a sample of those that resemble it. So rooms depend on which
examples there are and not on their order, and a change touches only the sets that it is linked to.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from hmax.base.parallel import ordered_map
from hmax.images import background
from hmax.images.decode import decode
from hmax.images.labels import NO_OBJECT
from hmax.memory.recall import Recall
from hmax.memory.rooms import RESEMBLES, SHOWN, Rooms, from_png, to_png
from hmax.memory.store import Store
from hmax.memory.upkeep import imprint_again

#: The cosine between signatures that links two examples. A user's background needs `RESEMBLES`.
LINKED = 0.5
#: A room is estimated from so many frames, of at most so many labels.
_FRAMES, _LABELS = 18, 6
#: The fewest frames from which a room is inferred: of several labels, and of one.
_FEWEST, _FEWEST_ALONE = 3, 4
_EDGE = 128


class _View(NamedTuple):
    given: bool  # as a background
    key: int
    id: int
    label: int
    room: int | None
    grouped: bool
    signature: bytes


def regroup(recall: Recall, n_jobs: int | None, gone: Sequence[tuple[int, bytes]] = ()) -> None:
    """Bring the rooms up to date with new examples, and with each (aspect, signature) `gone`."""
    store = recall.store
    waiting = "SELECT DISTINCT aspect FROM views WHERE NOT grouped"
    if not (gone or store.rows(waiting)):
        return
    with store.writing() as connection:
        for aspect in sorted({aspect for aspect, *_ in (*gone, *store.rows(waiting))}):
            views = _views(store, aspect)
            for members in _connected(views, [old for shape, old in gone if shape == aspect]):
                _settle(recall, members, n_jobs)
        connection.execute("UPDATE views SET grouped = 1 WHERE NOT grouped")
        store.mark("revision")


def _views(store: Store, aspect: int) -> list[_View]:
    """Users' backgrounds first, and then by content."""
    rows = store.rows(
        "SELECT l.name = ? AS given, key, e.id, label, room, grouped, signature FROM views"
        " JOIN examples e ON e.id = example JOIN labels l ON l.id = label"
        " WHERE aspect = ? AND length(signature) = ? ORDER BY given DESC, key, l.name",
        NO_OBJECT,
        aspect,
        background.SIGNATURE,
    )
    return list(map(_View._make, rows))


def _units(signatures: Sequence[bytes]) -> np.ndarray:
    values = np.frombuffer(b"".join(signatures), np.int8).reshape(-1, background.SIGNATURE)
    return values.astype(np.float32)  # whose products are exact


def _connected(views: list[_View], gone: list[bytes]) -> Iterator[list[_View]]:
    """The linked sets that hold a new example, or held one that is gone."""
    units = _units([view.signature for view in views])
    bars = 127**2 * np.asarray([RESEMBLES if view.given else LINKED for view in views], np.float32)

    def linked(rows: np.ndarray) -> np.ndarray:
        return units[rows] @ units.T > np.minimum(bars[rows, None], bars)

    changed = np.array([not view.grouped for view in views], bool)
    for signature in gone:
        changed |= units @ _units([signature])[0] > RESEMBLES * 127**2
    starts, left = np.flatnonzero(changed), np.ones(len(views), bool)
    for run in np.array_split(starts, len(starts) // 256 + 1):
        for start, links in zip(run, linked(run), strict=True):
            if not left[start]:
                continue
            members, frontier = np.zeros(len(views), bool), np.flatnonzero(links)
            members[start] = True
            while len(frontier := frontier[~members[frontier]]):
                members[frontier] = True
                parts = np.array_split(frontier, len(frontier) // 256 + 1)
                frontier = np.flatnonzero(np.any([linked(part).any(axis=0) for part in parts], 0))
            left &= ~members
            yield [views[row] for row in np.flatnonzero(members)]


def _settle(recall: Recall, members: list[_View], n_jobs: int | None) -> None:
    """Give the members of one linked set their rooms."""
    store, ids = recall.store, [(view.id,) for view in members]
    sql = "SELECT room, crc, data FROM rooms WHERE example = ?"
    known = {room: store.checked([row]) for one in ids for room, *row in store.rows(sql, *one)}
    units, left = _units([view.signature for view in members]), np.ones(len(members), bool)
    tried, rooms, backgrounds = [], dict[int, int](), {}
    for first, seed in enumerate(members):
        if not left[first]:
            continue
        near = left & (units @ units[first] > LINKED * 127**2)
        near[first] = True
        if sample := _sample([members[row] for row in np.flatnonzero(near)]):
            room = _number(sample)
            data = known[room] if room in known else _estimate(store, sample)
            tried.append((seed.id, room, crc32(data), data))
            if data:
                backgrounds[room], rows = from_png(data), np.flatnonzero(left)
                shown = _showing(
                    store, [members[row] for row in rows], room, backgrounds[room], n_jobs
                )
                rooms |= {members[row].id: room for row in rows[shown]}
                near[rows[shown]] = True
        left &= ~near
    with store.writing() as connection:
        connection.executemany("DELETE FROM rooms WHERE example = ?", ids)
        connection.executemany("INSERT INTO rooms VALUES (?, ?, ?, ?)", tried)
    given = {
        example: Rooms({room: backgrounds[room]}, sure=True) for example, room in rooms.items()
    }
    moved = [view.id for view in members if view.room != rooms.get(view.id)]
    imprint_again(recall, {example: given.get(example, Rooms()) for example in moved}, n_jobs)


def _sample(views: list[_View]) -> list[_View]:
    """The user's backgrounds; or else the first frames of the first labels, if there are enough."""
    if views[0].given:
        return [view for view in views if view.given][:_FRAMES]
    labels = list(dict.fromkeys(view.label for view in views))[:_LABELS]
    each = _FRAMES // len(labels)
    sample = [one for label in labels for one in [v for v in views if v.label == label][:each]]
    return sample if len(sample) >= (_FEWEST if len(labels) > 1 else _FEWEST_ALONE) else []


def _number(sample: list[_View]) -> int:
    """A name for what a sample holds, and for where its labels change."""
    labels = [view.label for view in sample]
    content = [(view.given, view.key, labels.index(view.label)) for view in sample]
    return int.from_bytes(hashlib.sha256(repr(content).encode()).digest()[:7])


def _estimate(store: Store, sample: list[_View]) -> bytes:
    frames = [decode(store.image(view.id), _EDGE) for view in sample]
    if sample[0].given:
        return to_png(background.of_empty(frames))
    found = background.behind(frames, [view.label for view in sample], SHOWN)
    return b"" if found is None else to_png(found)


def _showing(
    store: Store, views: list[_View], room: int, view: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Which of some examples show a room."""

    def shows(file: bytes | None) -> bool:
        return file is None or background.compare(decode(file), view).shown >= SHOWN

    files = (None if one.room == room else store.image(one.id) for one in views)
    return np.fromiter(ordered_map(shows, files, n_jobs), bool, len(views))
