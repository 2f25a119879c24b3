"""What the model of a program works with: its invocation, and the state of the shell that runs it."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from timonel.actions.limits import MAX_CHAINED, MAX_FILE_CHARS, MAX_LOOP_ROUNDS
from timonel.actions.model import HUGE, UNKNOWN, Command, Read, shown
from timonel.actions.workspace import Made, Source, Workspace, locate
from timonel.util.immutable import immutable

STDOUT = ("/dev/stdout", "/dev/fd/1")
SCREEN = ("/dev/stderr", "/dev/tty", *STDOUT)
_SINKS = ("", "/dev/null", *SCREEN)

_VARIABLE = re.compile(rf"{UNKNOWN}\$(?:\{{(?=\w+(?:[%#][^}}]*)?\}}))?([A-Za-z_]\w*)(?:(?:[%#][^}}]*)?\}})?")
STDIN = ("-", "/dev/stdin")
_GAP = "\0"  # where an empty variable stood
_EVERYTHING = r"(?:\.?\*+|\.|\.\[!\.\]\*)"
_TOP_FOLDERS = "bin|boot|dev|etc|home|lib|mnt|opt|root|sbin|srv|tmp|usr|var|Users"
_WIDENED = re.compile(
    rf"/{_GAP}/*+{_EVERYTHING}?/?$|^{_GAP}(?:/|/*+{_EVERYTHING}/?)$|^{_GAP}/(?:{_TOP_FOLDERS})(?:/|$)"
)
_WHOLE_FOLDER = re.compile(rf"(?:\./)?{_EVERYTHING}/?")
_ALWAYS_SET = {"USER", "LOGNAME", "RANDOM", "PPID", "UID"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:=(.*))?", re.DOTALL)


class Invocation(NamedTuple):
    arguments: list[str]
    stdin: str
    folder: Path
    workspace: Workspace
    pipes: Mapping[str, str]  # process substitutions, by file name
    is_captured: bool = False  # inside `$(…)`
    is_alternative: bool = False  # after `||` or `else`
    fed: Sequence[Source] = ()  # where `stdin` comes from
    substituted: Sequence[Source] = ()  # where the `$(…)` and `<(…)` among its arguments come from

    def path(self, name: str) -> Path:
        return locate(name, self.folder)

    @property
    def is_fed_by_hand(self) -> bool:
        is_piped = any(name in self.pipes for name in self.arguments)
        return Made.BY_PROGRAM not in (self.substituted if is_piped else self.fed)

    @property
    def fed_files(self) -> list[Path]:
        """The files whose text on disk may be in `stdin`. It must not become words, which are logged."""
        withheld = set(map(id, self.workspace.flow.captured))  # `$(…)` gives none of it
        reads = (each for each in self.fed if isinstance(each, Read) and id(each) not in withheld)
        return [each.path for each in reads if self.workspace.has_read_disk]

    def is_folder(self, name: str) -> bool:
        return self.workspace.is_folder(self.path(name))

    def sources(self, names: list[str], *, is_whole: bool = True) -> list[Source]:
        """Returns where the output comes from, for a program that prints these files or else its input."""
        found: list[Source] = []
        for name in dict.fromkeys(names or ["-"]):
            if name in STDIN or name in self.pipes:
                found += self.substituted if name in self.pipes else self.fed
            elif name not in ("", ".", "/dev/null") and not self.is_folder(name):
                found.append(self.workspace.as_read(self.path(name), is_whole=is_whole))
                found += filter(None, [self.workspace.original_of(self.path(name))])
        return found

    def read(self, name: str) -> str:
        if name in STDIN:
            return self.stdin
        if name == "/dev/null" or name in self.pipes:
            return self.pipes.get(name, "")
        # `$(cat token)` must not bring a secret from the disk into a command's words, which are logged.
        read = self.workspace.typed if self.is_captured else self.workspace.read
        content = read(self.path(name))
        return UNKNOWN if content is None else content

    def read_all(self, names: list[str]) -> str:
        texts = [self.read(name) for name in names or ["-"]]
        return "".join(texts) if sum(map(len, texts)) <= MAX_FILE_CHARS else HUGE

    def write(self, name: str, text: str, *, append: bool = False, by_hand: bool = True) -> None:
        if name in _SINKS or name in self.pipes or name.startswith("/dev/fd/"):
            return
        if append:
            self.workspace.append(self.path(name), text, by_hand=by_hand)
            return
        if self.is_alternative:
            self.workspace.keep_alternative(self.path(name))
        self.workspace.write(self.path(name), text, by_hand=by_hand)

    def edit(self, name: str, text: str) -> None:
        if name in _SINKS or name in self.pipes:
            return
        if self.is_alternative:
            self.workspace.keep_alternative(self.path(name))
        self.workspace.edit(self.path(name), text)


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
        self.checked: set[str] = set()  # variables of unknown value that the line has set or tested
        self.entered_by: tuple[str, ...] = ()  # the unchecked variable that named the folder, as in `cd $A`
        self.sourced: dict[str, Read] = {}  # the file on disk that set each variable, as in `source .env`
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
        """Returns a subshell, with variables and a folder of its own."""
        self.workspace.spend(5 * len(self.variables))
        child = copy.copy(self)
        child.variables = dict(self.variables)
        if folder and folder != self.folder:
            child.enter(folder)
        if arguments is not None:
            child.variables["0"] = (name,)
            child.bind(arguments)
        return child

    def note_entry(self, target: str) -> None:
        """Records a variable that is the whole target of a `cd`, which goes astray if it is empty."""
        found = _VARIABLE.fullmatch(target.rstrip("/"))
        self.entered_by = (found[1],) if found else ()

    def enter(self, folder: Path) -> None:
        self.workspace.spend(20 * len(str(folder)))
        self.variables |= {"OLDPWD": (self.folder.as_posix(),), "PWD": (folder.as_posix(),)}
        self.folder, self.entered_by = folder, ()

    def bind(self, arguments: Sequence[str]) -> None:
        self.variables["@"] = tuple(arguments)
        self.variables |= {str(number): tuple(arguments[number - 1 : number]) for number in range(1, 10)}

    def export(self, word: str) -> None:
        """Exports `NAME` or `NAME=VALUE`."""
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

    def files_shown_by(self, program: str, arguments: Sequence[str]) -> list[Read]:
        """Returns the sourced files whose values the command prints."""
        if program in ("echo", "printf"):
            names = _VARIABLE.findall(" ".join(arguments)) if self.sourced else []
        elif program in ("printenv", "env", "set"):
            names = [*self.sourced] if not arguments else [*arguments] if program == "printenv" else []
        else:
            return []
        return [self.sourced[name] for name in names if name in self.sourced]

    def unchecked(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Returns the variables that, if empty, would turn one of these paths into a wider one.

        `$A/*` would become `/*`, and `out/$A` all of `out`. But `$A` would name nothing, and `$A/out` little.
        """
        names = [*self.entered_by] if any(map(_WHOLE_FOLDER.fullmatch, paths)) else []
        for path in (each for each in paths if f"{UNKNOWN}$" in each):
            emptied = _VARIABLE.sub(_GAP, path)
            if _WIDENED.search(emptied):
                names += _VARIABLE.findall(path)[-1:] if emptied[0] != _GAP else _VARIABLE.findall(path)
        return () if "nounset" in self.options else tuple(sorted(set(names) - self.checked - _ALWAYS_SET))

    def rounds(self, items: list[str]) -> list[str]:
        if len(items) > MAX_LOOP_ROUNDS:
            self.workspace.cut_short(
                f"a loop has more than {MAX_LOOP_ROUNDS} rounds; the rest were not audited"
            )
        return items[:MAX_LOOP_ROUNDS]


@immutable
class Succeeded:
    commands: tuple[Command, ...] = ()
    edits: int = 0  # the workspace's count; after any later edit, the commands say nothing about the files


class Chain:
    """The commands that must have succeeded at this point of a script, as `a` has in `a && b`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.state = Succeeded()

    @property
    def commands(self) -> tuple[Command, ...]:
        return self.state.commands if self.state.edits == self._workspace.edits else ()

    def add(self, command: Command) -> None:
        self.state = Succeeded((*self.commands[1 - MAX_CHAINED :], command), self._workspace.edits)

    def keep_since(self, start: Succeeded) -> None:
        """Keeps the commands run since `start` despite their own edits, so that `lint > log` counts."""
        if self.state.edits != self._workspace.edits:
            earlier = set(map(id, start.commands))
            own = tuple(each for each in self.state.commands if id(each) not in earlier)
            self.state = Succeeded(own, self._workspace.edits)
