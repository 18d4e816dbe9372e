"""The SQLite file: its tables, its transactions, and what its failures mean.

The file uses a rollback journal, so it is whole after every commit, can be copied while open,
and can be read from a read-only folder. Readers wait while a writer commits.
"""

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path

from hmax.base.errors import HmaxError
from hmax.memory.results import Busy

APPLICATION_ID = 0x484D4158  # "HMAX"
FORMAT = 2
_FIRST_TABLES = {
    "facts": "(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "labels": "(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE)",
    "examples": "(id INTEGER PRIMARY KEY AUTOINCREMENT, label INTEGER NOT NULL,"
    " key INTEGER NOT NULL, name TEXT NOT NULL)",
    "fingerprints": "(example INTEGER, digest BLOB, PRIMARY KEY (example, digest)) WITHOUT ROWID",
    "images": "(example INTEGER PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL)",
    "vectors": "(example INTEGER NOT NULL, name TEXT NOT NULL, crc INTEGER NOT NULL,"
    " data BLOB NOT NULL, UNIQUE (example, name))",
    "chunks": "(shelf TEXT NOT NULL, name TEXT NOT NULL, number INTEGER NOT NULL,"
    " crc INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (shelf, name, number))",
}
_SECOND_TABLES = {
    "boxes": "(example INTEGER PRIMARY KEY, left INTEGER NOT NULL, top INTEGER NOT NULL,"
    " right INTEGER NOT NULL, bottom INTEGER NOT NULL)",
    "views": "(example INTEGER PRIMARY KEY, aspect INTEGER NOT NULL, signature BLOB,"
    " room INTEGER, isolated INTEGER NOT NULL, grouped INTEGER NOT NULL)",
    "rooms": "(example INTEGER PRIMARY KEY, room INTEGER NOT NULL, crc INTEGER NOT NULL,"
    " data BLOB NOT NULL)",
}
TABLES = _FIRST_TABLES | _SECOND_TABLES
#: What each format adds to the one before.
_SCHEMAS = (
    (
        *(f"CREATE TABLE {name} {columns}" for name, columns in _FIRST_TABLES.items()),
        "CREATE INDEX examples_by_label ON examples (label)",
        "CREATE INDEX fingerprints_by_digest ON fingerprints (digest)",
    ),
    (
        *(f"CREATE TABLE {name} {columns}" for name, columns in _SECOND_TABLES.items()),
        "CREATE INDEX views_ungrouped ON views (example) WHERE NOT grouped",
    ),
)
_PRAGMAS: tuple[str, ...] = ("trusted_schema = OFF", "secure_delete = ON")
_WAIT = 0.2  # seconds inside SQLite before Python has a chance to see Ctrl-C
#: The seconds after which a wait for another process is explained, and is given up.
_QUIET, PATIENCE = 1.5, 30.0


class Damaged(HmaxError):
    """The file is a memory, but some of it is not as it was written."""

    def __init__(self, path: Path, sign: str) -> None:
        super().__init__(f"The memory {str(path)!r} is damaged ({sign}); restore it from a backup.")
        self._arguments = path, sign

    def __reduce__(self) -> tuple[object, ...]:
        return Damaged, self._arguments


