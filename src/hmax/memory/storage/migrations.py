"""Bring the tables of an earlier format to the present one."""

from zlib import crc32

from hmax.memory.storage.database import add_tables
from hmax.memory.storage.images import impersonal
from hmax.memory.storage.store import Store

#: What format 1 derived from the images for its own ways of looking again and of locating.
_OLD_CACHES = "rehearsal", "likenesses"


def from_format_1(store: Store) -> None:
    """Add the new tables, erase the old caches, and clear the copies of metadata."""
    with store.writing() as connection:
        run = connection.execute
        add_tables(connection, store.format())
        for name in _OLD_CACHES:
            run("DELETE FROM chunks WHERE shelf = ?", (name,))
            run("DELETE FROM facts WHERE name IN (?, ?)", (f"{name} arrays", f"{name} covers"))
        for (example,) in store.rows("SELECT example FROM images"):
            if (bare := impersonal(copy := store.image(example))) != copy:
                run("REPLACE INTO images VALUES (?, ?, ?)", (example, crc32(bare), bare))
