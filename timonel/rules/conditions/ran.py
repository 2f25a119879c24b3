"""`needs.ran`: a command that must have run since the conversation's last change."""

import re
from collections.abc import Sequence

from timonel.actions.model import Command, RunResult
from timonel.rules import phrases
from timonel.rules.conditions.base import NOT_YET, Case, Condition
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs
from timonel.rules.history import CommandRun
from timonel.rules.matchers.base import spellings
from timonel.rules.regexes import Regex
from timonel.util.translatable import gettext

_UNSETTLED = (RunResult.UNCLEAR, RunResult.HIDDEN)
# The commands inside these are matched in their place.
_ONLY_LAUNCHES = re.compile(r"(?:(?:ba|da|z|k)?sh (?:-\S+ )*-\w*c|eval) ")
_DOES_NOT_RUN = {
    *("--help", "--version", "--collect-only", "--co", "--listTests", "--no-run", "--dry-run"),
    *("-DskipTests", "-DskipTests=true", "-Dmaven.test.skip=true"),
}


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
        if not (cause := self._why_none_counts(runs, case)):
            return None
        order = case.command.order if case.command else 0
        if earlier := [each for each in case.action.commands if each.order < order and self._matches(each)]:
            return gettext(
                "Run {command} first, in a call of its own: this call would go on even if it failed, or "
                "changes a file after it.",
                command=self._as_typed(earlier[-1]),
            )
        wanted = self._as_typed(runs[-1].command) if runs else phrases.command(self._regex)
        return gettext("Run {command} first: {cause}.", command=wanted, cause=cause)

    def in_words(self) -> str:
        return gettext("{command} has succeeded since the last change", command=phrases.command(self._regex))

    def _matches(self, command: Command) -> bool:
        if not any(map(self._regex.finds, spellings(command))) or _ONLY_LAUNCHES.match(command.text):
            return False
        sources = " ".join(self._regex.sources)
        return all(word[1:] in sources for word in _DOES_NOT_RUN.intersection(command.words))

    def _why_none_counts(self, runs: Sequence[CommandRun], case: Case) -> str:
        """Returns "" if a run counts. The latest one decides, of those whose result is clear."""
        last = next((run for run in reversed(runs) if run.result not in _UNSETTLED), None)
        if last and last.result is RunResult.OK and not (stale := self._changed_after(last, case)):
            return ""
        if not runs:
            return gettext("it has not run in this conversation")
        match runs[-1].result:
            case RunResult.UNCLEAR:
                return gettext("it last ran in a call that failed")
            case RunResult.HIDDEN:
                return gettext(
                    "its last run hid its exit status, and the output did not show a pass. Run it alone and "
                    "in the foreground, or put `set -o pipefail;` before a pipe"
                )
            case RunResult.EMPTY:
                return gettext("its last run ran no tests")
            case RunResult.FAILED:
                return gettext("its last run failed")
        return stale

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
        """Quotes the command with its runner, without which it may not start."""
        typed = max(spellings(command), key=lambda text: (text.endswith(command.text), len(text)))
        return phrases.any_of([typed])
