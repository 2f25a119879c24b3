"""The files that a call would destroy, that git does not keep, and that nothing can rebuild.

Those are the files that git ignores and the files outside every repository, less the kinds that tools make.
"""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cache, cached_property
from pathlib import Path

from timonel.actions.model import Change, Command
from timonel.settings.checkouts import git_root
from timonel.working_tree import files
from timonel.working_tree.git import Git, GitError
from timonel.working_tree.losses import cleaned_when_ignored, distinct_lines

SECONDS = 3


class _Names:
    """Globs on a name in any letter case, compiled when first needed, since most calls erase nothing."""

    def __init__(self, globs: str) -> None:
        self._globs = globs.split()

    def match(self, name: str) -> bool:
        return bool(self._regex.match(name))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self._globs)), re.IGNORECASE)


_MADE_FOLDERS = _Names(
    """cache caches .cache *_cache *-cache *.cache .*cache __pycache__ cacheddata tmp temp .tmp .temp log logs
    .trash trash node_modules bower_components .venv* venv* .tox .nox .eggs *.egg-info site-packages .pixi
    build builds _build .build build-* cmake-build-* dist dist-* target coverage .coverage* htmlcov
    .nyc_output .next .nuxt .output .svelte-kit .astro .angular .turbo .vite .expo .docusaurus .dart_tool
    .hypothesis .npm _npx .pnpm-store .yarn .gradle .m2 .nuget .terraform .serverless .stack-work
    deriveddata pods"""
)
_MADE_FOLDERS_IN_GIT = _Names(
    """out output bin obj vendor deps gen generated __generated__ _site site .idea .vs .bundle .husky .vercel
    test-results playwright-report storybook-static reports debug release bazel-* zig-out staticfiles"""
)
_MADE_FILES = _Names(
    """*.log *.log.* *.tmp *.temp *.pid *.sock *.lock *.swp *.swo *~ *.orig *.rej *.cache .*cache .ds_store
    thumbs.db nohup.out *.py[cod] *.[oad] *.obj *.so *.so.* *.dylib *.dll *.class *.tsbuildinfo *.db-shm
    *.sqlite-shm *.sqlite3-shm .coverage* coverage.* *.lcov lcov.info *.prof"""
)
_MADE_FILES_IN_GIT = _Names(
    """*.js *.[cm]js *.d.ts *.d.[cm]ts *.map *.css *.html *.wasm *.exe *.jar *.war *.whl *.tgz *.vsix *.apk
    *.mo *.out *.aux *.toc *.gen.* *.generated.* *.g.dart *_pb2*.py* *.pb.* _version.py *-lock.json
    *-lock.yaml *.lockb junit*.xml test.db test.sqlite* test[-_]*.db
    *[-_.]test.db *[-_.]test.sqlite* go.work.sum"""
)
# These count even in a project that has no git, where any other file is ordinary work.
_DATA_FILES = _Names(
    """.env .env.* *.env .envrc .dev.vars *.db *.sqlite *.sqlite3 *.duckdb *.tfstate *.pem *.key *.p12 *.jks
    *.keystore *.local.* *secret* *credential*"""
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")
_MADE_SIGNS = {"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"}
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_TEMPORARY = ("/tmp", "/var/tmp", "/var/folders", "/var/cache", "/dev", "/proc", "/run")


class Unversioned:
    """Answers for one call. `roots` are the folders that the conversation works in."""

    def __init__(self, env: Mapping[str, str], roots: Sequence[Path], user_home: Path) -> None:
        self._env, self._home = env, user_home.resolve()
        self._roots = [root for root in map(Path.resolve, roots) if not self._home.is_relative_to(root)]
        places = (*_TEMPORARY, *filter(None, map(env.get, ("TMPDIR", "TEMP", "XDG_CACHE_HOME"))))
        self._temporary = [Path(place).resolve() for place in places]
        self._top_of, self._ignored = cache(git_root), cache(self._list_ignored)
        self._is_made_folder = cache(self._is_made)
        self._safe: set[Path] = set()
        self._deadline = time.monotonic() + SECONDS

    def lost_by(self, subject: Command | Change) -> Iterator[Path]:
        """Yields the files as it finds them. Raises GitError if it cannot tell."""
        if isinstance(subject, Command):
            cleaned = cleaned_when_ignored(subject, self._env) if subject.words[0] == "git" else []
            for path in (*cleaned, *subject.erases):
                yield from self._at(path)
        elif subject.erases and not self._is_safe(subject.path.parent) and not _keeps_most(subject):
            is_safe = subject.is_folder
            for path in self._at(subject.path):
                is_safe = False
                yield path
            if is_safe:
                self._safe.add(subject.path)

    def _is_safe(self, folder: Path) -> bool:
        """Whether a folder that holds it was looked through already, and has nothing to lose."""
        if folder not in self._safe and not self._safe.isdisjoint(folder.parents):
            self._safe.add(folder)
        return folder in self._safe

    def _at(self, path: Path) -> Iterator[Path]:
        if path.is_symlink():
            return
        # A worktree, whose .git is a file, has its commits elsewhere.
        top = self._top_of(path if os.path.isfile(path / ".git") else path.parent)
        if not top:
            is_project = any(map(path.is_relative_to, self._roots))
            yield from (
                each for each in self._walk(path, False) if not is_project or _DATA_FILES.match(each.name)
            )
            return
        ignored, under = self._ignored(top)
        for place in under.get(path, ()) if ignored.isdisjoint((path, *path.parents)) else [path]:
            # `apps/site/.env` is ignored by its own name, so its folder is no tool's, whatever it is called.
            is_data = _DATA_FILES.match(place.name) and ignored.isdisjoint(place.parents) and place.is_file()
            if is_data and not self._is_made_folder(top):
                yield from [place] * _holds_data(place, True)
            else:
                yield from self._walk(place, True)

    def _walk(self, start: Path, in_git: bool) -> Iterator[Path]:
        """Yields the file, or the folder's files, less those that tools make."""
        waiting = deque([] if self._is_made_folder(start.parent) else [start])
        while waiting:
            path = waiting.popleft()
            if time.monotonic() > self._deadline:
                raise GitError(f"{start} is too large to look through in {SECONDS} s")
            with suppress(OSError):
                if path.is_symlink():
                    continue
                if not path.is_dir():
                    if _holds_data(path, in_git):
                        yield path
                elif not self._is_made_folder(path):
                    waiting += sorted(path.iterdir())

    def _is_made(self, folder: Path) -> bool:
        """Whether tools fill the folder. Names count from the nearest project, repository or home."""
        top = self._top_of(folder)
        if folder == self._home or (folder in self._roots and folder not in self._temporary):
            return False
        if folder in self._temporary or (folder != top and _MADE_FOLDERS.match(folder.name)):
            return True
        if top and folder != top and _MADE_FOLDERS_IN_GIT.match(folder.name):
            return True
        return any(os.path.exists(folder / sign) for sign in _MADE_SIGNS) or (
            folder != folder.parent and self._is_made_folder(folder.parent)
        )

    def _list_ignored(self, top: Path) -> tuple[set[Path], dict[Path, list[Path]]]:
        """Returns what git ignores, and the same by each folder above it."""
        paths = [top / name for name in Git(top, top, self._env).ignored()]
        under: dict[Path, list[Path]] = {}
        for path in paths:
            for folder in path.parents:
                under.setdefault(folder, []).append(path)
        return set(paths), under


def _keeps_most(change: Change) -> bool:
    """Whether a rewrite is an edit. A setting that gets another value is kept if other lines are."""
    if change.deleted or change.before is None:
        return False
    old, new = distinct_lines(change.before), distinct_lines(change.text)
    if _DATA_FILES.match(change.path.name):  # a secret that is dropped is gone, however many others stay
        names = {line.partition("=")[0] for line in new}
        if any(line.partition("=")[0] not in names for line in old if "=" in line and line[0] != "#"):
            return False
    return not old or 2 * len(old & new) > len(old)


def _holds_data(path: Path, in_git: bool) -> bool:
    if _MADE_FILES.match(path.name) or not path.is_file() or not path.stat().st_size:
        return False
    if (
        in_git
        and _MADE_FILES_IN_GIT.match(path.name)
        and not re.search(r"(?i)\.local\.|secret|config", path.name)
    ):
        return False
    if in_git and os.access(path, os.X_OK):
        with suppress(OSError), path.open("rb") as file:
            if file.read(4) in _EXECUTABLES:
                return False
    templates = (files.read(path.with_name(path.name + suffix)) for suffix in _TEMPLATES)
    return not any(each and each.text and each == files.read(path) for each in templates)
