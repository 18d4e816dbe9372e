"""Bring a file of format 1 to format 2, at its first write.

Each step is a transaction of its own and leaves a memory that answers, so a migration that is
killed goes on where it was at the next write.
"""

import logging
from zlib import crc32

from hmax.cortex.dictionary_file import read_dictionary
from hmax.cortex.parts.dictionary import SHIPPED
from hmax.memory.copies import impersonal
from hmax.memory.database import FORMAT, add_tables
from hmax.memory.eye import learns_parts
from hmax.memory.recall import Recall
from hmax.memory.room_discovery import regroup
from hmax.memory.rooms import Rooms
from hmax.memory.settings import Settings
from hmax.memory.shelf import Shelf
from hmax.memory.store import ScratchStore
from hmax.memory.upkeep import imprint_again

#: What format 1 derived from the images for its own ways of looking again and of locating.
_OLD_CACHES = "rehearsal", "likenesses"
_BATCH = 128


def migrate(recall: Recall, n_jobs: int | None) -> None:
    """Add the new tables, clear the copies of metadata, and give the examples their parts."""
    store = recall.store
    with store.writing() as connection:
        if store.format() < FORMAT:
            add_tables(connection, store.format())
            for name in _OLD_CACHES:
                connection.execute("DELETE FROM chunks WHERE shelf = ?", (name,))
                facts = f"{name} arrays", f"{name} covers"
                connection.execute("DELETE FROM facts WHERE name IN (?, ?)", facts)
            for (example,) in store.rows("SELECT example FROM images"):
                if (bare := impersonal(copy := store.image(example))) != copy:
                    connection.execute(
                        "REPLACE INTO images VALUES (?, ?, ?)", (example, crc32(bare), bare)
                    )
            if (settings := Settings.read(store)) and learns_parts(settings):
                Shelf(store, "parts").save(read_dictionary(SHIPPED))
                store.mark("model")
    if store.outdated() and recall.can_compute():
        logging.getLogger("hmax").warning("Finding the parts of the examples in '%s'.", store.path)
        while store.outdated():
            with store.writing():
                imprint_again(recall, dict.fromkeys(store.lacking_parts(_BATCH), Rooms()), n_jobs)
                store.mark("revision")
        regroup(recall, n_jobs)


def migrated_copy(recall: Recall) -> Recall:
    """The memory as its first write will leave it, in this process alone."""
    copy = Recall(ScratchStore(recall.store), recall.request)
    migrate(copy, None)
    return copy
