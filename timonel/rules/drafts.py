"""Refuses a new rule that compiles but could never fire."""

import re
from collections.abc import Collection

from timonel.rules.fields import RuleError
from timonel.rules.globs import refuse_slips
from timonel.rules.matchers.command import CommandMatcher
from timonel.rules.matchers.files import FileMatcher
from timonel.rules.matchers.reads import ReadsMatcher
from timonel.rules.matchers.staged import StagedMatcher
from timonel.rules.matchers.tool import ToolMatcher
from timonel.rules.phrases import literals
from timonel.rules.rule import Rule
from timonel.util.text import one_line

# `mcp__mail__send`, `mail.send_email`, `send_email(…)` or `WebFetch`; not `manage.py` or `pg_dump`.
_LIKE_A_TOOL = re.compile(r"mcp_\S+|[\w-]+\.[a-z]+_\w+|[\w.]+\(.*|(?:[A-Z][a-z]+){2,}")
_PROGRAMS = {
    "git",
    "gh",
    "npm",
    "npx",
    "pnpm",
    "yarn",
    "pip",
    "uv",
    "curl",
    "wget",
    "rm",
    "sudo",
    "docker",
    "make",
}
_IN_A_HOME = re.compile(r"/(?:home|Users)/[^/*]+/|[A-Za-z]:[/\\]")
# A person may mean `/var/log/`. A model copies such a path from a call, where it led into the project.
_FROM_THE_ROOT = re.compile(r"!?(?:/(?:home|Users|root|tmp|var|opt)/[^*]|[A-Za-z]:[/\\])")


def check_draft(rule: Rule, tools: Collection[str] = (), checks: Collection[str] | None = None) -> None:
    """Raises RuleError. `tools` are the hosts' own. Only a model's draft has the project's `checks`."""
    matcher = rule.matcher
    if isinstance(matcher, CommandMatcher):
        _check_commands(rule, matcher, tools)
    if isinstance(matcher, ToolMatcher) and (named := _PROGRAMS.intersection(matcher.globs)):
        raise RuleError(f"`{min(named)}` is a program, not a tool. Use `command: '^{min(named)} '` instead.")
    if isinstance(matcher, FileMatcher):
        refuse_slips(matcher.globs, "paths")
    if isinstance(matcher, FileMatcher | ReadsMatcher | StagedMatcher):
        for glob in filter((_IN_A_HOME if checks is None else _FROM_THE_ROOT).match, matcher.globs):
            raise RuleError(
                f"`{one_line(glob, 80)}` is a path of one machine. Start at the project's folder or at `~/`."
            )
    if checks is not None and rule.checks and not set(rule.checks) & set(checks):
        raise RuleError(
            f"The project has no check `{rule.checks[0]}` ({', '.join(checks) or 'it has none'}). "
            "Use `needs: {ran: …}` with its command instead."
        )


def _check_commands(rule: Rule, matcher: CommandMatcher, tools: Collection[str]) -> None:
    bad = [example.text.strip() for example in rule.examples if example.should_match]
    for text in bad or literals(matcher.regex.sources):
        first = text.split()[0]
        # `patch` and `process` are also programs, or could be.
        if _LIKE_A_TOOL.fullmatch(first) or (first in tools and not (first.isalpha() and first.islower())):
            name = one_line(first.partition("(")[0], 60)
            raise RuleError(
                f"`{name}` is a tool, and `command` matches only shell commands, so this rule could "
                f"never fire. Use `tool: {name}`, with `args` to narrow it."
            )
    for text in literals(matcher.regex.sources):
        if re.search(r" (?:&&|\|\|?|>>?) |; ", text) and not bad:
            raise RuleError(
                f"`{one_line(text, 60)}` could never match: `command` sees one simple command at a time, "
                "without `&&`, `|`, `;` or redirections."
            )
