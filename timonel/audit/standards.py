"""The notes that an audit enforces: those with a rule, and those that only a judge can apply."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from timonel.actions.model import Change, Command
from timonel.audit.findings import About, Finding, Verdict, excerpt_of, relative
from timonel.policy.matching import Hit, Rule, RuleError, RuleSet, compile_rule
from timonel.util.text import fold, legible, to_json
from timonel.vault.note import Note, NoteStatus, NoteType

JUDGE_TAG = "sentinel-standard"
MAX_TITLE = 160
MAX_FIX = 500
_SECRET_TAGS = {"secret", "secrets"}
_ABOUT = {"command": About.COMMAND, "paths": About.PATH, "regex": About.LINE, "pattern": About.LINE}


def is_in_force(note: Note) -> bool:
    return note.status is NoteStatus.ACTIVE and not note.unverified


def is_for_judge(note: Note) -> bool:
    return not note.rule and (note.type is NoteType.STANDARD or JUDGE_TAG in map(fold, note.tags))


def compiled(rule: Mapping[str, Any]) -> Rule | str:
    """The rule, or why it cannot be enforced."""
    return _compiled(to_json(rule))


@lru_cache(maxsize=8192)
def _compiled(rule: str) -> Rule | str:
    try:
        return compile_rule(json.loads(rule))
    except RuleError as error:
        return str(error)


class _Rules:
    def __init__(self, notes: Iterable[Note]) -> None:
        results = {note.id: compiled(note.rule or {}) for note in notes}
        self.by_id = {name: rule for name, rule in results.items() if isinstance(rule, Rule)}
        self.matcher = RuleSet(self.by_id)
        self.problems = [
            f"The rule of {name} is not enforced. {cause}"
            for name, cause in results.items()
            if isinstance(cause, str)
        ]


class Standards:
    """Those of one project. A one-shot hook compiles only the kind of rule that its call can break."""

    def __init__(self, project: str, notes: Iterable[Note]) -> None:
        self._project = legible(project)
        self._notes = {note.id: note for note in map(_with_legible_id, filter(is_in_force, notes))}
        self.for_judge = [note for note in self._notes.values() if is_for_judge(note)]
        self._on_commands = [note for note in self._notes.values() if note.rule and "command" in note.rule]
        self._on_files = [note for note in self._notes.values() if note.rule and "command" not in note.rule]

    @property
    def has_file_rules(self) -> bool:
        return bool(self._on_files)

    @cached_property
    def command_rules(self) -> _Rules:
        return _Rules(self._on_commands)

    @cached_property
    def file_rules(self) -> _Rules:
        return _Rules(self._on_files)

    def check_command(self, command: Command) -> list[Finding]:
        rules = self.command_rules
        return [self._finding(hit, rules.by_id[hit.rule_id]) for hit in rules.matcher.check_command(command)]

    def check_change(self, change: Change, root: Path | None) -> list[Finding]:
        rules = self.file_rules
        hits = rules.matcher.check_change(change, root)
        path = relative(change.path, root) if hits else ""
        findings = [self._finding(hit, rules.by_id[hit.rule_id], path, change) for hit in hits]
        return _hiding_secrets(findings)

    def _finding(self, hit: Hit, rule: Rule, path: str = "", change: Change | None = None) -> Finding:
        note = self._notes[hit.rule_id]
        title, fix, is_secret = _wording(note, rule.fix)
        verdict = Verdict.BLOCK if rule.action == "block" else Verdict.WARN
        where = (self._project, hit.text, path, hit.line)
        return Finding(
            note.id, title, verdict, _ABOUT[rule.kind], *where, fix=fix, is_secret=is_secret, change=change
        )


def _with_legible_id(note: Note) -> Note:
    return note if note.id.isascii() else replace(note, id=legible(note.id))


@lru_cache(maxsize=1024)
def _wording(note: Note, fix: str) -> tuple[str, str, bool]:
    """A rule with no `fix` has its note's text for one."""
    is_secret = not _SECRET_TAGS.isdisjoint(map(fold, note.tags))
    return excerpt_of(note.title, MAX_TITLE), excerpt_of(fix or note.body, MAX_FIX), is_secret


def _hiding_secrets(findings: list[Finding]) -> list[Finding]:
    """A line that one rule calls a secret must not be quoted by another."""
    secrets = {finding.text for finding in findings if finding.is_secret}
    return [replace(each, is_secret=True) if each.text in secrets else each for each in findings]
