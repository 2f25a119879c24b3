"""The bare clone in the home.

It has no working tree and never merges: each commit is made directly on the remote's tip, from the files that
it is given. So nothing else can be in a pushed history.
"""

import io
import re
import shutil
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from timonel.team.git import TeamGitError, run_git
from timonel.team.history import LOG_FORMAT, MAX_COMMITS, TeamHistory, read_history

ACTIVITY_BRANCH = "timonel-activity"
_OUTGOING = "refs/timonel/outgoing"
_PLAIN_FILES = ("100644", "100755")

Changes = Mapping[str, bytes | None]  # by path; None deletes


@dataclass(frozen=True, slots=True)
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
        """Only under the team's lock, when any lock file of git's is one that a killed sync left."""
        for stale in [*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")]:
            stale.unlink()

    async def fetch(self) -> dict[str, str]:
        """The tip of each of the remote's branches."""
        await self._git("fetch", "--quiet", "--prune", "--no-tags", "origin", "+refs/heads/*:refs/heads/*")
        listing = await self._git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.decode(errors="replace").split("\n") if line)

    async def common_ancestor(self, ours: str, theirs: str) -> str:
        """Empty when there is none, or when the clone no longer has our commit."""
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
        if not tip:
            return TeamHistory()
        # Each option undoes something that the user's git configuration may ask for.
        options = ("--root", "--no-renames", "--no-abbrev", "--no-show-signature", "--no-color")
        listing = ("--raw", "-z", f"--format={LOG_FORMAT}", f"--max-count={MAX_COMMITS}", "--encoding=UTF-8")
        return read_history(await self._git("log", *options, *listing, tip, "--"))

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
    """A remote's default branch may have been renamed, or may never have been pushed."""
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
