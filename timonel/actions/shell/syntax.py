"""The shapes of tree-sitter's bash tree that need straightening before they can be walked."""

from collections.abc import Sequence
from dataclasses import dataclass

from ast_grep_py import SgNode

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
    parts = [child.text() for child in node.children()]
    descriptor = parts.pop(0) if parts and parts[0].isdecimal() else ""
    operator, target, *arguments = parts + [""] * (2 - len(parts))
    return Redirect(descriptor, operator, target, arguments)


def chain(node: SgNode) -> list[SgNode]:
    """The members and operators of `a && b || c`, which the grammar nests to the left without bound."""
    reversed_members: list[SgNode] = []
    while node.kind() == "list":
        node, *rest = node.children()
        reversed_members += reversed(rest)
    return [node, *reversed(reversed_members)]
