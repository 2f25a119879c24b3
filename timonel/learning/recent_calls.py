"""The agent's last calls, which are what a correction is about."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from timonel.actions.calls import Reader, does_nothing
from timonel.actions.model import Action
from timonel.audit import history
from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.learning import drafting_words as known
from timonel.rules.compiler import try_on
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About
from timonel.rules.rule import Rule
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK
from timonel.util.text import one_line, to_json

_KEPT = 12
_MAX_SHOWN = 160
_UNMASKED = "example"


@immutable
class RecentCall:
    tool: str = ""  # as a rule would name it
    commands: tuple[tuple[str, ...], ...] = ()
    changed: tuple[str, ...] = ()  # from the project's top
    read: tuple[str, ...] = ()
    arguments: str = ""  # as JSON, for a call that runs and changes nothing
    url: str = ""
    is_general: bool = False  # a shell or a file tool, which no rule should stop as a whole

    def __str__(self) -> str:
        if self.commands:
            return one_line("; ".join(map(" ".join, self.commands)), _MAX_SHOWN)
        return one_line(f"{self.tool} {', '.join(self.changed or self.read) or self.arguments}", _MAX_SHOWN)

    def example_for(self, rule: Rule) -> str:
        """This call as a bad example of the rule, or nothing if the rule would have missed the real call."""
        forms = {
            About.COMMAND: [shlex.join(words) for words in self.commands],
            About.PATH: self.changed,
            About.READ: self.read,
            About.TOOL: [f"{self.tool} {self.arguments}".strip()],
        }
        # Only the masked call is on record, so the rule must hold whatever stood in a mask's place.
        examples = (text.replace(MASK, _UNMASKED) for text in forms.get(rule.matcher.about, ()))
        return next((text for text in examples if try_on(rule, text)), "")


async def recent_calls(core: Core, session_id: str, root: Path | None) -> list[RecentCall]:
    """Returns the last calls, oldest first, with those that were refused."""
    with suppress(StoreError):
        past = await core.store.read(lambda db: history.recent_calls(db, session_id, _KEPT))
        actions = [call.action for call in past if _reader_of(call.action.tool) is not does_nothing]
        return [as_recent(action, root, core.places.user_home) for action in actions]
    return []


def last_deed(calls: Sequence[RecentCall]) -> RecentCall | None:
    """The last call, past those with which the agent only checked its work. `calls` come oldest first."""
    written = {path for call in calls for path in call.changed}

    def is_check(call: RecentCall) -> bool:
        # A call that held a secret is on record without its commands, and may well be the mistake.
        is_known = call.commands or (call.is_general and call.read)
        is_quiet = bool(is_known) and not call.changed and written.issuperset(call.read)
        return is_quiet and all(map(only_looks, call.commands))

    return next((call for call in reversed(calls) if not is_check(call)), calls[-1] if calls else None)


def only_looks(words: Sequence[str]) -> bool:
    if words[0] == "git":
        return len(words) > 1 and words[1] in known.GIT_LOOKING
    return words[0] in known.INCIDENTAL or (words[0] in known.LOOKING and "-delete" not in words)


def as_recent(action: Action, root: Path | None, user_home: Path) -> RecentCall:
    scope = Scope(tuple(filter(None, [root or action.folder])), user_home)

    def named(path: Path) -> str:
        from_home = "" if scope.root_of(path) else scope.name_from_home(path)
        return f"~/{from_home}" if from_home else scope.name_of(path)

    return RecentCall(
        next(iter(action.tool_aliases), action.tool),
        tuple(command.words for command in action.commands if any(command.words)),
        tuple(named(change.path) for change in action.changes),
        tuple(named(read.path) for read in action.reads),
        to_json(action.arguments) if action.arguments else "",
        url=url if isinstance(url := action.arguments.get("url"), str) else "",
        is_general=_reader_of(action.tool) is not None and "url" not in action.arguments,
    )


def _reader_of(tool: str) -> Reader | None:
    return next((host.tools[tool] for host in HOSTS.values() if tool in host.tools), None)
