"""Find the rooms in which examples were taught, and imprint those examples without their room.

Examples with like signatures are linked. Within each connected set, the first by content that has
no room yet proposes one, from a sample of those that resemble it. So rooms depend on which
examples there are and not on their order, and a change touches only the sets that it is linked to.

The numbers were chosen with benchmarks/room.py --validate.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np

from hmax.base.parallel import ordered_map
from hmax.images import background
from hmax.images.decode import decode
from hmax.memory.maintenance.imprinting import imprint_again
from hmax.memory.parts.rooms import RESEMBLES, SHOWN, Rooms, from_png, to_png
from hmax.memory.session import Session
from hmax.memory.snapshot import Snapshot
from hmax.memory.storage import views as tables
from hmax.memory.storage.store import Store
from hmax.memory.storage.views import View

#: The cosine between signatures that links two examples. A user's background needs `RESEMBLES`.
LINKED = 0.5
#: A room is estimated from so many frames, of at most so many labels.
_FRAMES, _LABELS = 18, 6
#: The fewest frames from which a room is inferred: of several labels, and of one.
_FEWEST, _FEWEST_ALONE = 3, 4
_EDGE = 128


def regroup(session: Session, n_jobs: int | None, gone: Sequence[tuple[int, bytes]] = ()) -> None:
    """Bring the rooms up to date with new examples, and with each (aspect, signature) `gone`."""
    if not (gone or tables.ungrouped_aspects(session.store)):
        return
    with session.writing() as now:
        for aspect in sorted(
            tables.ungrouped_aspects(now.store).union(aspect for aspect, _ in gone)
        ):
            views = tables.views_of(now.store, aspect, background.SIGNATURE)
            for members in _connected(views, [old for shape, old in gone if shape == aspect]):
                _assign(now, members, n_jobs)
        tables.set_grouped(now.store)
        now.store.mark("revision")


def _units(signatures: Sequence[bytes]) -> np.ndarray:
    values = np.frombuffer(b"".join(signatures), np.int8).reshape(-1, background.SIGNATURE)
    return values.astype(np.float32)  # whose products are exact


def _connected(views: list[View], gone: list[bytes]) -> Iterator[list[View]]:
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


def _assign(now: Snapshot, members: list[View], n_jobs: int | None) -> None:
    """Give the members of one linked set their rooms."""
    store, ids = now.store, [view.id for view in members]
    known = tables.proposed_rooms(store, ids)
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
            tried.append((seed.id, room, data))
            if data:
                backgrounds[room], rows = from_png(data), np.flatnonzero(left)
                shown = _showing(
                    store, [members[row] for row in rows], room, backgrounds[room], n_jobs
                )
                rooms |= {members[row].id: room for row in rows[shown]}
                near[rows[shown]] = True
        left &= ~near
    tables.replace_rooms(store, ids, tried)
    given = {
        example: Rooms({room: backgrounds[room]}, sure=True) for example, room in rooms.items()
    }
    moved = [view.id for view in members if view.room != rooms.get(view.id)]
    imprint_again(now, {example: given.get(example, Rooms()) for example in moved}, n_jobs)


def _sample(views: list[View]) -> list[View]:
    """The user's backgrounds; or else the first frames of the first labels, if there are enough."""
    if views[0].given:
        return [view for view in views if view.given][:_FRAMES]
    labels = list(dict.fromkeys(view.label for view in views))[:_LABELS]
    each = _FRAMES // len(labels)
    sample = [one for label in labels for one in [v for v in views if v.label == label][:each]]
    return sample if len(sample) >= (_FEWEST if len(labels) > 1 else _FEWEST_ALONE) else []


def _number(sample: list[View]) -> int:
    """A name for what a sample holds, and for where its labels change."""
    labels = [view.label for view in sample]
    content = [(view.given, view.key, labels.index(view.label)) for view in sample]
    return int.from_bytes(hashlib.sha256(repr(content).encode()).digest()[:7])


def _estimate(store: Store, sample: list[View]) -> bytes:
    frames = [decode(store.image(view.id), _EDGE) for view in sample]
    if sample[0].given:
        return to_png(background.of_empty(frames))
    found = background.behind(frames, [view.label for view in sample], SHOWN)
    return b"" if found is None else to_png(found)


def _showing(
    store: Store, views: list[View], room: int, view: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Which of some examples show a room."""

    def shows(file: bytes | None) -> bool:
        return file is None or background.compare(decode(file), view).shown >= SHOWN

    files = (None if one.room == room else store.image(one.id) for one in views)
    return np.fromiter(ordered_map(shows, files, n_jobs), bool, len(views))
