"""The shapes of tree-sitter's bash tree that need straightening before they can be walked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from timonel.actions.shell.grammar import text_of

JOINED = ("list", "pipeline", "redirected_statement")
REDIRECTS = ("file_redirect", "herestring_redirect")
WORDS = (
    "word",
    "string",
    "concatenation",
    "expansion",
    "command_substitution",
    "process_substitution",
)


@dataclass(frozen=True)
class Redirect:
    descriptor: str
    operator: str
    target: str
    arguments: Sequence[str]  # the grammar hangs the `b` of `echo a >f b` on the redirection

    @property
    def is_input(self) -> bool:
        return self.operator in ("<", "<<<")

    @property
    def takes_stdout(self) -> bool:
        return self.descriptor in ("", "1")


def read_redirect(node: SgNode) -> Redirect:
    parts = [text_of(child) for child in node.children()]
    descriptor = parts.pop(0) if parts and parts[0].isdecimal() else ""
    operator, target, *arguments = parts + [""] * (2 - len(parts))
    return Redirect(descriptor, operator, target, arguments)


@dataclass
class Stage:
    node: SgNode | None = None  # None: only redirections
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Pipeline:
    is_alternative: bool = False  # after `||`
    stages: list[Stage] = field(default_factory=lambda: [Stage()])

    @property
    def is_negated(self) -> bool:
        first = self.stages[0].node
        return first is not None and first.kind() == "negated_command"


@dataclass
class CommandParts:
    words: list[str] = field(default_factory=list)
    assignments: list[SgNode] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    groups: list[SgNode] = field(default_factory=list)


def pipelines(node: SgNode) -> list[Pipeline]:
    """The members of `a && b | c || d`, read from left to right.

    The grammar's own grouping is wrong: it reads `a && b >f | c` as `((a && b) >f) | c`.
    """
    found, waiting = [Pipeline()], [node]
    while waiting:
        node = waiting.pop()
        kind, stages = node.kind(), found[-1].stages
        if kind in JOINED:
            waiting += reversed(node.children())
        elif kind in ("&&", "||"):
            found.append(Pipeline(is_alternative=kind == "||"))
        elif kind in ("|", "|&"):
            stages.append(Stage())
        elif kind in REDIRECTS:
            stages[-1].redirects.append(read_redirect(node))
        elif kind != "comment" and stages[-1].node:  # what the grammar could not place
            found.append(Pipeline(stages=[Stage(node)]))
        elif kind != "comment":
            stages[-1].node = node
    return found


def read_command(node: SgNode, outer: Sequence[Redirect]) -> CommandParts:
    parts = CommandParts()
    for child in node.children():
        if child.kind() == "variable_assignment":
            parts.assignments.append(child)
        elif child.kind() in REDIRECTS:
            parts.redirects.append(read_redirect(child))
        elif child.kind() == "subshell":
            parts.groups.append(child)
        else:
            parts.words.append(text_of(child))
    parts.redirects += outer
    parts.words += (argument for redirect in parts.redirects for argument in redirect.arguments)
    return parts
