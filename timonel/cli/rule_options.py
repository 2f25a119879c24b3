"""The options of `timonel lessons add` and `edit` that make a rule."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click
import yaml

from timonel.hosts.registry import HOSTS
from timonel.rules.compiler import compile_rule
from timonel.rules.drafts import check_draft
from timonel.rules.matchers.files import CHANGES
from timonel.rules.rule import RuleAction

F = TypeVar("F", bound=Callable[..., Any])

# Each may be repeated, and is the rule's key of the same name.
_LISTS = {
    "command": ("REGEX", "Match shell commands."),
    "regex": ("REGEX", "Match added lines."),
    "pattern": ("CODE", "Match added code by an ast-grep pattern. Needs --language."),
    "removes": ("REGEX", "Match removed lines."),
    "paths": ("GLOB", "Match changes to these files, or narrow a match on lines to them."),
    "tool": ("GLOB", "Match calls of a tool, such as 'mail.send_*'."),
    "reads": ("GLOB", "Match reads of these files."),
    "commit": ("REGEX", "Match a commit's message."),
    "staged": ("GLOB", "Match a commit that would hold these files."),
    "answer": ("REGEX", "Match the agent's final answer."),
    "language": ("NAME", "Narrow a match on lines to a language."),
    "unless": ("REGEX", "Let through what matches this too."),
    "bad": ("EXAMPLE", "Something that the rule must catch."),
    "good": ("EXAMPLE", "Something that the rule must let through."),
}
_PAIRS = {
    "args": ("NAME=REGEX", "Narrow --tool by an argument."),
    "when": ("KEY=VALUE", "A condition, such as branch=main, dirty or env=HUSKY=^0$."),
    "needs": ("KEY=VALUE", "What must come first, such as 'ran=^npm test'. Alone, it is a rule of the stop."),
}


def rule_options(command: F) -> F:
    options = [
        *(
            click.option(f"--{key}", multiple=True, metavar=metavar, help=text)
            for key, (metavar, text) in (_LISTS | _PAIRS).items()
        ),
        click.option("--change", multiple=True, type=click.Choice(CHANGES, False), help="Narrow --paths."),
        click.option("--by-hand", is_flag=True, help="Narrow --paths to the agent's own edits."),
        click.option(
            "--action", type=click.Choice([*map(str, RuleAction)], False), help="By default, block."
        ),
        click.option("--fix", help="What the agent is told to do instead. By default, TEXT."),
        click.option("--rule", "whole", metavar="YAML", help="A whole rule, as it would stand in a note."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def rule_from(options: Mapping[str, Any], default_fix: str) -> dict[str, Any] | None:
    """None if no option was given. Raises RuleError for a rule that could never fire."""
    given = {key: value for key, value in options.items() if value and value != ("",)}
    if not given:
        return None
    rule = _as_rule(_read_yaml(given.pop("whole"))) if "whole" in given else {}
    for key, value in given.items():
        rule[key] = _read_pairs(key, value) if key in _PAIRS else _one_or_many(value)
    rule = rule if "fix" in map(str.lower, rule) else {"fix": default_fix, **rule}
    return _checked(rule)


def rules_from(text: str) -> list[dict[str, Any]]:
    """Reads one rule, or a list of them. Raises RuleError for one that could never fire."""
    given = _read_yaml(text)
    return [_checked(_as_rule(each)) for each in (given if isinstance(given, list) else [given])]


def _checked(rule: dict[str, Any]) -> dict[str, Any]:
    check_draft(compile_rule(rule), {tool for host in HOSTS.values() for tool in host.tools})
    return rule


def _read_yaml(text: str) -> object:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError):
        return None


def _as_rule(rule: object) -> dict[str, Any]:
    if not isinstance(rule, dict):
        raise click.BadParameter(
            """Give a YAML mapping, such as "{command: '^npm '}".""", param_hint="--rule"
        )
    return {str(key): value for key, value in rule.items()}


def _read_pairs(option: str, pairs: Sequence[str]) -> dict[str, Any]:
    """A key with no value is true."""
    grouped: dict[str, list[Any]] = {}
    for key, mark, value in (pair.partition("=") for pair in pairs):
        if not mark and option != "when":
            raise click.BadParameter(f"Write it as {_PAIRS[option][0]}.", param_hint=f"--{option}")
        is_variable = (option, key.lower()) == ("when", "env")
        item = dict([value.partition("=")[::2]]) if is_variable else value if mark else True
        grouped.setdefault(key.strip(), []).append(item)
    return {key: _one_or_many(values) for key, values in grouped.items()}


def _one_or_many(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    return value[0] if len(value) == 1 else list(value)
