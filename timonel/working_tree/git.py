"""Reading a repository with git. Nothing is written, and no program that the repository names is run."""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.settings.checkouts import git_root
from timonel.util.errors import TimonelError, describe
from timonel.util.immutable import immutable
from timonel.util.text import one_line

SECONDS = 10
_INERT = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, "protocol.allow": "never"}
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` rewrites the index
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",  # `clean` lists files only in a sentence
}
_MAX_PATHSPECS = 100
_MAX_TIPS = _MAX_VERSIONS = 30
_NAMES_ONLY = ("-z", "--name-only", "--no-renames", "--ignore-submodules=all")


class GitError(TimonelError):
    """git is missing, slow, or refuses the repository."""


@immutable
class Uncommitted:
    name: str
    state: str  # as in `git status`: a letter or a dot for the index, and one for the working tree

    @property
    def is_untracked(self) -> bool:
        return self.state == "??"

    @property
    def is_unstaged(self) -> bool:
        """The file has content that is not in the index."""
        return self.state[1] not in ".D?"

    @property
    def is_in_conflict(self) -> bool:
        return "U" in self.state or self.state in ("AA", "DD")

    @property
    def has_content(self) -> bool:
        """Whether discarding it would lose content, which undoing a deletion does not."""
        return self.state not in (".D", "D.")


class Git:
    """Blocks while git runs. Files go by their path from `top`, and only those under `folder` are listed."""

    def __init__(self, top: Path, folder: Path, env: Mapping[str, str], index: str = "") -> None:
        self.top, self._name = top, folder.relative_to(top).as_posix()
        self._scope = f":(literal){self._name}"
        self._env = _without_repository(env) | _VARIABLES | ({"GIT_INDEX_FILE": index} if index else {})

    def status(self) -> tuple[str, list[str], list[str]]:
        """The commit at HEAD or "", the tracked files that differ from it, and the untracked ones."""
        head, entries = self._status(self.top, [self._scope])
        tracked = [each.name for each in entries if not each.is_untracked]
        return head, tracked, [each.name for each in entries if each.is_untracked]

    def uncommitted(self, folder: Path | None = None, pathspecs: Sequence[str] = ()) -> list[Uncommitted]:
        """Lists the uncommitted files at the pathspecs, as typed in the folder, or else everywhere."""
        return self._status(folder or self.top, pathspecs)[1]

    def uncommitted_at(self, paths: Sequence[Path]) -> list[Uncommitted]:
        names = {path.relative_to(self.top).as_posix() for path in paths}
        scopes = [f":(literal){name}" for name in names] if len(names) <= _MAX_PATHSPECS else []
        entries = self.uncommitted(self.top, scopes)
        return [each for each in entries if not names.isdisjoint(map(str, _upwards(each.name)))]

    def untracked(
        self, folder: Path, pathspecs: Sequence[str], excluded: Sequence[str], *, in_folders: bool
    ) -> list[str]:
        """Lists untracked files. Those inside an untracked folder are listed only with `in_folders`."""
        options = [f"--exclude={each}" for each in excluded] + ([] if in_folders else ["--directory"])
        arguments = ("ls-files", "-z", "-o", "--exclude-standard", "--full-name", *options, "--", *pathspecs)
        return [name for name in _split(self._run(*arguments, folder=folder)) if not name.endswith("/")]

    def ignored(self) -> list[str]:
        """Lists what git ignores. A folder that is ignored whole is one entry."""
        names = _split(self._run("ls-files", "-z", "-oi", "--exclude-standard", "--directory"))
        return [name.removesuffix("/") for name in names]

    def cleaned(self, folder: Path, options: Sequence[str], pathspecs: Sequence[str]) -> list[Path]:
        """Returns what `git clean` would remove, by its own dry run."""
        output = self._run("clean", "--dry-run", *options, "--", *pathspecs, folder=folder)
        names = (line[13:] for line in output.split(b"\n") if line.startswith(b"Would remove "))
        plain = (
            name[1:-1].decode("unicode_escape").encode("latin-1") if name[:1] == b'"' else name
            for name in names
        )
        return [Path(os.path.normpath(folder / os.fsdecode(name))) for name in plain]

    def not_ignored(self, paths: Sequence[Path]) -> list[Path]:
        asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
        ignored = set(_split(self._run("check-ignore", "-z", "--stdin", stdin=asked, fine=(0, 1))))
        return [path for path in paths if str(path) not in ignored]

    def symbolic(self, reference: str) -> str:
        """Returns the target of a symbolic reference, or ""."""
        return os.fsdecode(self._run("symbolic-ref", "--quiet", reference, fine=(0, 1))).strip()

    def branches(self) -> list[str]:
        return os.fsdecode(self._run("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")).split()

    def setting(self, key: str) -> str:
        return os.fsdecode(self._run("config", "--get", key, fine=(0, 1))).strip()

    def worktrees(self) -> list[Path]:
        lines = os.fsdecode(self._run("worktree", "list", "--porcelain")).split("\n")
        return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]

    def stashes(self) -> list[str]:
        """Returns the stashes' commits, newest first."""
        return self._run("rev-list", "-g", "--ignore-missing", "refs/stash", "--").decode().split()

    def stashed(self, stash: str) -> list[str]:
        untracked = self.commit(f"{stash}^3")
        return self.between(f"{stash}^1", stash) + self.between("", untracked)

    def committed_at(self, commit: str) -> int:
        return int(self._run("rev-list", "-1", "--timestamp", commit).split()[0])

    def conflicted_with(self, commit: str) -> set[str]:
        """Returns the files in which the commit's version was merged with a conflict, resolved or not."""
        rows = (row.partition("\t") for row in _split(self._run("ls-files", "-z", "-u", "--resolve-undo")))
        theirs = {name: entry.split()[1] for entry, _, name in rows if entry.endswith(" 3")}
        blobs = self.blob_ids([commit], [*theirs])[0]
        return {name for name, blob in zip(theirs, blobs, strict=False) if blob == theirs[name]}

    def files(self) -> list[str]:
        """Tracked files, and untracked ones that are not ignored."""
        return _split(self._run("ls-files", "-z", "-co", "--exclude-standard", "--", self._scope))

    def ignores_folder(self) -> bool:
        return self._name != "." and bool(self._run("check-ignore", f"./{self._name}", fine=(0, 1)))

    def commit(self, revision: str) -> str:
        """Returns the revision's commit id, or "" if there is none."""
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
        return others.decode().strip() or self.merge_base(head, known)

    def merge_base(self, one: str, *others: str) -> str:
        if not (one and others and all(others)):
            return ""
        return self._run("merge-base", one, *others, fine=(0, 1)).decode().strip()

    def merged_between(self, old: str, new: str) -> list[str]:
        """The commits that merges brought in."""
        lines = self._run("rev-list", "--merges", "--first-parent", "--parents", new, f"^{old}").decode()
        return [commit for line in lines.splitlines() for commit in line.split()[2:]]

    def unmerged_tips(self, head: str) -> list[str]:
        """Returns the tips of the latest branches that `head` has not merged."""
        options = (
            f"--no-merged={head}",
            "--sort=-committerdate",
            f"--count={_MAX_TIPS}",
            "--format=%(objectname)",
        )
        return [
            *dict.fromkeys(self._run("for-each-ref", *options, "refs/heads", "refs/remotes").decode().split())
        ]

    def blob_ids(self, commits: Sequence[str], names: Sequence[str]) -> list[list[str]]:
        """For each commit, each file's id there, or ""."""
        names = [name for name in names if "\n" not in name]
        requests = b"".join(os.fsencode(f"{commit}:{name}\n") for commit in commits for name in names)
        answers = iter(self._run("cat-file", "--batch-check=%(objectname)", stdin=requests).split(b"\n"))
        ids = (each.decode() if each.isalnum() else "" for each in answers)
        return [list(islice(ids, len(names))) for _ in commits]

    def is_committed(self, path: Path) -> bool:
        """Whether HEAD has the file's very content, under any name."""
        if not path.is_file() or path.stat().st_size > MAX_FILE_CHARS:
            return False
        data = path.read_bytes()
        blob = b"blob %d\0%b" % (len(data), data)
        return any(hashlib.new(kind, blob).hexdigest() in self._committed_ids for kind in ("sha1", "sha256"))

    def own_folder(self) -> Path:
        if (self.top / ".git").is_dir():
            return self.top / ".git"
        return Path(os.fsdecode(self._run("rev-parse", "--absolute-git-dir")).removesuffix("\n"))

    def contents(self, commit: str, names: Sequence[str]) -> dict[str, bytes | None]:
        """Reads the files from the commit, or from the index for "". One that is too large is None."""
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

    def versions(self, name: str) -> list[bytes]:
        """The file's latest contents, on any branch."""
        commits = (
            self._run("rev-list", "--all", f"-{_MAX_VERSIONS}", "--", f":(literal){name}").decode().split()
        )
        return list(filter(None, (self.contents(commit, [name]).get(name) for commit in commits)))

    def submodules(self) -> list[str]:
        if not (self.top / ".gitmodules").is_file():
            return []
        arguments = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        return [entry.partition("\n")[2] for entry in _split(self._run(*arguments, fine=(0, 1, 128)))]

    def _status(self, folder: Path, pathspecs: Sequence[str]) -> tuple[str, list[Uncommitted]]:
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all")
        arguments = ("status", *options, "--no-renames", "--ignore-submodules=all", "--", *pathspecs)
        head, entries = "", []
        for entry in _split(self._run(*arguments, config=self._no_filters, folder=folder)):
            if entry.startswith("# branch.oid "):
                head = entry.split()[2].removeprefix("(initial)")
            elif entry.startswith("? "):
                entries.append(Uncommitted(entry[2:], "??"))
            elif fields := {"1": 8, "u": 10}.get(entry[0]):
                entries.append(Uncommitted(entry.split(" ", fields)[fields], entry[2:4]))
        return head, entries

    @cached_property
    def _committed_ids(self) -> set[str]:
        return {entry.split()[2] for entry in _split(self._run("ls-tree", "-r", "-z", "HEAD"))}

    @cached_property
    def _no_filters(self) -> dict[str, str]:
        """Returns settings that turn off every filter, which git would run to compare a file."""
        keys = _split(self._run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", fine=(0, 1)))
        return dict.fromkeys(keys, "")

    def _run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        fine: tuple[int, ...] = (0,),
        folder: Path | None = None,
    ) -> bytes:
        env = _with_config(self._env, {**_INERT, **(config or {})})
        try:
            done = subprocess.run(
                ["git", "-C", folder or self.top, *arguments],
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


def repository(path: Path, env: Mapping[str, str]) -> Git:
    """The whole repository that holds the file or folder."""
    if not (top := git_root(Path(os.path.realpath(path)))):
        raise GitError(f"{path} is in no git repository")
    return Git(top, top, env)


def _upwards(name: str) -> tuple[PurePosixPath, ...]:
    return (PurePosixPath(name), *PurePosixPath(name).parents)


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def _blobs(stream: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(stream):
        start = stream.index(b"\n", position) + 1
        end = start + int(stream[position:start].split()[2])
        yield stream[start:end]
        position = end + 1


def _without_repository(env: Mapping[str, str]) -> dict[str, str]:
    """Drops the variables with which a git hook points at its own repository.

    The user's settings stay: CI passes `safe.directory` in `GIT_CONFIG_*`.
    """
    return {
        name: value
        for name, value in env.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }


def _with_config(env: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    """Adds settings that override the user's. Unlike `-c` with a value, these carry any key."""
    given = env.get("GIT_CONFIG_COUNT", "")
    start = int(given) if given.isdecimal() else 0
    variables = {**env, "GIT_CONFIG_COUNT": str(start + len(config))}
    for number, (key, value) in enumerate(config.items(), start):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if env.get("GIT_CONFIG_PARAMETERS"):  # an outer git's `-c`, which outranks the variables above
        ours = (f"{_quoted(key)}={_quoted(value)}" for key, value in config.items())
        variables["GIT_CONFIG_PARAMETERS"] = " ".join([env["GIT_CONFIG_PARAMETERS"], *ours])
    return variables


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
