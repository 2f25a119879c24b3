"""Whether a change to a note, or to the team's settings, leaves less in force. No I/O."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from timonel.lessons.model import Lesson
from timonel.lessons.stored import read_lesson
from timonel.team.paths import SETTINGS
from timonel.util.files import is_conflict_copy
from timonel.util.text import fold
from timonel.vault.note import NoteError, NoteStatus, parse_note

REMOVED, RETIRED, RULE_GONE = "removed", "retired", "its rule is gone"
_ACTIONS = ("warn", "remind", "judge", "ask", "block")  # weakest first
_NOT_THE_MATCHER = ("action", "when", "needs", "unless", "fix", "bad", "good")


def how_weakened(key: str, before: str, after: str | None) -> str:
    """Says how in a few words. Empty if `before` enforced nothing, or `after` surely enforces as much."""
    if key == SETTINGS:
        return ", ".join(_weaker_settings(_table(before), _table(after or "")))
    old, new = enforced(key, before), None if after is None else _note(key, after)
    if not old:
        return ""
    if not new:
        return REMOVED
    if new.status is not NoteStatus.ACTIVE:
        return RETIRED
    if not new.rules and (old.rules or not new.is_for_judge):
        return RULE_GONE
    return ", ".join([*_narrower_scope(old, new), *_weaker_rules(old, new)])


def enforced(key: str, text: str) -> Lesson | None:
    """The note, if it is active and has a rule or is one of the judge's standards."""
    note = None if key == SETTINGS or is_conflict_copy(key) else _note(key, text)
    is_enforced = note and note.status is NoteStatus.ACTIVE and (note.rules or note.is_for_judge)
    return note if is_enforced else None


def newly_retired(key: str, before: str, after: str | None) -> str:
    """The note's id, if the change retires it."""
    old, new = (None if key == SETTINGS else _note(key, text or "") for text in (before, after))
    return (
        old.id if old and new and (old.status, new.status) == (NoteStatus.ACTIVE, NoteStatus.RETIRED) else ""
    )


def takes_over(new: Lesson, old: Lesson) -> bool:
    """Whether `new` enforces all that `old` did, as after a rename."""
    is_same_kind = bool(new.rules and old.rules) or (new.rules == old.rules and new.body == old.body)
    return is_same_kind and not [*_narrower_scope(old, new), *_weaker_rules(old, new)]


def _narrower_scope(old: Lesson, new: Lesson) -> Iterator[str]:
    scopes = ("projects",) if new.rules else ("projects", "paths", "languages", "triggers")
    for scope in scopes:
        before, after = ({fold(name) for name in getattr(note, scope)} for note in (old, new))
        if after and not (before and before <= after):  # none means all
            yield f"fewer {scope}"


def _weaker_rules(old: Lesson, new: Lesson) -> Iterator[str]:
    """Each old rule is compared with the new one that is nearest to it."""
    for rule in old.rules:
        yield from min(([*_weaker_rule(rule.keys, each.keys)] for each in new.rules), key=len, default=[])


def _weaker_rule(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    before, after = (str(rule.get("action") or "block").strip().lower() for rule in (old, new))
    if before in _ACTIONS and after in _ACTIONS[: _ACTIONS.index(before)]:
        yield f"{before} became {after}"
    if not _covers(old.get("unless") or [], new.get("unless") or []):
        yield "`unless` excuses more"
    when, new_when = _section(old, "when"), _section(new, "when")
    if not all(name in when and _covers(value, when[name]) for name, value in new_when.items()):
        yield "`when` narrows it"
    # With no `needs`, every match is a finding. With them, each one more is one more to satisfy.
    needs, new_needs = _section(old, "needs"), _section(new, "needs")
    are_kept = needs and all(name in new_needs and _covers(needs[name], new_needs[name]) for name in needs)
    if new_needs and not are_kept:
        yield "`needs` lets more through"
    for name in sorted((old.keys() | new.keys()) - set(_NOT_THE_MATCHER)):
        is_filter_gone = name not in new and name in ("paths", "args", "change", "by_hand")
        if not (is_filter_gone or (name in old and _covers(new.get(name), old[name]))):
            yield f"`{name}` changed, and may match less"
            return


def _covers(wide: Any, narrow: Any) -> bool:
    """Whether `wide` surely matches all that `narrow` does. A list means any of its items."""
    wides, narrows = (each if isinstance(each, list) else [each] for each in (wide, narrow))
    excludes_more = any(str(each).startswith("!") and each not in narrows for each in wides)
    return not excludes_more and all(
        str(item).startswith("!") or any(_is_branch_of(each, item) for each in wides) for item in narrows
    )


def _is_branch_of(wide: Any, narrow: Any) -> bool:
    return bool(wide == narrow) or str(wide).startswith(f"{narrow}|")


def _weaker_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    before, after = _section(old, "audit"), _section(new, "audit")
    if after.get("enabled") is False and before.get("enabled") is not False:
        yield "the audit is off"
    if str(after.get("mode")).lower() == "advisory" != str(before.get("mode")).lower():
        yield "the audit only warns"
    if _items(after, "skip_patterns") - _items(before, "skip_patterns"):
        yield "more paths are skipped"
    tools, new_tools = _items(before, "match_tools"), _items(after, "match_tools")
    if new_tools and not (tools and tools <= new_tools):
        yield "fewer tools are audited"
    if "judge" in before and "judge" not in after:
        yield "the judge is gone"
    projects, new_projects = _section(old, "projects"), _section(new, "projects")
    for name in projects | new_projects:
        before, after = _section(projects, name), _section(new_projects, name)
        if _items(after, "skip_rules") - _items(before, "skip_rules"):
            yield f"{name} skips more rules"
        if _items(before, "stop_checks") - _items(after, "stop_checks"):
            yield f"{name} has fewer stop checks"


def _items(table: Mapping[str, Any], name: str) -> set[str]:
    value = table.get(name) or []
    return set(map(str, value if isinstance(value, list) else [value]))


def _section(table: Mapping[str, Any], name: str) -> dict[str, Any]:
    section = table.get(name)
    return {str(key).lower(): value for key, value in section.items()} if isinstance(section, dict) else {}


def _table(text: str) -> dict[str, Any]:
    try:
        return _section({"": tomllib.loads(text)}, "")
    except (ValueError, RecursionError):
        return {}


def _note(key: str, text: str) -> Lesson | None:
    try:
        note = parse_note(text, Path(key))
        return read_lesson(note) if note else None
    except NoteError:
        return None
