"""The part of an audit that rules decide: each project's part of an action, through the engine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from timonel.actions.model import Action, Change, Command, Read, Search
from timonel.audit.request import AuditRequest
from timonel.policy.findings import AuditResult, Finding, relative
from timonel.policy.policies import Policy, PolicyAt
from timonel.rules.facts import Facts
from timonel.rules.matchers.base import Stop


@dataclass
class _Part:
    changes: list[Change] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    has_call: bool = False  # the tool's name and arguments, or the stop


class Examination:
    """Sorts an action by the policy that governs each piece, less what the settings leave out."""

    def __init__(self, action: Action, policy_at: PolicyAt, request: AuditRequest) -> None:
        self._action, self._request = action, request
        self._parts: dict[Policy, _Part] = {}
        self.result = AuditResult()
        self.doubted: set[str] = set()  # the rules that matched, and whose conditions could not be worked out
        for change in action.changes:
            for policy in _distinct(policy_at, (path.parent for path in change.paths)):
                self._take_change(change, policy)
        for command in action.commands:
            if part := self._acting_part(policy_at(command.folder)):
                part.commands.append(command)
                self.result.commands += 1
        for read in action.reads:
            for policy in _distinct(policy_at, (path.parent for path in read.paths)):
                self._part(policy).reads.append(read)
        for search in action.searches:
            self._part(policy_at(search.folder)).searches.append(search)
        if action.tool or isinstance(action, Stop):
            self._part(policy_at.of_conversation).has_call = True
        if self.result.changes or self.result.commands or not self.result.exempt:
            self.result.skipped += action.skipped

    @property
    def policies(self) -> list[Policy]:
        return list(self._parts)

    @property
    def for_judge(self) -> dict[Policy, list[Change]]:
        return {
            policy: changes
            for policy, part in self._parts.items()
            if policy.audit.judge and policy.standards.for_judge
            if (changes := [change for change in part.changes if change.added])
        }

    def apply_rules(self, facts_for: Callable[[Policy], Facts]) -> dict[Policy, list[Finding]]:
        """May block on the facts. If one of them raises, nothing has changed, and it can be called again."""
        found = {
            policy: policy.standards.check(self._piece(part), policy.scope, facts_for(policy), self._action)
            for policy, part in self._parts.items()
            if policy.audit.enabled
        }
        for breaches in found.values():
            self.result.skipped += breaches.skipped
            self.doubted |= breaches.doubted
            self._note(breaches.problems)
        return {policy: breaches.findings for policy, breaches in found.items()}

    def _piece(self, part: _Part) -> Action:
        return replace(
            self._action if part.has_call else Action(folder=self._action.folder),
            changes=tuple(part.changes),
            commands=tuple(part.commands),
            reads=tuple(part.reads),
            searches=tuple(part.searches),
        )

    def _take_change(self, change: Change, policy: Policy) -> None:
        if not (part := self._acting_part(policy)):
            return
        if policy.skips(change):
            self.result.exempt.append(f"{relative(change.path, policy.scope)} is in audit.skip_patterns")
        else:
            part.changes.append(change)
            self.result.changes.append(change)

    def _acting_part(self, policy: Policy) -> _Part | None:
        """`match_tools` is about writes and commands. A rule on a tool or a read names its own targets."""
        part = self._part(policy)
        if not policy.audit.enabled:
            self.result.exempt.append("audit.enabled is false")
        elif self._request.call_key and not policy.audits(self._request.name):
            self.result.exempt.append(f"{self._request.name} is not in audit.match_tools")
        else:
            return part
        return None

    def _part(self, policy: Policy) -> _Part:
        if policy not in self._parts:
            self._parts[policy] = _Part()
            self.result.project = self.result.project or policy.project.name
            self._note(policy.problems)
        return self._parts[policy]

    def _note(self, problems: Iterable[str]) -> None:
        self.result.problems += [each for each in problems if each not in self.result.problems]


def _distinct(policy_at: PolicyAt, folders: Iterable[Path]) -> Iterable[Policy]:
    return dict.fromkeys(map(policy_at, folders))
