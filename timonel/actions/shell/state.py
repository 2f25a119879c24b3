"""A shell's own state: its folder, variables and options. The programs that run commands are given this."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from timonel.actions.limits import MAX_LOOP_ROUNDS
from timonel.actions.unknown import UNKNOWN, shown
from timonel.actions.workspace import Workspace

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:=(.*))?", re.DOTALL)


class ShellState(ABC):
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.variables: dict[str, tuple[str, ...]] = {
            "HOME": (workspace.user_home.as_posix(),),
            "PWD": (folder.as_posix(),),
        }
        self.exported: frozenset[str] = frozenset()
        self.options: frozenset[str] = frozenset()  # of `set -o`
        self.is_read = False  # something reads what this shell prints

    @abstractmethod
    def run(self, script: str, stdin: str = UNKNOWN) -> str: ...

    @abstractmethod
    def aside(self, script: str) -> str:
        """Runs a script whose status is not the caller's."""

    @abstractmethod
    def launch(self, argv: Sequence[str]) -> str:
        """Runs a program whose status is not the caller's."""

    @abstractmethod
    def run_python(self, code: str) -> str: ...

    def child(
        self, folder: Path | None = None, arguments: Sequence[str] | None = None, name: str = "sh"
    ) -> Self:
        """A subshell: its variables and its folder are its own."""
        self.workspace.spend(5 * len(self.variables))
        child = copy.copy(self)
        child.variables = dict(self.variables)
        if folder and folder != self.folder:
            child.enter(folder)
        if arguments is not None:
            child.variables["0"] = (name,)
            child.bind(arguments)
        return child

    def enter(self, folder: Path) -> None:
        self.workspace.spend(20 * len(str(folder)))
        self.variables |= {"OLDPWD": (self.folder.as_posix(),), "PWD": (folder.as_posix(),)}
        self.folder = folder

    def bind(self, arguments: Sequence[str]) -> None:
        self.variables["@"] = tuple(arguments)
        self.variables |= {str(number): tuple(arguments[number - 1 : number]) for number in range(1, 10)}

    def export(self, word: str) -> None:
        """`NAME` or `NAME=VALUE`."""
        if found := _ASSIGNMENT.fullmatch(word):
            self.workspace.spend(5 * len(self.exported))
            self.exported |= {found[1]}
            if found[2] is not None:
                self.variables[found[1]] = (found[2],)

    def unset(self, name: str) -> None:
        self.workspace.spend(5 * len(self.exported))
        self.exported -= {name}
        self.variables.pop(name, None)

    def environment(self) -> tuple[tuple[str, str], ...]:
        names = sorted(self.exported & self.variables.keys())
        pairs = tuple((name, shown("".join(self.variables[name][:1]))) for name in names)
        self.workspace.spend(sum(50 + len(value) for _, value in pairs))
        return pairs

    def rounds(self, items: list[str]) -> list[str]:
        if len(items) > MAX_LOOP_ROUNDS:
            self.workspace.cut_short(
                f"a loop has more than {MAX_LOOP_ROUNDS} rounds; the rest were not audited"
            )
        return items[:MAX_LOOP_ROUNDS]
