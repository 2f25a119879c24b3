"""The team's repository: git, the bare clone in the home, and what its recent commits say.

The clone has no working tree and never merges. Each commit is made directly on the remote's tip, from the
files that it is given, so nothing else can be in a pushed history. git runs with the user's own credentials,
and cannot ask for more.
"""

import hashlib
import io
import re
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from timonel.team.paths import key_of
from timonel.util.errors import TimonelError, describe
from timonel.util.immutable import immutable
from timonel.util.processes import NOT_FOUND, run_program
from timonel.util.scrub import scrub
from timonel.util.text import one_line

SECONDS = 120
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Set when Timonel is run from a git hook, and meant for that hook's repository.
_OTHER_REPOSITORY = re.compile(
    r"GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|PREFIX|QUARANTINE_PATH|\w*OBJECT_DIRECTOR\w+)"
)
_OVERRIDES = (
    "init.defaultBranch=main",
    "clone.defaultRemoteName=origin",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "core.fsync=objects,reference",
    "protocol.ext.allow=never",
    "push.gpgSign=false",
)
_LOGIN = re.compile(r"(?<=://)\S{0,2000}@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s']*")
MAX_COMMITS = 5000
SCREENED = "Timonel-Screened"  # a trailer: the commit's sender has already held back what looked accidental
LOG_FORMAT = f"%H %(trailers:key={SCREENED},valueonly,separator=%x2C)%x09%an"
ACTIVITY_BRANCH = "timonel-activity"
_OUTGOING = "refs/timonel/outgoing"
_PLAIN_FILES = ("100644", "100755")

Changes = Mapping[str, bytes | None]  # by path; None deletes


