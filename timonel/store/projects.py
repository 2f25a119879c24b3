"""Where each project was worked on, and moving a project's rows to another name."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from timonel.store.database import Transaction
from timonel.store.schema import connect_without_waiting
from timonel.util.text import to_json

_BY_CONVERSATION = {
    "sessions": "id",
    "handovers": "session_id",
    "calls": "session_id",
    "user_messages": "session_id",
}
_FOLDERS = (
    "SELECT DISTINCT session_id, project, json_extract(action, '$.folder') FROM calls",
    "SELECT id, project, folder FROM sessions",
)


def past_folders(database: Path) -> list[tuple[str, Path]]:
    """Returns each project with each of its working folders, most used first.

    It blocks, and never waits for a lock or upgrades the database. One that cannot be read has none.
    """
    uses: Counter[tuple[str, Path]] = Counter()
    for query in _FOLDERS:  # release 1.0 has no calls
        with suppress(sqlite3.DatabaseError), closing(connect_without_waiting(database)) as db:
            uses.update(
                (project, Path(folder)) for _, project, folder in db.execute(query) if project and folder
            )
    return [use for use, _ in uses.most_common()]


def conversation_folders(db: sqlite3.Connection, project: str) -> dict[str, Path]:
    """Returns the working folder of each conversation that has been in the project."""
    rows = [row for query in _FOLDERS for row in db.execute(query)]
    query = "SELECT DISTINCT session_id FROM events WHERE project = ? COLLATE NOCASE"
    wanted = {row[0] for row in db.execute(query, (project,))} | {row[0] for row in rows if row[1] == project}
    return {session_id: Path(folder) for session_id, _, folder in rows if folder and session_id in wanted}


def note_authors(db: sqlite3.Connection) -> dict[str, set[str]]:
    """Maps each note that was made or repeated on this machine to its conversations. "" is a terminal."""
    authors = defaultdict(set)
    for note_id, session_id in db.execute(
        "SELECT subject, session_id FROM events"
        " WHERE kind = 'note_repeated' OR (kind = 'note_changed' AND from_state = '')"
    ):
        authors[note_id].add(session_id)
    return dict(authors)


def checkpoint_authors(db: sqlite3.Connection, project: str) -> set[str]:
    """Returns the conversations that may have saved the project's checkpoint last.

    A model seldom names its conversation. It is then the last one to begin a turn, or one that was under way.
    """
    saved = db.execute(
        "SELECT id, session_id FROM events WHERE kind = 'checkpoint_saved' AND project = ? COLLATE NOCASE"
        " ORDER BY id DESC LIMIT 1",
        (project,),
    ).fetchone()
    if not saved or saved["session_id"]:
        return {saved["session_id"]} if saved else set()
    rows = db.execute(
        """
        SELECT session_id FROM events WHERE project = :project COLLATE NOCASE AND session_id != ''
        GROUP BY session_id HAVING min(id) < :saved AND max(id) >= (
            SELECT max(id) FROM events
            WHERE kind = 'preflight_ran' AND project = :project COLLATE NOCASE AND id < :saved)
        """,
        {"project": project, "saved": saved["id"]},
    )
    return {row["session_id"] for row in rows}


def move_conversations(
    tx: Transaction, source: str, target: str, only: Collection[str] | None = None
) -> None:
    for table, key in _BY_CONVERSATION.items():
        tx.db.execute(
            f"UPDATE OR IGNORE {table} SET project = :target WHERE project = :source COLLATE NOCASE"
            f" AND (:only IS NULL OR {key} IN (SELECT value FROM json_each(:only)))",
            {"source": source, "target": target, "only": None if only is None else to_json([*only])},
        )


def move_handovers(tx: Transaction, source: str, target: str, only: Collection[str]) -> None:
    tx.db.execute(
        "UPDATE OR IGNORE handovers SET project = ? WHERE project = ? COLLATE NOCASE"
        " AND session_id IN (SELECT value FROM json_each(?))",
        (target, source, to_json([*only])),
    )


def move_checkpoint(tx: Transaction, source: str, target: str) -> None:
    """If both have one, the newer counts, and the other is kept as `NAME (replaced)`."""
    query = (
        "SELECT project FROM project_checkpoints WHERE project IN (?, ?) ORDER BY updated_at DESC, rowid DESC"
    )
    names = [row["project"] for row in tx.db.execute(query, (source, target))]
    for before, after in reversed([*zip(names, (target, f"{target} (replaced)"), strict=False)]):
        tx.db.execute(
            "UPDATE OR REPLACE project_checkpoints SET project = ? WHERE project = ?", (after, before)
        )
