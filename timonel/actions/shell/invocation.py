"""What the model of a program is given. Each model returns what the program would print."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.unknown import HUGE, UNKNOWN
from timonel.actions.workspace import Workspace, locate

STDOUT = ("/dev/stdout", "/dev/fd/1")
_SINKS = ("", "/dev/null", "/dev/stderr", "/dev/tty", *STDOUT)


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    stdin: str
    folder: Path
    workspace: Workspace
    pipes: Mapping[str, str]  # heredocs and process substitutions, by file name
    is_captured: bool = False  # inside `$(…)`
    is_alternative: bool = False  # after `||` or `else`

    def path(self, name: str) -> Path:
        return locate(name, self.folder)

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

    def write(self, name: str, text: str, *, append: bool = False) -> None:
        if name in _SINKS or name in self.pipes or name.startswith("/dev/fd/"):
            return
        if append:
            self.workspace.append(self.path(name), text)
            return
        if self.is_alternative:
            self.workspace.keep_alternative(self.path(name))
        self.workspace.write(self.path(name), text)
