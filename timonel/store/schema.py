"""Opens the database, and brings it to this release's version."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from timonel.settings.places import Places
from timonel.util.errors import StoreError
from timonel.util.files import backup_path, drafted
from timonel.util.scrub import scrub_value

BUSY_MS = 5000
ULTRATIMONEL = 1
_FIRST_OWN = 101
_MIGRATIONS = {
    int(path.name[:3]): path for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
}
CURRENT = max(_MIGRATIONS)


def connect(places: Places, busy_ms: int) -> sqlite3.Connection:
    places.make_home()
    places.database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    db = sqlite3.connect(places.database, timeout=busy_ms / 1000, isolation_level=None)
    try:
        if _usable_version(db, places.database) < CURRENT:
            _upgrade(db, places, busy_ms)
    except BaseException:
        db.close()
        raise
    return _prepared(db)


def connect_without_waiting(path: Path) -> sqlite3.Connection:
    """Opens a connection that never makes or upgrades the database, and never waits for a lock."""
    return _prepared(
        sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=0, isolation_level=None)
    )


def _prepared(db: sqlite3.Connection) -> sqlite3.Connection:
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = FAST")  # users' messages are kept for a day, then really gone
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


def is_sound(db: sqlite3.Connection) -> bool:
    verdict: str = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    return verdict == "ok"


def version_at(path: Path) -> int | None:
    """Reads the schema's version. None if the file is missing, unreadable or another program's."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db,
    ):
        return _version(db)
    return None


def is_later_ultratimonel(version: int | None) -> bool:
    return ULTRATIMONEL < (version or 0) < _FIRST_OWN


def _version(db: sqlite3.Connection) -> int | None:
    """0 for an empty database, and None for some other program's."""
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if not {"schema_version", "gate_state"} <= names:
        return None if names else 0
    version: int | None = db.execute("SELECT max(version) FROM schema_version").fetchone()[0]
    return version


def _usable_version(db: sqlite3.Connection, path: Path) -> int:
    version = _version(db)
    elsewhere = "It is left untouched. Set TIMONEL_DB_PATH to another file."
    if version is None:
        raise StoreError(f"{path} is another program's database. {elsewhere}")
    if is_later_ultratimonel(version):
        raise StoreError(f"{path} belongs to a later Ultratimonel (version {version}). {elsewhere}")
    if version > CURRENT:
        raise StoreError(f"{path} was written by a newer Timonel, and is left untouched. Upgrade Timonel.")
    return version


def _upgrade(db: sqlite3.Connection, places: Places, busy_ms: int) -> None:
    from filelock import FileLock, Timeout  # every hook's process would pay for what only an upgrade needs

    # SQLite's busy timeout does not cover the switch to WAL, so starting processes take turns.
    try:
        with FileLock(f"{places.database}.lock", timeout=busy_ms / 1000, poll_interval=0.01):
            version = _usable_version(db, places.database)
            if version == 0:
                places.database.chmod(0o600)
                version = _adopt(places.hermes_home / "ultratimonel.db", db)
            elif version < CURRENT:
                _back_up(db, backup_path(places.database))
            db.execute("PRAGMA journal_mode = WAL")
            _migrate(db, version)
    except Timeout:
        raise StoreError(f"{places.database} is being upgraded by another process. Try again.") from None


def _adopt(source: Path, db: sqlite3.Connection) -> int:
    """Start from a copy of Ultratimonel's database, if there is one that we understand."""
    if not source.is_file():
        return 0
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as old:
        try:
            if _version(old) != ULTRATIMONEL:
                return 0
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise  # busy: try again later, rather than start without the user's history
            return 0
        old.backup(db)
    return ULTRATIMONEL


def _back_up(db: sqlite3.Connection, target: Path) -> None:
    db.execute("BEGIN IMMEDIATE")  # a locked or read-only database must not gain a backup at every try
    db.execute("ROLLBACK")
    with drafted(target, 0o600) as draft, closing(sqlite3.connect(draft)) as copy:
        db.backup(copy)


def _migrate(db: sqlite3.Connection, version: int) -> None:
    db.create_function("scrubbed_json", 1, _scrubbed_json)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for number, path in _MIGRATIONS.items():
            if number > version:
                for statement in _statements(path):
                    db.execute(statement)
                db.execute(
                    "INSERT INTO schema_version (version, description) VALUES (?, ?)", (number, path.stem[4:])
                )


def _scrubbed_json(text: str) -> str:
    """Text that is not JSON stays as it is, for its reader to report."""
    with suppress(ValueError, TypeError, RecursionError):
        value = json.loads(text)
        if (scrubbed := scrub_value(value)) != value:
            return json.dumps(scrubbed)
    return text


def _statements(path: Path) -> Iterator[str]:
    """One by one, because `executescript` would commit the open transaction."""
    statement = ""
    for line in path.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
