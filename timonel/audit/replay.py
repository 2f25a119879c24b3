"""What rules would have stopped among calls that were made in the past. It changes nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from timonel.actions.model import Action, Command
from timonel.audit import call_summary
from timonel.audit.findings import excerpt_of
from timonel.policy.engine import RuleSet, evaluate
from timonel.policy.facts import Facts, branches_from
from timonel.policy.globs import Scope
from timonel.policy.history import History
from timonel.policy.rule import Rule
from timonel.settings.projects import Projects
from timonel.store.calls import CallResult, StoredCall
from timonel.util.text import fold

MAX_EXAMPLES = 3


@dataclass
class Tally:
    """Of one rule. A call counts once, however many of its lines or commands match."""

    matches: int = 0
    conversations: set[str] = field(default_factory=set)
    examples: list[str] = field(default_factory=list)

    def add(self, session_id: str, text: str) -> None:
        self.matches += 1
        self.conversations.add(session_id)
        if len(self.examples) < MAX_EXAMPLES and (shown := excerpt_of(text, 120)) not in self.examples:
            self.examples.append(shown)


class PastFacts(Facts):
    """What was known in one conversation at the time of a call. The tree of that day is gone."""

    def __init__(self) -> None:
        super().__init__("it was not recorded")
        self.so_far = History()
        self.branch = ""

    def history(self) -> History:
        return self.so_far

    def branches(self, subject: Command | Path) -> Sequence[str]:
        return branches_from(subject, self.branch) or super().branches(subject)


def replay_call(rules: RuleSet, action: Action, scope: Scope, facts: PastFacts) -> dict[str, str]:
    """Each rule that surely would have stopped the call, with the first thing that it matched."""
    return {hit.rule_id: hit.text for hit in reversed(evaluate(rules, action, scope, facts).hits)}


def replay_history(
    rule: Rule, calls: Iterable[StoredCall], projects: Projects, only_in: Sequence[str] = ()
) -> Tally:
    """Over Timonel's own history, which has commands, paths and arguments, but no file's content."""
    rules, tally, wanted = RuleSet({"": rule}), Tally(), {*map(fold, only_in)}
    known: dict[str, PastFacts] = {}

    @cache
    def scope_of(folder: Path | None) -> Scope:
        return Scope((projects.holding(folder).folder or folder,)) if folder else Scope()

    for call in calls:
        action, facts = call_summary.from_text(call.action), known.setdefault(call.session_id, PastFacts())
        if not wanted or fold(call.project) in wanted:
            for text in replay_call(rules, action, scope_of(action.folder), facts).values():
                tally.add(call.session_id, text)
        if call.ended_at:
            facts.so_far.add(action, call.ended_at, failed=call.result is CallResult.FAILED)
    return tally
