"""What is on, and what happened today."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from timonel.core.pause import as_shown, conversation_pauses, paused_until
from timonel.learning import old_reminders
from timonel.policy.listing import Listing
from timonel.rules import packs
from timonel.settings.gates import BACKENDS
from timonel.settings.places import is_disabled
from timonel.settings.projects import GENERAL, Projects
from timonel.store import findings, history
from timonel.store.findings import OVERRIDING, Filter
from timonel.turns.callers import caller
from timonel.turns.services import Services
from timonel.util.clock import to_iso
from timonel.util.errors import StoreError, describe
from timonel.util.translatable import gettext, joined, ngettext
from timonel.util.version import __version__
from timonel.vault.note import NoteStatus

OFTEN_WAIVED = 3  # times in WAIVER_DAYS
WAIVER_DAYS = 30


async def gather_status(
    services: Services, session_id: str = "", folder: Path | None = None
) -> dict[str, Any]:
    core, folder = services.core, folder or services.core.folder
    loaded, now, paused = core.settings_source.load(), core.clock(), paused_until(core)
    settings, listing = loaded.settings, await services.auditor.listing()
    library, project = listing.library, (await caller(core, session_id, folder=folder))[1].name
    problems = [*map(str, (*library.snapshot.problems, *services.lessons.problems))]
    problems += [
        gettext("The rule of {id} is not enforced: {cause}", id=note_id, cause=cause)
        for note_id, cause in listing.broken()
    ]
    problems += (await services.auditor.policies_now(folder))(folder).problems
    problems += filter(None, [Projects(settings, core.places).question_at(folder, "timonel")])
    model = await services.models.status()
    problems += [gettext("The model is unavailable: {cause}", cause=cause) for cause in model.pop("problems")]
    overrides = Filter(now.date() - timedelta(days=WAIVER_DAYS), outcomes=OVERRIDING, without_repeats=True)
    without_offer = []
    try:
        if settings.model.provider != "off":
            without_offer = await old_reminders.without_offer(core, library)
        counts, overridden = await core.store.read(
            lambda db: (history.counts(db, now.date()), findings.by_day(db, overrides))
        )
    except StoreError as error:
        counts, overridden = [], []
        problems.append(describe(error))
    active = [lesson for lesson in library.all() if lesson.status is NoteStatus.ACTIVE]
    # Outside any project, each lesson counts where it applies.
    where = "" if project == GENERAL else project
    enforced = listing.enforced(where)
    return {
        "version": __version__,
        "home": str(core.places.home),
        "vault": str(loaded.vault),
        "disabled": is_disabled(core.env),
        "paused_until": paused and to_iso(paused),
        "pauses": [
            {"session_id": each.session_id, "lesson": each.lesson, "until": to_iso(each.until)}
            for each in conversation_pauses(core, session_id or None)
        ],
        "project": project,
        "gates": {name: gate.backend for name, gate in settings.live_gates.items()},
        "notes": {
            "enforced": len(enforced),
            "reminders": sum(not it.rules or not listing.status(it).is_enforced for it in active),
            "pending": len(library.waiting()),
        },
        "repository_rules": [lesson.id for lesson in enforced if where and listing.is_of_repository(lesson)],
        "audit": settings.audit.mode if settings.audit.enabled else "off",
        "judge": settings.audit.judge and settings.audit.judge.model,
        "model": model,
        "today": today_from([row for row in counts if row.day == now.date()]),
        "often_waived": _often_waived(overridden, listing),
        "team": await services.team.status() if services.is_in_team else None,
        "awaiting_drafts": len(without_offer),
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


def status_lines(status: dict[str, Any], *, is_in_host: bool = True) -> list[str]:
    waived = (
        gettext("{name} ({number} times)", name=name, number=times)
        for name, times in status["often_waived"].items()
    )
    audit = gettext("{mode}, judged by {judge}") if status["judge"] else gettext("{mode}, rules only")
    rows = {
        gettext("Paused:  {text}"): joined("; ", map(_pause, status["pauses"])),
        gettext("Project: {text}"): status["project"],
        gettext("Gates:   {text}"): _gates(status["gates"]),
        gettext("Notes:   {text}"): _notes(status["notes"], is_in_host),
        gettext("Repo:    {text}"): ", ".join(status["repository_rules"]),
        gettext("Audit:   {text}"): audit.format(mode=status["audit"], judge=status["judge"]),
        gettext("Model:   {text}"): _model(status["model"]),
        gettext("Today:   {text}"): _today(status["today"]),
        gettext("Waived:  {text}"): joined(", ", waived),
        gettext("Team:    {text}"): status["team"] and status["team"]["summary"],
        gettext("Packs:   {text}"): status["outdated_packs"]
        and packs.upgrade_advice(status["outdated_packs"]),
        gettext("Rules:   {text}"): status["awaiting_drafts"]
        and gettext(
            "lessons with none: {number}. To have them drafted, run `timonel review`",
            number=status["awaiting_drafts"],
        ),
        gettext("Trust:   {text}"): status["awaiting_trust"]
        and gettext("{settings}: run `timonel trust`", settings=", ".join(status["awaiting_trust"])),
    }
    return [
        _heading(status),
        *(row.format(text=text) for row, text in rows.items() if text),
        *(gettext("Problem: {text}", text=problem) for problem in status["problems"]),
    ]


def _heading(status: dict[str, Any]) -> str:
    version, until = status["version"], status["paused_until"]
    if status["disabled"]:
        return gettext("Timonel {version} is off, because TIMONEL_DISABLE is set.", version=version)
    if until:
        return gettext("Timonel {version} is paused until {time}.", version=version, time=_local(until))
    return gettext("Timonel {version} is on.", version=version)


def _pause(pause: dict[str, str]) -> str:
    said = (
        gettext("{lesson} in conversation {id} until {time}")
        if pause["lesson"]
        else gettext("conversation {id} until {time}")
    )
    return said.format(lesson=pause["lesson"], id=pause["session_id"], time=_local(pause["until"]))


def _local(moment: str) -> str:
    return as_shown(datetime.fromisoformat(moment).astimezone())


def _gates(backends: dict[str, str]) -> str:
    """Names a back end only where the person has chosen it."""
    subjects = {
        "1a": gettext("your lessons"),
        "1b": gettext("the checkpoint"),
        "1e": gettext("the task board"),
    }
    gates = (
        subjects.get(name, name)
        + ("" if name in BACKENDS and backend == BACKENDS[name][0] else f" ({backend})")
        for name, backend in backends.items()
    )
    return gettext("before each turn, Timonel consults {gates}", gates=joined(", ", gates))


def _notes(notes: dict[str, int], is_in_host: bool) -> str:
    rules = notes["enforced"]
    return joined(
        ", ",
        [
            ngettext("{number} rule in force", "{number} rules in force", rules)
            if is_in_host or not rules
            else ngettext(
                "{number} rule that no host enforces", "{number} rules that no host enforces", rules
            ),
            ngettext("{number} other note", "{number} other notes", notes["reminders"]),
            gettext("{number} pending", number=notes["pending"]),
        ],
    )


def _model(model: dict[str, Any]) -> str:
    provider, calls, limit = model["provider"], model["calls"], model["daily_limit"]
    if provider == "off":
        return gettext("off. To learn from more corrections: timonel model on")
    if limit:
        return gettext(
            "{provider}, {calls} of {limit} calls today", provider=provider, calls=calls, limit=limit
        )
    return gettext("{provider}, calls today: {calls}", provider=provider, calls=calls)


def _today(today: dict[str, int]) -> str:
    stops = today["stops_blocked"]
    return joined(
        ", ",
        [
            ngettext(
                "{number} turn ({blocked} blocked)",
                "{number} turns ({blocked} blocked)",
                today["turns"],
                blocked=today["turns_blocked"],
            ),
            ngettext(
                "{number} audit ({blocked} blocked, {warned} warned)",
                "{number} audits ({blocked} blocked, {warned} warned)",
                today["audits"],
                blocked=today["audits_blocked"],
                warned=today["audits_warned"],
            ),
            *[ngettext("{number} stop refused", "{number} stops refused", stops)] * bool(stops),
            ngettext("{number} outage", "{number} outages", today["outages"]),
        ],
    )


def _often_waived(counts: list[findings.DayCount], listing: Listing) -> dict[str, int]:
    waived: Counter[str] = Counter()
    for row in counts:
        lesson = listing.get(row.lesson)
        if not lesson or lesson.status is not NoteStatus.RETIRED:
            waived[lesson.id if lesson else row.lesson] += row.total
    return {name: times for name, times in waived.most_common(5) if times >= OFTEN_WAIVED}
