"""Reading a repository with git. Nothing is written, and no program that the repository names is run."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.util.errors import TimonelError, describe
from timonel.util.text import one_line

SECONDS = 10
_INERT = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, "protocol.allow": "never"}
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` rewrites the index
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_NAMES_ONLY = ("-z", "--name-only", "--no-renames", "--ignore-submodules=all")


class GitError(TimonelError):
    """git is missing, slow, or refuses the repository."""


class Git:
    """Blocks while git runs. Files go by their path from `top`, and only those under `folder` are listed."""

    def __init__(self, top: Path, folder: Path, env: Mapping[str, str], index: str = "") -> None:
        self.top, self._name = top, folder.relative_to(top).as_posix()
        self._scope = f":(literal){self._name}"
        # Inside a git hook, variables point at the repository that fired it.
        own = {name: value for name, value in env.items() if not name.startswith("GIT_")}
        self._env = own | _VARIABLES | ({"GIT_INDEX_FILE": index} if index else {})

    def status(self) -> tuple[str, list[str], list[str]]:
        """The commit at HEAD or "", the tracked files that differ from it, and the untracked ones."""
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all")
        arguments = ("status", *options, "--no-renames", "--ignore-submodules=all", "--", self._scope)
        head, tracked, untracked = "", [], []
        for entry in _split(self._run(*arguments, config=self._no_filters)):
            if entry.startswith("# branch.oid "):
                head = entry.split()[2].removeprefix("(initial)")
            elif entry.startswith("? "):
                untracked.append(entry[2:])
            elif fields := {"1": 8, "u": 10}.get(entry[0]):
                tracked.append(entry.split(" ", fields)[fields])
        return head, tracked, untracked

    def files(self) -> list[str]:
        """Tracked files, and untracked ones that are not ignored."""
        return _split(self._run("ls-files", "-z", "-co", "--exclude-standard", "--", self._scope))

    def ignores_folder(self) -> bool:
        return self._name != "." and bool(self._run("check-ignore", f"./{self._name}", fine=(0, 1)))

    def commit(self, revision: str) -> str:
        """Its id, or "" if there is no such commit."""
        arguments = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return self._run(*arguments, fine=(0, 1)).decode().strip()

    def between(self, old: str, new: str) -> list[str]:
        if old == new:
            return []
        if not old or not new:
            return _split(self._run("ls-tree", "-r", "-z", "--name-only", old or new, "--", self._scope))
        return _split(self._run("diff-tree", "-r", *_NAMES_ONLY, old, new, "--", self._scope))

    def staged(self, head: str) -> list[str]:
        if not head:
            return _split(self._run("ls-files", "-z", "--", self._scope))
        return _split(self._run("diff-index", "--cached", *_NAMES_ONLY, head, "--", self._scope))

    def newest_before(self, moment: int, head: str, known: str) -> str:
        """The latest commit of `head` that was made before that Unix time. `known` is known to have been."""
        if not head:
            return ""
        others = self._run("rev-list", "-1", f"--min-age={moment - 1}", head, *([f"^{known}"] * bool(known)))
        shared = self._run("merge-base", head, known, fine=(0, 1)) if known and not others else b""
        return (others or shared).decode().strip()

    def contents(self, commit: str, names: Sequence[str]) -> dict[str, bytes | None]:
        """Each file that the commit has, or the index for "". None stands for one that is too large."""
        asked = [name for name in names if "\n" not in name]
        if not asked:
            return {}
        requests = b"".join(os.fsencode(f"{commit or ':0'}:{name}\n") for name in asked)
        answers = self._run("cat-file", "--batch-check", stdin=requests).split(b"\n")
        found = {name: answer.split() for name, answer in zip(asked, answers, strict=False)}
        blobs = {
            name: fields
            for name, fields in found.items()
            if fields[1:-1] == [b"blob"] and fields[-1].isdigit()
        }
        small = {name: fields[0] for name, fields in blobs.items() if int(fields[2]) <= MAX_FILE_CHARS}
        stream = self._run("cat-file", "--batch", stdin=b"\n".join(small.values())) if small else b""
        return dict.fromkeys(blobs) | dict(zip(small, _blobs(stream), strict=True))

    @cached_property
    def _no_filters(self) -> dict[str, str]:
        """To compare a file, git would run the filter that .gitattributes picks for it."""
        keys = _split(self._run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", fine=(0, 1)))
        return dict.fromkeys(keys, "")

    def _run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        fine: tuple[int, ...] = (0,),
    ) -> bytes:
        env = self._env | _as_variables({**_INERT, **(config or {})})
        try:
            done = subprocess.run(
                ["git", "-C", self.top, *arguments],
                env=env,
                input=stdin,
                capture_output=True,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} took more than {SECONDS} s in {self.top}") from None
        except OSError as error:
            raise GitError(f"git could not start ({describe(error)})") from None
        if done.returncode not in fine:
            raise GitError(
                f"git {arguments[0]} failed: {one_line(done.stderr.decode(errors='replace'), 300)}"
            )
        return done.stdout


def _as_variables(config: Mapping[str, str]) -> dict[str, str]:
    """Unlike `-c`, these carry any key."""
    variables = {"GIT_CONFIG_COUNT": str(len(config))}
    for number, (key, value) in enumerate(config.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def _blobs(stream: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(stream):
        start = stream.index(b"\n", position) + 1
        end = start + int(stream[position:start].split()[2])
        yield stream[start:end]
        position = end + 1
