"""Statements that set a shell's variables."""

from ast_grep_py import SgNode

from timonel.actions.shell.globs import expand_all
from timonel.actions.shell.grammar import text_of
from timonel.actions.shell.state import ShellState
from timonel.actions.shell.words import Expander
from timonel.actions.unknown import UNKNOWN


def assign(node: SgNode, shell: ShellState, expander: Expander, *, exported: bool = False) -> None:
    target, _, raw = text_of(node).partition("=")
    name, value = target.removesuffix("+"), node.field("value")
    earlier = shell.variables.get(name, (UNKNOWN,)) if target != name else ()
    if value and value.kind() == "array":
        items = expand_all(map(text_of, value.named_children()), expander, shell.folder)
        shell.variables[name] = (*earlier, *items)
    else:
        shell.variables[name] = ("".join(earlier) + expander.value(raw),)
    if exported or "allexport" in shell.options:
        shell.export(name)


def declare(node: SgNode, shell: ShellState, expander: Expander) -> None:
    """`export`, `declare`, `local`, `readonly` or `unset`."""
    keyword, *words = map(text_of, node.children())
    exported = keyword == "export" or not {"-x", "-gx", "-rx"}.isdisjoint(words)
    for item in node.named_children():
        if item.kind() == "variable_assignment":
            assign(item, shell, expander, exported=exported)
            continue
        for word in expand_all([text_of(item)], expander, shell.folder):
            if keyword == "unset":
                shell.unset(word)
            elif exported:
                shell.export(word)
