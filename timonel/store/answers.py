"""Answers that were slow or dear to get, each under a digest of its question."""

import json
import sqlite3
from typing import Any

from timonel.store.database import Transaction
from timonel.util.processes import Finished
from timonel.util.text import to_json


def check_result(db: sqlite3.Connection, run: str) -> Finished | None:
    row = db.execute("SELECT exit_code, output FROM check_results WHERE run = ?", (run,)).fetchone()
    return Finished(row["exit_code"], row["output"]) if row else None


def save_check_result(tx: Transaction, run: str, result: Finished) -> None:
    tx.db.execute(
        "REPLACE INTO check_results (run, exit_code, output, created_at) VALUES (?, ?, ?, ?)",
        (run, result.exit_code, result.output, tx.stamp),
    )


def model_answer(db: sqlite3.Connection, question: str) -> Any:
    row = db.execute("SELECT verdict FROM judge_verdicts WHERE question = ?", (question,)).fetchone()
    return json.loads(row["verdict"]) if row else None


def save_model_answer(tx: Transaction, question: str, answer: Any) -> None:
    tx.db.execute(
        "REPLACE INTO judge_verdicts (question, verdict, created_at) VALUES (?, ?, ?)",
        (question, to_json(answer), tx.stamp),
    )
