"""Kills busy servers with SIGKILL at random, and counts what they lost."""

import json
import random
import sqlite3
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from testkit.programs import TIMONEL
from testkit.stdio_server import StdioServer
from timonel.vault.catalog import Catalog

SERVERS = 8
ENDING = "the very end of the lesson"
_TALK = "talk"  # starts the id of a conversation whose messages the model reads


def lend_failing_model(home: Path) -> Path:
    """It takes a second, and then fails or talks nonsense. Returns a file that gains a line for each call."""
    calls = home / "model-calls"
    command = [
        "sh",
        "-c",
        'echo >> "$0"; sleep 1; echo nonsense; exit $(( $(wc -l < "$0") % 2 ))',
        str(calls),
    ]
    calls.touch()
    with (home / "config.toml").open("a", encoding="utf-8") as settings:
        settings.write(f'[model]\nprovider = "command"\ncommand = {json.dumps(command)}\ndaily_limit = 0\n')
    return calls


class Worker(threading.Thread):
    """Keeps one server busy, and starts another whenever it dies."""

    def __init__(self, number: int, env: Mapping[str, str], program: Path) -> None:
        super().__init__()
        self.number, self.env, self.program = number, env, program
        self.busy: StdioServer | None = None
        self.stopping = False
        self.runs: list[str] = []
        self.lessons: list[str] = []
        self.refusals: list[object] = []

    def run(self) -> None:
        names = (f"{self.number}x{call}" for call in count())
        while not self.stopping:
            with suppress(OSError), StdioServer([self.program, "serve"], self.env) as server:
                with suppress(json.JSONDecodeError):  # no reply: it was killed
                    while not self.stopping:
                        self._work(server, next(names))
                        self.busy = server
                self.busy = None

    def _work(self, server: StdioServer, name: str) -> None:
        reply = server.call("assert_gates", message="fix the login", session_id=name, project="shop")
        if "store" in reply.get("degraded", ["store"]):
            self.refusals.append(reply)
        else:
            self.runs.append(name)
        if name.endswith("1"):
            where = {"session_id": f"{_TALK}{self.number}", "cwd": self.env["HOME"]}
            server.call("hook", hook_event_name="UserPromptSubmit", prompt=f"why is {name} mocked?", **where)
            server.call("hook", hook_event_name="Stop", last_assistant_message="It was quicker.", **where)
        if name.endswith(("0", "5")):
            lesson = {"tarefa": "a task", "resultado": ENDING, "detalhe": f"This is lesson {name}"}
            verdict = {"agente": "a", "veredito": "erro", "fonte_veredito": "chairman_corrigiu"}
            reply = server.call("reportar_resultado", **lesson, **verdict)
            (self.lessons if reply.get("id") else self.refusals).append(reply.get("id") or reply)


def kill_at_random(
    env: Mapping[str, str], rounds: int, seed: int = 1, program: Path = TIMONEL
) -> list[Worker]:
    chance, workers = random.Random(seed), [Worker(number, env, program) for number in range(SERVERS)]
    for worker in workers:
        worker.start()
    try:
        while rounds and all(worker.is_alive() for worker in workers):
            time.sleep(chance.uniform(0.02, 0.2))
            busy = [server for worker in workers if (server := worker.busy) and server.process.poll() is None]
            if len(busy) >= SERVERS // 2:  # so that each kill lands among other writers
                chance.choice(busy).process.kill()
                rounds -= 1
    finally:
        for worker in workers:
            worker.stopping = True
        for worker in workers:
            worker.join()
    assert not rounds, "a worker failed"
    return workers


def damage(home: Path, workers: list[Worker]) -> dict[str, int]:
    with closing(sqlite3.connect(home / "timonel.db")) as db:
        sound = db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = db.execute(
            """
            SELECT session_id, count(*) FROM (
                SELECT session_id FROM gate_logs UNION ALL SELECT session_id FROM gate_state
                UNION ALL SELECT session_id FROM missions UNION ALL SELECT id FROM sessions
            ) GROUP BY session_id
            """
        )
        stored = {name: size for name, size in rows if not name.startswith(_TALK)}
    with TemporaryDirectory() as cache, closing(Catalog(home / "vault", Path(cache), None)) as catalog:
        snapshot = catalog.update()
    notes, problems = snapshot.notes.values(), snapshot.problems
    saved = {note.id for note in notes}
    return {
        "unsound databases": int(not sound),
        "runs lost": sum(name not in stored for worker in workers for name in worker.runs),
        "runs half-written": sum(size != 3 + 3 + 1 + 1 for size in stored.values()),
        "lessons lost": sum(name not in saved for worker in workers for name in worker.lessons),
        "lessons half-written": len(problems) + sum(not note.body.endswith(ENDING) for note in notes),
    }
