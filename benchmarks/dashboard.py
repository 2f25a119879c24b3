"""Every page of the dashboard, with a long record against a short one.

One day's work goes through the hooks, and is then copied to earlier days. So the long record has a hundred
times the days, conversations and events, and a third of its events are in one conversation.
"""

import asyncio
import sqlite3
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx

from benchmarks.harness import TIMONEL, Row, at_most, compare, scratch_env, table
from timonel.app import App, open_app
from timonel.hosts.events import HookEvent, Moment
from timonel.store import findings, history
from timonel.store.events import Event
from timonel.util.clock import local_now, to_stamp

EVENTS_A_DAY = 10_000
DAYS = (1, 100)
RULES = 20
LONG = "long"
PAGES = {
    "overview": "",
    "overview for the team": "?scope=team",
    "conversations": "conversations",
    "a short conversation": "conversation?id=short-1",
    "a very long conversation": f"conversation?id={LONG}",
    "an older page of it": f"conversation?id={LONG}&before={EVENTS_A_DAY // 2}",
    "a block's link": f"conversation?id={LONG}&event={EVENTS_A_DAY // 2}",
    "findings": "findings",
    "a week's blocks of one standard": "findings?standard=rule-0&action=stopped&period=week",
    "review": "review",
    "standards": "notes",
    "a search": "notes?q=call",
    "a standard and its chain": "note?id=rule-0",
    "the editor": "edit?id=rule-0",
    "settings": "settings",
}


def measure() -> list[Row]:
    with ExitStack() as stack:
        clients = []
        for days in DAYS:
            env = stack.enter_context(scratch_env())
            _fill(env, days)
            clients.append(stack.enter_context(_dashboard(env)))
        return [_row(name, page, clients) for name, page in PAGES.items()]


def _row(name: str, page: str, clients: list[httpx.Client]) -> Row:
    loads = (
        lambda client=client: client.get(f"{client.base_url}{page}").raise_for_status() for client in clients
    )
    short, long = compare(*loads, rounds=10, each=5)
    return at_most(
        f"Dashboard, {name}: {EVENTS_A_DAY * DAYS[1]:,} events to {EVENTS_A_DAY * DAYS[0]:,}",
        long.median / short.median,
        3,
        detail=f"{long.median:.1f} ms to {short.median:.1f}",
    )


@contextmanager
def _dashboard(env: Mapping[str, str]) -> Iterator[httpx.Client]:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([TIMONEL, "dashboard"], env=env, cwd=env["HOME"], text=True, **pipes) as process:
        try:
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
                client.base_url = client.get(process.stdout.readline().strip()).url
                yield client
        finally:
            process.terminate()


def _fill(env: Mapping[str, str], days: int) -> None:
    home = Path(env["TIMONEL_HOME"])
    _write_vault(home)
    asyncio.run(_work_a_day(env))
    with closing(sqlite3.connect(home / "timonel.db")) as db, db:
        db.row_factory = sqlite3.Row
        entries = history.latest(db, EVENTS_A_DAY)
        events = [entry.event for entry in entries]
        found = findings.with_ids(db, (entry.id for entry in entries))
        raised = {place: found[each.id] for place, each in enumerate(entries, 1) if each.id in found}
        for name in ("events", "daily_counts", "findings", "finding_counts", "sqlite_sequence"):
            db.execute(f"DELETE FROM {name}")
        for age in reversed(range(days)):
            _copy_day(db, events, raised, age)
        assert db.execute("SELECT count(*) FROM events").fetchone()[0] == days * EVENTS_A_DAY


def _write_vault(home: Path) -> None:
    settings = '[lessons]\nembedding_model = ""\n[store]\nretention_days = 0\n[team]\nsync_seconds = 0\n'
    (home / "config.toml").write_text(settings)
    (home / "vault").mkdir()
    for number in range(RULES + 1):
        status = "active" if number < RULES else "pending"
        front = f"type: standard\nstatus: {status}\nrule: {{regex: 'call_{number}\\b'}}"
        (home / "vault" / f"rule-{number}.md").write_text(f"---\n{front}\n---\nAvoid call {number}.\n")


async def _work_a_day(env: Mapping[str, str]) -> None:
    folder = Path(env["HOME"])
    subprocess.run(["git", "init", "-q", "--bare", folder / "team.git"], env=env, check=True)
    async with open_app(env, folder=folder) as app:
        await app.team.join(str(folder / "team.git"))
        turn = 0
        while await app.core.store.read(lambda db: history.latest(db, 1, after=EVENTS_A_DAY)) == []:
            await _work_a_turn(app, folder, turn := turn + 1)


async def _work_a_turn(app: App, folder: Path, turn: int) -> None:
    start = HookEvent(
        Moment.TURN_START, "hermes", LONG if turn % 3 == 0 else f"short-{turn // 15}", folder=folder
    )
    await app.hooks.handle(replace(start, message="Mend the cart's totals"))
    for content in (f"call_{turn % RULES}()", "total = 1"):
        args = {"path": "cart.py", "content": content}
        await app.hooks.handle(replace(start, moment=Moment.BEFORE_TOOL, tool="write_file", args=args))


def _copy_day(
    db: sqlite3.Connection, events: list[Event], raised: dict[int, findings.StoredFinding], age: int
) -> None:
    """`raised` are the findings, by the place of their event in the day."""
    moment, suffix = local_now() - timedelta(days=age), f"@{age}" if age else ""
    renamed = [
        replace(event, session_id=event.session_id + suffix) if event.session_id != LONG else event
        for event in events
    ]
    last = history.last_id(db)
    history.insert(db, renamed, moment)
    findings.add(db, (replace(each, id=last + place, at=moment) for place, each in raised.items()))
    if age:
        values = {"suffix": suffix, "stamp": to_stamp(moment)}
        db.execute(
            "INSERT INTO sessions (id, topic, project, host, turns, seen_at)"
            " SELECT id || :suffix, topic, project, host, turns, :stamp FROM sessions"
            " WHERE id NOT LIKE '%@%'",
            values,
        )
        db.execute(
            "INSERT INTO gate_state (session_id, project, gate_name, state, updated_at)"
            " SELECT session_id || :suffix, project, gate_name, state, :stamp FROM gate_state"
            " WHERE session_id NOT LIKE '%@%'",
            values,
        )


if __name__ == "__main__":
    print(table(measure()))
