"""A folder as it was when a turn began, so that any process can pick the turn up."""

import json
import os
import sqlite3
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

from timonel.store.database import Transaction
from timonel.util.immutable import immutable
from timonel.util.processes import Finished
from timonel.util.text import to_json


@immutable
class Baseline:
    folder: Path
    tree: str  # as `Tree.to_text` gives it
    checks: Mapping[str, Finished] | None  # None: they are running, and no tool call has gone ahead


def of(db: sqlite3.Connection, session_id: str) -> list[Baseline]:
    rows = db.execute("SELECT folder, tree, checks FROM baselines WHERE session_id = ?", (session_id,))
    return [Baseline(Path(os.fsdecode(folder)), tree, _results(checks)) for folder, tree, checks in rows]


def readiness(db: sqlite3.Connection, session_id: str) -> dict[Path, bool]:
    """The folders that have a baseline, and whether their checks have had their time."""
    rows = db.execute("SELECT folder, checks IS NOT NULL FROM baselines WHERE session_id = ?", (session_id,))
    return {Path(os.fsdecode(folder)): bool(is_ready) for folder, is_ready in rows}


def save(tx: Transaction, session_id: str, baseline: Baseline) -> None:
    results = baseline.checks
    checks = None if results is None else to_json({name: astuple(each) for name, each in results.items()})
    tx.db.execute(
        "REPLACE INTO baselines (session_id, folder, checks, tree, created_at) VALUES (?, ?, ?, ?, ?)",
        (session_id, os.fsencode(baseline.folder), checks, baseline.tree, tx.stamp),
    )


def stop_waiting(tx: Transaction, session_id: str, folder: Path) -> None:
    tx.db.execute(
        "UPDATE baselines SET checks = coalesce(checks, '{}') WHERE session_id = ? AND folder = ?",
        (session_id, os.fsencode(folder)),
    )


def forget(tx: Transaction, session_id: str) -> None:
    tx.db.execute("DELETE FROM baselines WHERE session_id = ?", (session_id,))


def _results(checks: str | None) -> dict[str, Finished] | None:
    return None if checks is None else {name: Finished(*each) for name, each in json.loads(checks).items()}
