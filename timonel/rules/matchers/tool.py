"""`tool`: a glob on a tool's name, and `args`: regular expressions on its arguments."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Self

from timonel.actions.model import Action
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About, Finder, Hit, Matcher
from timonel.rules.regexes import Regex
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

ANY_ARGUMENTS: Mapping[str, Any] = MappingProxyType({})  # those of an example that gives only a name

_NAME_AND_ARGUMENTS = re.compile(r"\s*([^\s({]*)\s*\(?(.*?)\)?\s*", re.DOTALL)


class ToolMatcher(Matcher):
    key = "tool"
    options = ("args",)
    about = About.TOOL

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.globs = fields.lines(self.key)
        if odd := [glob for glob in self.globs if re.search(r"[\s(|^$\\{,]", glob)]:
            raise fields.error(
                self.key,
                f"is `{one_line(odd[0], 60)}`, which can be no tool's name. Use a glob such as "
                "`mail.send_*`, with `args` for its arguments, or use `command` for a shell command.",
            )
        if all(glob.startswith("!") for glob in self.globs):
            raise fields.error(self.key, "only excludes. Put `*` first, to start from every tool.")
        self._names = [
            (re.compile(translate(_plain(glob.removeprefix("!")))), not glob.startswith("!"))
            for glob in self.globs
        ]
        named = fields.named("args", fields.value("args")) if fields.has("args") else {}
        self.args = {name: Regex(f"args.{name}", sources) for name, sources in named.items()}

    @staticmethod
    def concerns(action: Action) -> bool:
        return bool(action.tool)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        @lru_cache(maxsize=512)
        def naming(names: tuple[str, ...]) -> list[str]:
            return [rule for rule, each in matchers.items() if each._takes([*map(_plain, names)])]

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for rule in naming((action.tool, *action.tool_aliases)):
                if matchers[rule]._accepts(action.arguments):
                    name = next(iter(action.tool_aliases), action.tool)
                    text = f"{name} {_as_json(action.arguments)}" if action.arguments else name
                    yield from () if matchers[rule].excuses(text) else [Hit(rule, None, text)]

        return find

    def example(self, text: str) -> Action:
        """A tool's name, and maybe its arguments as JSON."""
        found = _NAME_AND_ARGUMENTS.fullmatch(text)
        assert found
        name, arguments = found[1] or self.globs[0], ANY_ARGUMENTS
        if found[2]:
            arguments = dict.fromkeys(self.args, found[2])
            with suppress(ValueError, TypeError):
                arguments = dict(json.loads(found[2]))
        return example_call(name, arguments)

    def in_words(self) -> str:
        conditions = [f"`{name}` " + phrases.text(regex) for name, regex in self.args.items()]
        deed = gettext("calling {tools} where {conditions}") if conditions else gettext("calling {tools}")
        return deed.format(tools=phrases.globs(self.globs), conditions=joined(phrases.AND, conditions))

    def _takes(self, names: Sequence[str]) -> bool:
        verdicts = [includes for glob, includes in self._names if any(map(glob.match, names))]
        return bool(verdicts) and verdicts[-1]

    def _accepts(self, arguments: Mapping[str, Any]) -> bool:
        return arguments is ANY_ARGUMENTS or all(
            any(map(regex.finds, _values(arguments, name.split(".")))) for name, regex in self.args.items()
        )


def example_call(name: str, arguments: Mapping[str, Any]) -> Action:
    """Builds an example's call. `mcp__SERVER__TOOL` is also known as `SERVER.TOOL`."""
    as_mcp = name.removeprefix("mcp__").replace("__", ".", 1)
    return Action(tool=name, tool_aliases=(as_mcp,) if name.startswith("mcp__") else (), arguments=arguments)


def _plain(name: str) -> str:
    """Ignores case and hyphens, which hosts spell differently in a server's name."""
    return name.casefold().replace("-", "_")


def _values(value: Any, keys: Sequence[str]) -> Iterator[str]:
    """The texts under the keys. Any item of a list will do."""
    if isinstance(value, list):
        if keys and keys[0].isdecimal():
            yield from _values(value[int(keys[0]) : int(keys[0]) + 1], keys[1:])
        for item in value:
            yield from _values(item, keys)
        if not keys and not value:
            yield "[]"
    elif not keys:
        yield value if isinstance(value, str) else _as_json(value)
    elif isinstance(value, Mapping):
        for cut in range(1, len(keys) + 1):  # a key may hold a dot itself
            wanted = ".".join(keys[:cut]).casefold()
            for key in (key for key in value if str(key).casefold() == wanted):
                yield from _values(value[key], keys[cut:])
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # models often send an object as JSON text
            yield from _values(json.loads(value), keys)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True, default=str)
