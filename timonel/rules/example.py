"""A rule's `bad` and `good` examples: a call, and as much of its situation as the example states."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from timonel.actions import commits
from timonel.actions.model import Action, Change, Command, Read, Search
from timonel.rules.facts import CheckResult, Facts, branches_from
from timonel.rules.fields import Fields, RuleError, unquoted
from timonel.rules.history import History
from timonel.rules.matchers.base import ANY_FILE, Matcher, example_path, example_shell
from timonel.rules.matchers.files import changes_in
from timonel.rules.matchers.paths import example_change
from timonel.rules.matchers.removes import RemovesMatcher
from timonel.rules.matchers.staged import StagedMatcher
from timonel.rules.matchers.tool import ANY_ARGUMENTS, example_call
from timonel.util.immutable import immutable
from timonel.util.text import to_json

_TEXT_KEYS = ("code", "commit", "read", "answer")  # each stands for what an example in plain text would be
_CALL_KEYS = ("command", "path", "before", "change", "by_hand", "tool", "args", *_TEXT_KEYS)
_SITUATION_KEYS = (
    "folder",
    "branch",
    "dirty",
    "loses_work",
    "loses_data",
    "subagent",
    "exists",
    "staged",
    "on_branch",
    "history",
    "checks",
)
EXAMPLE_KEYS = (*_CALL_KEYS, *_SITUATION_KEYS)
_STEP_KEYS = ("ran", "failed", "changed", "read")
_DEFAULT_BRANCH = "main"


class ExampleFacts(Facts):
    """The facts that an example states. Any other is unknown."""

    def __init__(self, fields: Fields) -> None:
        super().__init__("the example does not say")
        self._branch = fields.text("branch")
        self._is_dirty, self._loses_work = fields.flag("dirty"), fields.flag("loses_work")
        self._loses_data, self._by_subagent = fields.flag("loses_data"), fields.flag("subagent")
        self._files = {
            key: [*map(example_path, fields.lines(key))]
            for key in ("exists", "staged", "on_branch")
            if key in fields
        }
        self._history = _read_history(fields) if "history" in fields else None
        self._checks = _read_checks(fields) if fields.has("checks") else {}

    def branches(self, subject: Command | Path) -> Sequence[str]:
        return branches_from(subject, lambda _: self._branch) or super().branches(subject)

    def default_branch(self, folder: Path) -> str:
        return _DEFAULT_BRANCH

    def is_dirty(self, folder: Path) -> bool:
        return super().is_dirty(folder) if self._is_dirty is None else self._is_dirty

    def lost_work(self, subject: Command | Change) -> Sequence[Path]:
        if self._loses_work is None:
            return super().lost_work(subject)
        return [example_path("notes.txt")] * self._loses_work

    def lost_data(self, subject: Command | Change) -> Iterable[Path]:
        if self._loses_data is None:
            return super().lost_data(subject)
        return [example_path(".env")] * self._loses_data

    def exists(self, path: Path) -> bool:
        return path in self._files["exists"] if "exists" in self._files else super().exists(path)

    def committed_by(self, command: Command, action: Action) -> Sequence[Path]:
        named, is_all = commits.named_in(command, action)
        if is_all or "staged" in self._files:
            return [*named, *self._files.get("staged", ())]
        return super().committed_by(command, action)

    def changed_on_branch(self, subject: Command | Path) -> Sequence[Path]:
        return self._files["on_branch"] if "on_branch" in self._files else super().changed_on_branch(subject)

    def by_subagent(self) -> bool | None:
        return super().by_subagent() if self._by_subagent is None else self._by_subagent

    def shown_by(self, search: Search, is_wanted: Callable[[Path], bool]) -> Sequence[Read]:
        return ()

    def history(self) -> History:
        return self._history or super().history()

    def check(self, name: str) -> CheckResult:
        return CheckResult(self._checks[name]) if name in self._checks else super().check(name)


@immutable
class Example:
    text: str  # as it is shown
    call: str  # the same, without its situation
    should_match: bool
    facts: ExampleFacts
    has_folder: bool
    _make_action: Callable[[], Action]

    @cached_property
    def action(self) -> Action:
        return self._make_action()


def read_examples(fields: Fields, matcher: Matcher) -> tuple[Example, ...]:
    # Curly quotes around an example are a slip only if the matcher has them too: a rule may forbid them.
    is_curly = any(isinstance(item, str) and unquoted(item) != item for item in fields.items(matcher.key))
    return tuple(
        read_example(unquoted(item) if is_curly and isinstance(item, str) else item, matcher, key)
        for key in ("bad", "good")
        for item in fields.items(key)
    )


def read_example(item: Any, matcher: Matcher, key: str = "bad") -> Example:
    if isinstance(item, list):
        raise RuleError(f"The rule's `{key}` must be text or a list of texts. Put each value in quotes.")
    is_text = not isinstance(item, Mapping)
    fields = Fields({} if is_text else item, EXAMPLE_KEYS, key)
    return Example(
        str(item) if is_text else _shown(item),
        str(item) if is_text else _call_shown(item),
        key == "bad",
        ExampleFacts(fields),
        fields.has("folder"),
        lambda: matcher.example(str(item)) if is_text else _action_of(fields, matcher),
    )


def _action_of(fields: Fields, matcher: Matcher) -> Action:
    folder = example_path(fields.text("folder"))
    text = "\n".join(line for key in _TEXT_KEYS for line in fields.texts(key))
    if fields.has("command"):
        return example_shell("\n".join(fields.texts("command")), folder)
    if fields.has("path") or fields.has("before"):
        kind = min(changes_in(fields), default="edit")
        change = example_change(fields.text("path"), kind, text, by_hand=fields.flag("by_hand") is not False)
        if fields.has("before"):
            path = change.path if fields.has("path") else ANY_FILE
            change = replace(change, path=path, before="\n".join(fields.texts("before")))
        elif isinstance(matcher, RemovesMatcher):  # the code is then what is removed
            change = replace(change, before=text, after=None if change.deleted else "")
        return Action((replace(change, is_staged=isinstance(matcher, StagedMatcher)),), folder=folder)
    if fields.has("tool") or fields.has("args"):
        arguments = fields.value("args") if "args" in fields else ANY_ARGUMENTS
        if not isinstance(arguments, Mapping):
            raise fields.error("args", "must be a mapping of the call's arguments.")
        return replace(
            example_call(fields.text("tool") or matcher.example("").tool, arguments), folder=folder
        )
    if fields.has("read"):
        return Action(reads=tuple(Read(example_path(name)) for name in fields.lines("read")), folder=folder)
    return replace(matcher.example(text), folder=folder)


def _read_history(fields: Fields) -> History:
    """A list of steps, oldest first, such as `[{changed: src/a.ts}, {ran: npm test}]`."""
    history = History()
    steps = [{key: value} for item in fields.items("history") for key, value in _pairs(item, fields)]
    for time, mapping in enumerate(steps):
        step = Fields(mapping, _STEP_KEYS, fields.name("history"))
        for key in ("ran", "failed"):
            for line in step.texts(key):
                history.add(example_shell(line), time, failed=key == "failed")
        history.read.update(map(example_path, step.lines("read")))
        history.changed |= dict.fromkeys(map(example_path, step.lines("changed")), time)
    return history


def _pairs(step: object, fields: Fields) -> list[tuple[object, object]]:
    if not isinstance(step, Mapping):
        raise fields.error("history", "must be a list of steps, such as `[{changed: a.py}, {ran: pytest}]`.")
    return list(step.items())


def _read_checks(fields: Fields) -> dict[str, bool]:
    given = fields.value("checks")
    results = (
        {str(name): str(value).lower() for name, value in given.items()} if isinstance(given, Mapping) else {}
    )
    if not results or not {*results.values()} <= {"pass", "fail"}:
        raise fields.error("checks", "must map each check to `pass` or `fail`, such as `{lint: fail}`.")
    return {name: result == "pass" for name, result in results.items()}


def _shown(mapping: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{key}: {each if isinstance(each, str) else to_json(each)}" for key, each in mapping.items()
    )


def _call_shown(mapping: Mapping[str, Any]) -> str:
    call = {key: each for key, each in mapping.items() if key in _CALL_KEYS}
    return _shown(call).partition(": ")[2] if len(call) == 1 else _shown(call)
