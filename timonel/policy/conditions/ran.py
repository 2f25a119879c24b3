"""`needs.ran`: a command that must have run since the conversation's last change."""

from collections.abc import Sequence

from timonel.actions.model import Command
from timonel.policy import phrases
from timonel.policy.conditions.base import NOT_YET, Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.globs import Globs
from timonel.policy.history import CommandRun, RunResult
from timonel.policy.matchers.base import spellings
from timonel.policy.regexes import Regex
from timonel.util.translatable import gettext


class NeedsRan(Condition):
    key = "ran"
    follows_changes = True

    def __init__(self, section: Fields, when: Fields) -> None:
        self._regex = Regex.of(section, self.key)
        self._watched = Globs.of(when, "changed") if when.has("changed") else None

    def against(self, case: Case) -> str | None:
        if case.command and any(map(self._matches, case.command.chained)):
            return None
        runs = case.facts.history().runs_of(self._matches)
        if cause := self._why_none_counts(runs, case):
            wanted = (
                phrases.any_of([self._as_typed(runs[-1].command)]) if runs else phrases.command(self._regex)
            )
            return gettext("Run {command} first: {cause}.", command=wanted, cause=cause)
        return None

    def in_words(self) -> str:
        return gettext("{command} has succeeded since the last change", command=phrases.command(self._regex))

    def _matches(self, command: Command) -> bool:
        return any(map(self._regex.finds, spellings(command)))

    def _why_none_counts(self, runs: Sequence[CommandRun], case: Case) -> str:
        """The latest run decides, of those whose result is clear."""
        last = next((run for run in reversed(runs) if run.result is not RunResult.UNCLEAR), None)
        if last and last.result is RunResult.OK and not (stale := self._changed_after(last, case)):
            return ""
        if not runs:
            return gettext("it has not run in this conversation")
        if runs[-1].result is RunResult.UNCLEAR:
            return gettext("it last ran in a call that failed")
        return gettext("its last run failed") if runs[-1].result is RunResult.FAILED else stale

    def _changed_after(self, run: CommandRun, case: Case) -> str:
        later = [
            (at, path)
            for path, at in case.changed().items()
            if at > run.ended_at and (not self._watched or self._watched.takes(path, case.scope))
        ]
        if not later:
            return ""
        at, path = max(later)
        name = case.scope.name_of(path)
        return (
            gettext("this call changes {name} after its last run", name=name)
            if at == NOT_YET
            else gettext("{name} changed after its last run", name=name)
        )

    def _as_typed(self, command: Command) -> str:
        """With its runner, without which it may not start."""
        return max(spellings(command), key=lambda text: (text.endswith(command.text), len(text)))
