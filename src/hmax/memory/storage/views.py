"""The tables `views` and `rooms`: what tells each example's room, and the rooms themselves.

Call these inside a transaction.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

from hmax.images.labels import NO_OBJECT
from hmax.memory.storage.store import Store

_LABELLED = "views JOIN examples e ON e.id = example JOIN labels l ON l.id = e.label"


class View(NamedTuple):
    """An example that may show a room. It was `given` if the user taught it as a background."""

    given: bool
    key: int
    id: int
    label: int
    room: int | None
    grouped: bool
    signature: bytes


def set_view(
    store: Store,
    example_id: int,
    aspect: int,
    signature: bytes | None,
    room: int | None,
    isolated: bool,
) -> None:
    """Record an example's view. One with a signature has yet to be grouped."""
    row = example_id, aspect, signature, room, isolated, not signature
    store.rows("REPLACE INTO views VALUES (?, ?, ?, ?, ?, ?)", *row)


def signatures(store: Store, example_ids: Iterable[int]) -> list[tuple[int, bytes]]:
    """The aspects and signatures of those of some examples that may show a room."""
    sql = "SELECT aspect, signature FROM views WHERE example = ? AND signature NOT NULL"
    return [row for one in example_ids for row in store.rows(sql, int(one))]


def is_isolated(store: Store, example_id: int) -> bool:
    """Whether an example's object was cut out of its room."""
    return bool(store.rows("SELECT 1 FROM views WHERE example = ? AND isolated", example_id))


def ungrouped_aspects(store: Store) -> set[int]:
    """The aspects of the views that have yet to be grouped."""
    return {one for (one,) in store.rows("SELECT DISTINCT aspect FROM views WHERE NOT grouped")}


def set_grouped(store: Store) -> None:
    """Record that every view has been grouped."""
    store.rows("UPDATE views SET grouped = 1 WHERE NOT grouped")


def views_of(store: Store, aspect: int, signature_size: int) -> list[View]:
    """The views of one aspect: users' backgrounds first, and then by content."""
    sql = (
        f"SELECT l.name = ? AS given, key, e.id, label, room, grouped, signature FROM {_LABELLED}"
        " WHERE aspect = ? AND length(signature) = ? ORDER BY given DESC, key, l.name"
    )
    return list(map(View._make, store.rows(sql, NO_OBJECT, aspect, signature_size)))


def found_rooms(store: Store) -> dict[int, bytes]:
    """The PNG file of each room."""
    rows = store.rows("SELECT room, crc, data FROM rooms WHERE length(data)")
    return {room: store.checked([row]) for room, *row in rows}


def occupied_rooms(store: Store) -> frozenset[int]:
    """The rooms in which an object was taught that could not be cut out."""
    sql = f"SELECT DISTINCT room FROM {_LABELLED} WHERE NOT isolated AND l.name != ?"
    return frozenset(room for (room,) in store.rows(sql, NO_OBJECT))


def proposed_rooms(store: Store, example_ids: Iterable[int]) -> dict[int, bytes]:
    """The rooms that some examples have proposed. One that was not found has no bytes."""
    sql = "SELECT room, crc, data FROM rooms WHERE example = ?"
    return {
        room: store.checked([row]) for one in example_ids for room, *row in store.rows(sql, one)
    }


def replace_rooms(
    store: Store, example_ids: Iterable[int], rooms: Sequence[tuple[int, int, bytes]]
) -> None:
    """Give some examples these proposals alone, each as (example, room, file)."""
    for example in example_ids:
        store.rows("DELETE FROM rooms WHERE example = ?", example)
    for example, room, data in rooms:
        store.rows("INSERT INTO rooms VALUES (?, ?, ?, ?)", example, room, crc32(data), data)
