"""What is on, and what happened today."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from timonel.core.pause import paused_until
from timonel.lessons.pairs import waiting_pairs
from timonel.policy import packs
from timonel.settings.places import is_disabled
from timonel.store import history
from timonel.turns.callers import caller
from timonel.turns.services import Services
from timonel.util.clock import to_iso
from timonel.util.errors import StoreError
from timonel.util.text import count
from timonel.util.version import __version__
from timonel.vault.note import NoteStatus

OFTEN_WAIVED = 3  # times in WAIVER_DAYS
WAIVER_DAYS = 30


async def gather_status(services: Services, session_id: str = "") -> dict[str, Any]:
    core = services.core
    loaded, now, paused = core.settings_source.load(), core.clock(), paused_until(core)
    settings, snapshot = loaded.settings, await services.vault().refresh()
    broken = await services.auditor.broken_rules()
    problems = [f"{problem.path}: {problem.cause}" for problem in snapshot.problems]
    problems += [f"The rule of {note_id} is not enforced: {cause}" for note_id, cause in broken]
    problems += (await services.auditor.policies_now(core.folder))(core.folder).problems
    try:
        counts = await core.store.read(
            lambda db: history.counts(db, now.date() - timedelta(days=WAIVER_DAYS))
        )
    except StoreError as error:
        counts = []
        problems.append(str(error))
    active = [note for note in snapshot.notes.values() if note.status is NoteStatus.ACTIVE]
    enforced = {note.path for note in await services.auditor.enforced()}
    return {
        "version": __version__,
        "home": str(core.places.home),
        "vault": str(loaded.vault),
        "disabled": is_disabled(core.env),
        "paused_until": paused and to_iso(paused),
        "project": (await caller(core, session_id))[1].name,
        "gates": {name: gate.backend for name, gate in settings.live_gates.items()},
        "notes": {
            "enforced": len(enforced),
            "reminders": sum(note.path not in enforced for note in active),
            "pending": len(waiting_pairs(snapshot)),
        },
        "repository_rules": [
            note.id
            for note in services.auditor.policies.repository_notes(core.folder)
            if note.path in enforced
        ],
        "audit": settings.audit.mode if settings.audit.enabled else "off",
        "judge": settings.audit.judge and settings.audit.judge.model,
        "today": today_from([row for row in counts if row.day == now.date()]),
        "often_waived": _often_waived(counts),
        "team": await services.team.status(),
        "awaiting_trust": list(loaded.team.waiting),
        "outdated_packs": packs.outdated(loaded.vault),
        "problems": problems,
    }


def today_from(counts: list[history.DailyCount]) -> dict[str, int]:
    def total(kind: str, outcome: str | None = None) -> int:
        return sum(row.total for row in counts if row.kind == kind and outcome in (None, row.outcome))

    return {
        "turns": total("preflight_ran"),
        "turns_blocked": total("preflight_ran", "BLOCK"),
        "outages": sum(row.total for row in counts if is_outage(row)),
        "audits": total("change_audited"),
        "audits_blocked": total("change_audited", "BLOCK") + total("tampering_blocked"),
        "audits_warned": total("change_audited", "WARN"),
        "stops_blocked": total("stop_checked", "BLOCK"),
        "judge_calls": total("judge_asked"),
    }


def is_outage(row: history.DailyCount) -> bool:
    is_failure = row.kind in ("source_failed", "hook_failed", "judge_unavailable")
    return is_failure or (row.kind, row.outcome) == ("judge_asked", "SKIP")


def status_lines(status: dict[str, Any]) -> list[str]:
    notes, today = status["notes"], status["today"]
    stops = f"{count(today['stops_blocked'], 'stop')} refused, " if today["stops_blocked"] else ""
    state = "on"
    if status["disabled"]:
        state = "off, because TIMONEL_DISABLE is set"
    elif status["paused_until"]:
        state = f"paused until {datetime.fromisoformat(status['paused_until']).astimezone():%Y-%m-%d %H:%M}"
    rows = {
        "Project": status["project"],
        "Gates": ", ".join(f"{name} {backend}" for name, backend in status["gates"].items()),
        "Notes": f"{count(notes['enforced'], 'rule')} in force, {count(notes['reminders'], 'other note')}, "
        f"{notes['pending']} pending",
        "Repo": ", ".join(status["repository_rules"]),
        "Audit": f"{status['audit']}, {'judged by ' + status['judge'] if status['judge'] else 'rules only'}",
        "Today": f"{count(today['turns'], 'turn')} ({today['turns_blocked']} blocked), "
        f"{count(today['audits'], 'audit')} ({today['audits_blocked']} blocked, "
        f"{today['audits_warned']} warned), {stops}{count(today['outages'], 'outage')}",
        "Waived": ", ".join(f"{name} ({times} times)" for name, times in status["often_waived"].items()),
        "Team": status["team"] and status["team"]["summary"],
        "Packs": status["outdated_packs"] and packs.upgrade_advice(status["outdated_packs"]),
        "Trust": status["awaiting_trust"] and f"{', '.join(status['awaiting_trust'])}: run `timonel trust`",
    }
    lines = [f"{label + ':':<9}{text}" for label, text in rows.items() if text]
    return [
        f"Timonel {status['version']} is {state}.",
        *lines,
        *(f"Problem: {p}" for p in status["problems"]),
    ]


def _often_waived(counts: list[history.DailyCount]) -> dict[str, int]:
    waived: Counter[str] = Counter()
    for row in counts:
        if row.kind == "finding_waived":
            waived[row.subject] += row.total
    return {name: times for name, times in waived.most_common(5) if times >= OFTEN_WAIVED}
