"""What tells one repository from another: its remotes and its first commit."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

from timonel.settings.checkouts import git_folder, main_checkout
from timonel.util.immutable import immutable
from timonel.util.text import digest

_SECONDS = 3
_MAX_LOCAL_CLONES = 3  # how far a clone of a clone on this disk is followed
_MAIN_BRANCHES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "HEAD")
_FETCH_LINE = re.compile(r"(?m)^(\S+)\t(.+) \(fetch\)")
_URL = re.compile(r"[a-z][\w+.-]*://(?:[^/]*@)?(?P<host>\[[^]]*]|[^/:]*)(?::\w*)?(?P<path>/[^?#]*)", re.I)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/\\:]{2,}):(?P<path>.+)")
# What the large forges add to only one of a repository's addresses.
_HOST_EXTRAS = re.compile(r"^(?:www|ssh|altssh)\.")
_PATH_EXTRAS = re.compile(r"^(?:v3|scm|~)/|(?<=/)_git/|/?\.git$")


@immutable
class Identity:
    """Addresses are kept only as digests, since a remote's URL may hold a token."""

    remotes: tuple[str, ...] = ()  # the origin, and then the repositories that it is a fork or a clone of
    path: str = ""  # the origin without its host, which an ssh alias or a mirror changes
    root: str = ""  # the first commit. Empty in a shallow clone, and before there is one

    @property
    def origin(self) -> str:
        return self.remotes[0] if self.remotes else ""

    def matches(self, other: "Identity") -> bool:
        """A common first commit is not enough: repositories made from one template have that too."""
        is_mirror = self.shares_history(other) and bool(self.path) and self.path == other.path
        return is_mirror or not set(self.remotes).isdisjoint(other.remotes)

    def shares_history(self, other: "Identity") -> bool:
        return bool(self.root) and self.root == other.root

    def contradicts(self, other: "Identity") -> bool:
        """Whether the two have different origins or different first commits."""
        pairs = ((self.origin, other.origin), (self.root, other.root))
        return any(mine and theirs and mine != theirs for mine, theirs in pairs)


def read_identity(folder: Path, user_home: Path) -> Identity | None:
    """Runs git. Returns None if git is missing, slow, or cannot read the repository."""
    try:
        addresses = _addresses(folder, user_home, _MAX_LOCAL_CLONES)
    except (OSError, subprocess.SubprocessError):
        return None
    path = addresses[0].partition("/")[2] if addresses else ""
    return Identity(
        tuple(dict.fromkeys(map(digest, addresses))), path and digest(path), _root(folder, user_home)
    )


def stamp_of(folder: Path | str) -> str:
    """Returns a text that changes with the remotes, at the first commit, and when a clone is deepened."""
    git = git_folder(folder)
    return f"{_modified(f'{git}/config')} {os.path.exists(f'{git}/logs')} {os.path.exists(f'{git}/shallow')}"


def birthmark_of(folder: Path | str) -> str:
    """Returns a text that stays the same when a checkout is renamed, and differs in a copy or a clone.

    Inode numbers are reused, so it includes the time of a file that git writes only once.
    """
    git = git_folder(folder)
    try:
        return f"{os.stat(git).st_ino} {_modified(f'{git}/description')}"
    except OSError:
        return ""


def address_of(url: str, folder: Path) -> str:
    """Returns `host/path` in one spelling and with no login, or the real path of a remote on this disk."""
    url = url.strip()
    if url.startswith("file://") or not (found := _URL.match(url) or _SCP.match(url)):
        local = Path(os.path.realpath(folder / url.removeprefix("file://")))
        return str(local.parent if local.name == ".git" else local)
    path = _PATH_EXTRAS.sub("", unquote(found["path"]).lower().strip("/"))
    return f"{_HOST_EXTRAS.sub('', found['host'].lower())}/{path}"


def _addresses(folder: Path, user_home: Path, depth: int) -> list[str]:
    urls = dict(_FETCH_LINE.findall(_git(folder, user_home, "remote", "-v")))
    remotes = [address_of(urls[name], folder) for name in sorted(urls, key=lambda name: name != "origin")]
    # A fork keeps its upstream's name, or adds to it. A template or a vendored library has another.
    own = [each for each in remotes if _last_name(each) in _last_name(remotes[0])]
    if depth and own and os.path.isabs(own[0]) and os.path.isdir(f"{git_folder(own[0])}/refs"):
        source = main_checkout(Path(own[0])) or Path(own[0])
        own += [str(source), *_addresses(source, user_home, depth - 1)]
    return own


def _last_name(address: str) -> str:
    return Path(address).name.removesuffix(".git")


def _root(folder: Path, user_home: Path) -> str:
    """Follows the main branch's first parents, so that merged and orphan histories do not count."""
    if os.path.exists(f"{git_folder(folder)}/shallow"):
        return ""
    for branch in _MAIN_BRANCHES:
        try:
            return _git(folder, user_home, "rev-list", "--first-parent", "--max-parents=0", branch, "--")
        except subprocess.CalledProcessError:
            continue
        except (OSError, subprocess.TimeoutExpired):
            break
    return ""


def _git(folder: Path, user_home: Path, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        ["git", f"--git-dir={git_folder(folder)}", "-c", "protocol.allow=never", *arguments],
        env=env | {"HOME": str(user_home), "GIT_NO_LAZY_FETCH": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )
    return os.fsdecode(done.stdout).strip()


def _modified(name: str) -> int:
    try:
        return os.stat(name).st_mtime_ns
    except OSError:
        return 0
