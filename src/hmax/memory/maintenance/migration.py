"""Bring a file of format 1 to format 2, at its first write.

Each step is a transaction of its own and leaves a memory that answers, so a migration that is
killed goes on where it was at the next write.
"""

import logging

from hmax.cortex.dictionary_file import read_dictionary
from hmax.cortex.parts.dictionary import SHIPPED
from hmax.memory.extractor import learns_parts
from hmax.memory.maintenance.imprinting import imprint_again
from hmax.memory.maintenance.rooms import regroup
from hmax.memory.parts.rooms import Rooms
from hmax.memory.session import Session
from hmax.memory.settings import Settings
from hmax.memory.snapshot import Snapshot
from hmax.memory.storage.arrays import ArrayStore
from hmax.memory.storage.database import FORMAT
from hmax.memory.storage.migrations import from_format_1
from hmax.memory.storage.store import ScratchStore

_BATCH = 128


def migrate(session: Session, n_jobs: int | None) -> None:
    """Bring the tables up to date, and give the examples their parts. Do nothing if they are."""
    if not (store := session.store).outdated():
        return
    with session.writing():
        if store.format() < FORMAT:
            from_format_1(store)
            if (settings := Settings.read(store)) and learns_parts(settings):
                ArrayStore(store, "parts").save(read_dictionary(SHIPPED))
                store.mark("model")
    if store.outdated() and session.can_compute():
        logging.getLogger("hmax").warning("Finding the parts of the examples in '%s'.", store.path)
        while store.outdated():
            with session.writing() as now:
                imprint_again(now, dict.fromkeys(store.lacking_parts(_BATCH), Rooms()), n_jobs)
                store.mark("revision")
        regroup(session, n_jobs)


def migrated_copy(now: Snapshot) -> Session:
    """The memory as its first write will leave it, in this process alone."""
    migrate(copy := Session(ScratchStore(now.store), now.request), None)
    return copy