class Database:
    """One connection that threads take in turns. Until the file exists it reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = path.absolute()
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._identity: tuple[int, ...] | None = None
        self._closed = False
        #: Whether the last transaction found a memory on disk.
        self.exists = False
        with _registry_lock:
            _registry.add(self)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that sees one committed state throughout."""
        return self._transaction(writes=False)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that happens whole or not at all. It creates the file if need be."""
        return self._transaction(writes=True)

    def close(self) -> None:
        """Release the file."""
        with self._lock:
            self._closed = True
            self._disconnect()

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._connection is not None and self._connection.in_transaction:
                yield self._connection
                return
            try:
                connection = self._begin(writes)
                yield connection
                connection.commit()
                self._identity = self._identify() if writes else self._identity
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from error
            finally:
                if self._connection is not None:
                    self._connection.rollback()
                    if not self.exists:
                        self._disconnect()

    def _begin(self, writes: bool) -> sqlite3.Connection:
        if self._closed:
            raise HmaxError(f"The memory {str(self.path)!r} is closed; open it again.")
        identity = self._identify()
        # SQLite trusts the pages that it holds while the file's change counter is the same, as it
        # may be in a backup that was copied over the file. So any change by others reopens it.
        if identity not in (None, self._identity):
            self._disconnect()
        fresh = self._connection is None
        if self._connection is None:
            self.exists = False
            if identity is None and not writes:
                return self._stand_in()
            self._connection = self._connect(writes)
            self._identity = self._identify()
        connection = self._connection
        pragmas = _PRAGMAS if fresh else ()
        if fresh and writes and not self.location.stat().st_size:
            pragmas += ("auto_vacuum = FULL",)  # the file shrinks when something is forgotten
        self._wait_until(lambda: _try_to_begin(connection, writes, pragmas))
        if fresh and _is_blank(connection):
            if not writes:
                return self._stand_in()
            _create(connection)
        elif fresh:
            self._check_format(connection)
            self.exists = True
        return connection

    def _wait_until(self, begun: Callable[[], bool]) -> None:
        """Wait for other processes for as long as the file keeps changing, and `PATIENCE` more."""
        if begun():
            return
        name, journal = repr(str(self.path)), Path(f"{self.location}-journal")
        start, changed, seen, told = time.monotonic(), 0.0, None, False
        while not begun():
            now, state = time.monotonic(), (_state_of(self.location), _state_of(journal))
            changed, seen = (changed if state == seen else now), state
            if now > changed + PATIENCE:
                raise Busy(
                    f"Another program has held the memory {name} for {PATIENCE:g} seconds; "
                    "close it or let it finish, and run this again."
                )
            if now > start + _QUIET and not told:
                told = True
                logging.getLogger("hmax").warning(
                    "Waiting for another program that is reading or changing %s.", name
                )

    def _identify(self) -> tuple[int, ...] | None:
        try:
            return _state_of(self.location)
        except OSError as error:
            raise HmaxError(f"Cannot open {str(self.path)!r}: {error.strerror}.") from error

    def _connect(self, writes: bool) -> sqlite3.Connection:
        if self.location.exists() and not self.location.is_file():
            raise HmaxError(f"{str(self.path)!r} is not a file; name a memory such as things.hmax.")
        if self.location.exists() and self.location.stat().st_size == 1:
            raise self._foreign()  # SQLite would take it for empty, and overwrite it
        uri = f"{without_host(self.location.as_uri())}?mode={'rwc' if writes else 'rw'}"
        return sqlite3.connect(
            uri, timeout=_WAIT, uri=True, isolation_level=None, check_same_thread=False
        )

    def _stand_in(self) -> sqlite3.Connection:
        self._disconnect()
        self._connection = sqlite3.connect(":memory:", isolation_level=None)
        self._connection.execute("BEGIN")
        _create(self._connection)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _check_format(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise self._foreign()
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise HmaxError(
                f"The memory {str(self.path)!r} has format {version}, newer than this hmax "
                f"reads ({FORMAT}); upgrade hmax."
            )
        found = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}
        if not found.issuperset(chain(*_SCHEMAS[: max(version, 1)])):
            raise Damaged(self.path, "a table is missing or altered")

    def _foreign(self) -> HmaxError:
        return HmaxError(f"{str(self.path)!r} is not an hmax memory; name a memory or a new file.")

    def _explained(self, error: sqlite3.DatabaseError) -> HmaxError:
        name = repr(str(self.path))
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return HmaxError(
                    f"Cannot use the memory {name} ({error}); what it held before is safe, "
                    "so free some disk space and run this again."
                )
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return HmaxError(
                    f"Cannot use the memory {name} ({error}); check that its folder exists "
                    "and that you may write there."
                )
        return Damaged(self.path, str(error))


def without_host(uri: str) -> str:
    """A file's URI as SQLite takes it: the server of a Windows share goes into the path."""
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _state_of(path: Path) -> tuple[int, ...] | None:
    """What tells one state of a file from another, or None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _try_to_begin(connection: sqlite3.Connection, writes: bool, pragmas: tuple[str, ...]) -> bool:
    """Take every lock that the transaction will need, unless another process is in the way."""
    try:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("BEGIN EXCLUSIVE" if writes else "BEGIN")
        connection.execute("PRAGMA schema_version").fetchone()
    except sqlite3.OperationalError as error:
        connection.rollback()
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _is_blank(connection: sqlite3.Connection) -> bool:
    """Whether the file is new, or its creation was interrupted."""
    marked = connection.execute("PRAGMA application_id").fetchone()[0]
    return not marked and not connection.execute("SELECT 1 FROM sqlite_master").fetchall()


def _create(connection: sqlite3.Connection) -> None:
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    add_tables(connection, 0)


def add_tables(connection: sqlite3.Connection, version: int) -> None:
    """Give a file of some format the tables and the number of the present one."""
    for statement in chain(*_SCHEMAS[version:]):
        connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


# SQLite forbids carrying a connection across fork(), so each is closed first and reopens on use.
_registry: "weakref.WeakSet[Database]" = weakref.WeakSet()
_registry_lock = threading.Lock()
_paused: list[Database] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for database in list(_registry):
        database._lock.acquire()
        _paused.append(database)
        database._disconnect()


def _after_fork() -> None:
    while _paused:
        _paused.pop()._lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