class TeamGitError(TimonelError):
    """git could not start, failed or ran out of time."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def without_credentials(text: str) -> str:
    """Removes from each URL the login and the query, either of which may hold a token."""
    return scrub(_QUERY.sub(r"\1", _LOGIN.sub("", text)))


async def run_git(
    arguments: Sequence[str], folder: Path, env: Mapping[str, str], feed: bytes | None = None
) -> bytes:
    """Returns what git printed."""
    command = ["git", *(word for setting in _OVERRIDES for word in ("-c", setting)), *arguments]
    env = {name: value for name, value in env.items() if not _OTHER_REPOSITORY.fullmatch(name)} | _NO_PROMPTS
    try:
        ended = await run_program(command, folder, env, SECONDS, stdin=feed)
    except (OSError, ValueError) as error:
        raise TeamGitError(f"git could not start ({describe(error)}). Check that it is installed.") from None
    if ended.exit_code is None:
        raise TeamGitError(f"git gave no answer in {SECONDS:g} s.")
    if ended.exit_code:
        raise TeamGitError(_complaint(ended.stderr, ended.exit_code), ended.exit_code)
    return ended.stdout


def _complaint(stderr: bytes, code: int) -> str:
    if code == NOT_FOUND:
        return "git could not start. Check that it is installed."
    lines = without_credentials(stderr.decode(errors="replace")).splitlines()
    said = " ".join(line.removeprefix("fatal: ") for line in lines if not line.startswith(("hint:", "To ")))
    return f"git: {one_line(said, 400).rstrip('.') or f'exit status {code}'}."


@immutable
class Commit:
    id: str = ""
    author: str = "someone"
    is_screened: bool = False


@dataclass
class TeamHistory:
    replaced: dict[str, set[str]] = field(default_factory=dict)  # by key, the blobs that it no longer is
    latest: dict[str, Commit] = field(default_factory=dict)  # by key
    screening_authors: set[str] = field(default_factory=set)

    def is_earlier(self, key: str, text: str) -> bool:
        """Whether the file once had this text. One that was added by hand may have had other line ends."""
        blobs = self.replaced.get(key, set())
        kind = "sha256" if any(len(blob) > 40 for blob in blobs) else "sha1"
        spellings = (bom + text.replace("\n", end) for end in ("\n", "\r\n") for bom in ("", "\ufeff"))
        return bool(blobs) and any(_blob_id(kind, each) in blobs for each in spellings)


def read_history(log: bytes) -> TeamHistory:
    """Parses the output of `git log --raw -z` in LOG_FORMAT, which has the newest commit first."""
    history, commit = TeamHistory(), Commit()
    fields = iter(log.decode(errors="surrogateescape").split("\0")[:-1])
    for entry in fields:
        if entry.lstrip().startswith(":"):
            key = key_of(next(fields))
            history.latest.setdefault(key, commit)
            history.replaced.setdefault(key, set()).add(entry.split()[2])
        else:
            about, _, author = entry.strip("\n").partition("\t")
            commit_id, _, trailer = about.partition(" ")
            commit = Commit(commit_id, one_line(author, 100) or Commit.author, bool(trailer))
            if commit.is_screened:
                history.screening_authors.add(commit.author)
    return history


def _blob_id(kind: str, text: str) -> str:
    content = text.encode(errors="surrogateescape")
    return hashlib.new(kind, b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


@immutable(slots=True)
class TreeEntry:
    blob: str
    size: int | None  # None for a symlink or a submodule

    def fits(self, limit: int) -> bool:
        return self.size is not None and self.size <= limit


Tree = Mapping[str, TreeEntry]


class Repository:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder, self._env = folder, env
        self._trees: dict[str, Tree] = {}
        self._histories: dict[str, TeamHistory] = {"": TeamHistory()}
        self._blobs: dict[str, bytes] = {}

    async def clone(self, url: str) -> str:
        """Returns the remote's default branch, which need not exist yet."""
        draft = self._folder.with_suffix(".draft")  # so that half a clone is never taken for a whole one
        remove_folder(draft)
        arguments = ["clone", "--quiet", "--bare", "--no-local", "--template=", "--", url, str(draft)]
        await run_git(arguments, self._folder.parent, self._env)
        remove_folder(self._folder)
        draft.rename(self._folder)
        head = (self._folder / "HEAD").read_text(encoding="utf-8", errors="replace").strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "main"

    def clear_stale_locks(self) -> None:
        """Deletes the git lock files that a killed sync left. Call it only under the team's lock."""
        for stale in [*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")]:
            stale.unlink()

    async def fetch(self) -> dict[str, str]:
        """The tip of each of the remote's branches."""
        await self._git("fetch", "--quiet", "--prune", "--no-tags", "origin", "+refs/heads/*:refs/heads/*")
        listing = await self._git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.decode(errors="replace").split("\n") if line)

    async def common_ancestor(self, ours: str, theirs: str) -> str:
        """Returns "" when there is none, or when the clone no longer has our commit."""
        if ours == theirs or not (ours and theirs):
            return ours and theirs
        try:
            return (await self._git("merge-base", ours, theirs)).decode().strip()
        except TeamGitError as error:
            if error.exit_code in (1, 128):
                return ""
            raise

    async def tree(self, commit: str) -> Tree:
        if commit and commit not in self._trees:
            listing = await self._git("ls-tree", "-r", "-l", "-z", commit)
            self._trees[commit] = dict(map(_entry, listing.decode(errors="surrogateescape").split("\0")[:-1]))
        return self._trees.get(commit, {})

    async def history(self, tip: str) -> TeamHistory:
        # Each option undoes something that the user's git configuration may ask for.
        options = ("--root", "--no-renames", "--no-abbrev", "--no-show-signature", "--no-color")
        listing = ("--raw", "-z", f"--format={LOG_FORMAT}", f"--max-count={MAX_COMMITS}", "--encoding=UTF-8")
        if tip not in self._histories:
            self._histories[tip] = read_history(await self._git("log", *options, *listing, tip, "--"))
        return self._histories[tip]

    async def read(self, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
        blobs = {path: tree[path].blob for path in paths}
        if missing := sorted(set(blobs.values()) - self._blobs.keys()):
            stream = io.BytesIO(await self._git("cat-file", "--batch", feed="\n".join(missing).encode()))
            for blob in missing:
                size = stream.readline().split()[-1]
                if not size.isdigit():
                    raise TeamGitError(f"{self._folder} is damaged. Delete it, and it is fetched again.")
                self._blobs[blob] = stream.read(int(size) + 1)[:-1]
        return {path: self._blobs[blob] for path, blob in blobs.items()}

    async def commit(self, parent: str, changes: Changes, author: str, message: str, when: datetime) -> str:
        script = [
            f"reset {_OUTGOING}\ncommit {_OUTGOING}\nmark :1\n".encode(),
            f"committer {author} {int(when.timestamp())} +0000\n".encode(),
            _data(message.encode()),
            f"from {parent}\n".encode() if parent else b"",
            *(b"D %s\n" % _quoted(path) for path, content in changes.items() if content is None),
            *(
                b"M 100644 inline %s\n%s" % (_quoted(path), _data(content))
                for path, content in changes.items()
                if content is not None
            ),
            b"\nget-mark :1\ndone\n",
        ]
        made = await self._git("fast-import", "--quiet", "--force", "--done", feed=b"".join(script))
        return made.decode().strip()

    async def push(self, commit: str, branch: str) -> None:
        await self._git("push", "--quiet", "--no-follow-tags", "origin", f"{commit}:refs/heads/{branch}")

    async def _git(self, *arguments: str, feed: bytes | None = None) -> bytes:
        return await run_git([f"--git-dir={self._folder}", *arguments], self._folder.parent, self._env, feed)


def notes_branch(preferred: str, tips: Mapping[str, str]) -> str:
    """Returns the branch with the notes. The default one may have been renamed, or never pushed."""
    existing = [name for name in (preferred, "main", "master", *tips) if name in tips]
    return next(name for name in (*existing, preferred, "main") if name != ACTIVITY_BRANCH)


def remove_folder(folder: Path) -> None:
    if folder.exists():
        for path in folder.glob("**/objects/*/*"):
            path.chmod(stat.S_IRWXU)  # git's objects are read-only, and Windows will not delete such files
        shutil.rmtree(folder)


def _entry(line: str) -> tuple[str, TreeEntry]:
    about, _, path = line.partition("\t")
    mode, _, blob, size = about.split()
    return path, TreeEntry(blob, int(size) if mode in _PLAIN_FILES and size.isdigit() else None)


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda found: b"\\%03o" % ord(found[0]), path.encode())
