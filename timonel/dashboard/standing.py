"""What the engine does with a note now, and why."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache

from timonel.app import App
from timonel.audit.last_good import InForce
from timonel.audit.policy import Policy, PolicyAt, is_skipped
from timonel.audit.standards import is_for_judge, is_held
from timonel.dashboard.library import Library
from timonel.lessons.pairs import Pair
from timonel.policy.compiler import compiled
from timonel.policy.rule import RuleAction
from timonel.settings.audit import AuditSettings
from timonel.settings.projects import GENERAL, MAX_NAME
from timonel.store import conversations
from timonel.util.errors import StoreError
from timonel.util.text import fold, one_line
from timonel.vault.note import Note, NoteStatus

UNKNOWN_PROJECT = "unknown project"


@dataclass(frozen=True)
class Standing:
    word: str
    tone: str = ""
    reason: str = ""  # empty where the word says it all
    action: RuleAction | None = None  # what happens to a call that breaks its rule
    is_enforced: bool = False


_ENFORCED = {
    action: Standing(f"{action}s", "warn" if action is RuleAction.WARN else "enforced", "", action, True)
    for action in RuleAction
}
_HELD = Standing(
    "pending, reminds", "pending", "Until you decide, it only reminds the agent.", RuleAction.REMIND
)


class Standings:
    def __init__(self, app: App, library: Library, in_force: InForce) -> None:
        core, policies = app.core, app.auditor.policies
        loaded = core.settings_source.load()
        self._core, self._library, self._settings = core, library, loaded.settings
        self._projects = policies.projects(loaded)
        self._stand_ins = {each.note.path: each for each in in_force.stand_ins}
        self._policy_at = cache(lambda project: PolicyAt(policies, loaded, in_force, core.folder, project))
        of_repositories = (name for note in library.of_repositories for name in note.projects)
        here = self._projects.holding(core.folder).name
        self._known = {
            fold(name): name for name in (GENERAL, here, *loaded.settings.projects, *of_repositories)
        }

    @property
    def known_projects(self) -> list[str]:
        return sorted(set(self._known.values()) - {GENERAL})

    async def look_up(self, notes: Iterable[Note]) -> None:
        """A git repository is a project without being configured, once a conversation has been in it."""
        if names := {name for note in notes for name in self._unknown(note)}:
            with suppress(StoreError):
                self._known |= await self._core.store.read(
                    lambda db: {fold(name): name for name in names if conversations.has_project(db, name)}
                )

    def of_pair(self, pair: Pair) -> Standing:
        """That of its firmest rule."""
        standings = [self.of(note) for note in pair.rules or [pair.subject]]
        return min(standings, key=lambda each: (not each.is_enforced, [*RuleAction, None].index(each.action)))

    def of(self, note: Note) -> Standing:
        if stand_in := self._stand_ins.get(note.path):
            reason = f"Its last good version holds until you mend this: {stand_in.cause}"
            return replace(self._of(stand_in.note), word="last good version", tone="block", reason=reason)
        return self._of(note)

    def audits_of(self, note: Note) -> list[AuditSettings]:
        return [policy.audit for policy in self._policies(note)] or [self._settings.audit]

    def _of(self, note: Note) -> Standing:
        if note.unverified:
            return Standing("unverified", reason="Legacy memory is recalled, and never enforced.")
        if note.status is NoteStatus.RETIRED:
            return Standing("retired", reason="It is retired.")
        rule = compiled(note.rule) if note.rule else None
        if isinstance(rule, str):
            return Standing("broken", "block", rule)
        if note.projects and len(self._unknown(note)) == len(note.projects):
            return Standing(UNKNOWN_PROJECT, "block", self._about_unknown(note))
        if note.status is NoteStatus.PENDING and not is_held(note):
            return Standing("pending", "pending", "It waits for your approval.")
        if rule:
            return self._of_rule(note, _HELD if is_held(note) else _ENFORCED[rule.action])
        if is_for_judge(note) and any(audit.enabled and audit.judge for audit in self.audits_of(note)):
            return Standing("judged", "reminder")
        return Standing("reminder", "reminder")

    def _of_rule(self, note: Note, usual: Standing) -> Standing:
        policies, audits = self._policies(note), self.audits_of(note)
        if not any(audit.enabled for audit in audits):
            return Standing("audit off", "block", "`audit.enabled` is false, so no rule applies.")
        if policies and all(is_skipped(note, policy.skip_rules) for policy in policies):
            return Standing("skipped", reason="Its project lists it under `skip_rules`.")
        if policies and all(self._is_replaced(note, policy) for policy in policies):
            return Standing("replaced", reason="Its project's repository has a note of the same id.")
        if usual.action is not RuleAction.WARN and all(audit.mode == "advisory" for audit in audits):
            word = "pending, warns" if is_held(note) else "warns"
            reason = "The audit mode is advisory, so it only warns."
            return replace(usual, word=word, tone="warn", reason=reason, action=RuleAction.WARN)
        return replace(usual, reason=usual.reason or self._exceptions(note))

    def _exceptions(self, note: Note) -> str:
        projects = self._settings.projects.items()
        skipping = ", ".join(name for name, table in projects if is_skipped(note, table.skip_rules))
        unknown = self._about_unknown(note) if self._unknown(note) else ""
        return f"{skipping and f'`skip_rules` exempts {skipping}.'} {unknown}".strip()

    def _policies(self, note: Note) -> Sequence[Policy]:
        """Empty for a note of every project."""
        if self._library.is_of_repository(note):
            return [self._policy_at(GENERAL)(note.path.parent)]
        names = filter(None, map(self._known_as, note.projects))
        return [self._policy_at(name).of_conversation for name in names]

    def _is_replaced(self, note: Note, policy: Policy) -> bool:
        applied = policy.standards.note(note.id)
        rivals = (each for each in self._library.of_repositories if each.path != note.path)
        return applied is not None and any(each.path == applied.path for each in rivals)

    def _unknown(self, note: Note) -> list[str]:
        return [name for name in note.projects if not self._known_as(name)]

    def _known_as(self, name: str) -> str:
        shown = one_line(name, MAX_NAME)
        return self._known.get(fold(self._projects.canonical(shown)), "") if shown else ""

    def _about_unknown(self, note: Note) -> str:
        name = self._unknown(note)[0]
        close = get_close_matches(name, self.known_projects, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "It would apply in a git repository of that name."
        return f"No project named “{one_line(name, 60)}” is in your settings or your conversations. {remedy}"


async def read_standings(app: App, library: Library, notes: Iterable[Note]) -> Standings:
    """Ready to be asked about these notes."""
    standings = Standings(app, library, await app.auditor.in_force())
    await standings.look_up(notes)
    return standings
