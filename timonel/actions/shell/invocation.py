"""What the model of a program is given. Each model returns what the program would print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from timonel.actions.flow import Made, Source
from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.unknown import HUGE, UNKNOWN
from timonel.actions.workspace import Workspace, locate

STDOUT = ("/dev/stdout", "/dev/fd/1")
SCREEN = ("/dev/stderr", "/dev/tty", *STDOUT)
_SINKS = ("", "/dev/null", *SCREEN)


class Invocation(NamedTuple):  # several are made for each command, and a frozen dataclass is slower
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

    def is_folder(self, name: str) -> bool:
        return self.workspace.is_folder(self.path(name))

    def sources(self, names: list[str], *, is_whole: bool = True) -> list[Source]:
        """Of a program that prints these files, or else its input."""
        found: list[Source] = []
        for name in dict.fromkeys(names or ["-"]):
            if name in ("-", "/dev/stdin") or name in self.pipes:
                found += self.substituted if name in self.pipes else self.fed
            elif name not in ("", ".", "/dev/null") and not self.is_folder(name):
                found.append(self.workspace.as_read(self.path(name), is_whole=is_whole))
        return found

    def read(self, name: str) -> str:
        if name in ("-", "/dev/stdin"):
            return self.stdin
        if name == "/dev/null" or name in self.pipes:
            return self.pipes.get(name, "")
        # `$(cat token)` must not bring a secret from the disk into a command's words, which are logged.
        read = self.workspace.written if self.is_captured else self.workspace.read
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

    def edit(self, name: str, text: str, *, by_hand: bool = True) -> None:
        if name in _SINKS or name in self.pipes:
            return
        if self.is_alternative:
            self.workspace.keep_alternative(self.path(name))
        self.workspace.edit(self.path(name), text, by_hand=by_hand)
