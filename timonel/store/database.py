"""The store: each transaction is a plain function, which is run whole."""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import aiosqlite

from timonel.settings.places import Places
from timonel.store import history, schema
from timonel.store.events import Event
from timonel.store.journal import Journal
from timonel.util.clock import Clock, to_stamp
from timonel.util.errors import StoreError, describe
from timonel.util.scrub import scrub, scrub_value
from timonel.util.translatable import gettext

T = TypeVar("T")
Database = sqlite3.Connection  # what a read is given. Other packages only hand it to this one's functions

_IMPATIENT_MS = 50
_REMEDIES = {
    "BUSY": gettext("The database {path} is locked by another program. Close that program."),
    "FULL": gettext("The database {path} cannot grow, because the disk is full. Free some space."),
    "IOERR": gettext("The database {path} cannot be written; the disk may be full. Free some space."),
    "READONLY": gettext("The database {path} is read-only. Make it and its folder writable."),
    "CANTOPEN": gettext("The database {path} cannot be opened. Make it and its folder writable."),
    "CORRUPT": gettext("The database {path} is damaged. Move it aside, and a new one is made."),
    "NOTADB": gettext(
        "The database {path} is damaged or not a database. Move it aside, and a new one is made."
    ),
}


class Transaction:
    def __init__(self, db: sqlite3.Connection, now: datetime) -> None:
        self.db, self.now, self.stamp = db, now, to_stamp(now)
        self.events: list[Event] = []
        self._inserted = 0

    def emit(self, *events: Event) -> None:
        """The events are scrubbed, committed with the transaction, and then appended to the log file."""
        self.events += map(_scrubbed, events)

    def emit_with_ids(self, *events: Event) -> range:
        self.emit(*events)
        self.flush()
        last = history.last_id(self.db)
        return range(last - len(events) + 1, last + 1)

    def flush(self) -> None:
        history.insert(self.db, self.events[self._inserted :], self.now)
        self._inserted = len(self.events)


class _Connection(aiosqlite.Connection):
    inode: int | None = None  # of the file that it has open
    direct: sqlite3.Connection | None = None  # to the same file, for the event loop's own brief work

    async def open(self) -> None:
        try:
            await self
        except Exception:
            self._thread.join()  # it is ending, and must not outlive the event loop
            raise

    async def close(self) -> None:
        self.close_direct()
        await super().close()

    def open_direct(self, path: Path) -> sqlite3.Connection:
        self.direct = self.direct or schema.connect_without_waiting(path)
        return self.direct

    def close_direct(self) -> None:
        if self.direct:
            self.direct.close()
            self.direct = None

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """One hop to the thread instead of one a statement, and no cancellation can split the work."""
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


class Store:
    """Every method but `record` raises StoreError, and tries afresh at the next call."""

    def __init__(self, places: Places, clock: Clock) -> None:
        self._places, self._clock = places, clock
        self.journal = Journal(places.audit_log)
        # Readers get a connection of their own, so that they never queue behind a locked write.
        self._connections: dict[str, _Connection] = {}
        self._opening = asyncio.Lock()
        self._busy_ms = schema.BUSY_MS
        self._busy_set: tuple[sqlite3.Connection, int] | None = None  # the pragma is compiled anew each time

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        return await self._run("reader", query)

    async def look_up(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """For a few rows by their keys, which take less time than a hop to a thread would.

        It never waits for a lock. At any trouble `read` takes over, which can wait and name the cause.
        """
        writer = self._connections.get("writer")
        if writer and writer.inode == self._inode():
            try:
                return query(writer.open_direct(self._places.database))
            except sqlite3.DatabaseError:
                writer.close_direct()
        return await self.read(query)

    async def write(self, work: Callable[[Transaction], T]) -> T:
        return await self._run("writer", partial(self._transact, work))

    async def write_briefly(self, work: Callable[[Transaction], T]) -> T:
        """For the few rows that every hook writes. As `look_up` does, it spares the hop to a thread."""
        writer = self._connections.get("writer")
        if not writer or writer.inode != self._inode():
            return await self.write(work)
        try:
            db = writer.open_direct(self._places.database)
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.DatabaseError:  # `write` can wait for a lock, and name the cause
            return await self.write(work)
        with self._explained("writer"):
            return self._commit(work, db)

    async def record(self, *events: Event) -> None:
        """Put events on record. If the database fails, they still reach the log file."""
        try:
            await self.write(lambda tx: tx.emit(*events))
        except StoreError:
            self.log_only(events)

    def log_only(self, events: Iterable[Event]) -> None:
        self.journal.append([*map(_scrubbed, events)], self._clock())

    async def aclose(self) -> None:
        async with self._opening:
            while self._connections:
                await self._connections.popitem()[1].close()

    async def _run(self, role: str, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._explained(role):
            # The user may have moved a damaged file aside, which an open connection would never notice.
            while not (connection := self._connections.get(role)) or connection.inode != self._inode():
                await asyncio.shield(self._open(role))
            return await connection.run(work)

    @contextmanager
    def _explained(self, role: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            cause = getattr(error, "sqlite_errorname", "_").split("_")[1]
            if cause == "BUSY":
                self._busy_ms = _IMPATIENT_MS
            elif failed := self._connections.get(role):
                failed.inode = None  # one that was opened read-only stays so, even once the file is writable
            remedy = _REMEDIES.get(cause, gettext("The database {path} cannot be used ({cause})."))
            raise StoreError(remedy.format(path=self._places.database, cause=describe(error))) from error

    async def _open(self, role: str) -> None:
        async with self._opening:
            if role in self._connections:
                if self._connections[role].inode == self._inode():
                    return
                await self._connections.pop(role).close()
            connection = _Connection(partial(schema.connect, self._places, self._busy_ms), 64)
            await connection.open()
            connection.inode = self._inode()
            self._connections[role] = connection

    def _inode(self) -> int:
        try:
            return os.stat(self._places.database).st_ino
        except OSError:
            return -1

    def _transact(self, work: Callable[[Transaction], T], db: sqlite3.Connection) -> T:
        # One call waits out a lock in full. Those behind it give up quickly, until a write succeeds.
        if self._busy_set != (db, self._busy_ms):
            db.execute(f"PRAGMA busy_timeout = {self._busy_ms}")
            self._busy_set = db, self._busy_ms
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            self._busy_ms = _IMPATIENT_MS
            raise
        return self._commit(work, db)

    def _commit(self, work: Callable[[Transaction], T], db: sqlite3.Connection) -> T:
        self._busy_ms = schema.BUSY_MS
        with db:
            transaction = Transaction(db, self._clock())
            result = work(transaction)
            transaction.flush()
        self.journal.append(transaction.events, transaction.now)
        return result


def _scrubbed(event: Event) -> Event:
    cause = scrub(event.cause)
    if cause == event.cause and not event.data:
        return event
    return replace(event, cause=cause, data=scrub_value(dict(event.data)))
