"""What `timonel audit` looks at: whole files, the index, or the working tree against a commit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from timonel.actions.model import Action
from timonel.settings.checkouts import git_root
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.working_tree import arrivals, files
from timonel.working_tree.git import Git


def whole_files(paths: Sequence[Path], env: Mapping[str, str]) -> Action:
    """Every line counts as added."""
    found = (file for path in paths for file in files_at(path.resolve(), env))
    return files.as_action({file: (None, files.read(file)) for file in found})


def staged(folder: Path, only: Sequence[Path], env: Mapping[str, str]) -> Action:
    # For `git commit -a`, git hands its hooks another index.
    git = _repository(folder, env, env.get("GIT_INDEX_FILE", ""))
    head = git.commit("HEAD")
    names = git.staged(head)
    befores, afters = git.contents(head, names) if head else {}, git.contents("", names)
    action = files.as_action(
        {git.top / name: (files.stored(befores, name), files.stored(afters, name)) for name in names},
        {path.resolve() for path in only},
    )
    action = replace(action, changes=tuple(replace(each, is_staged=True) for each in action.changes))
    return arrivals.without(action, arrivals.unfinished(git, head), git)


def since(revision: str | None, folder: Path, only: Sequence[Path], env: Mapping[str, str]) -> Action:
    """The working tree with its untracked files, against the revision or else HEAD."""
    git = _repository(folder, env)
    head, tracked, untracked = git.status()
    base = head if revision is None else git.commit(revision)
    if revision is not None and not base:
        raise TimonelError(f"{one_line(revision, 80)} names no commit. In a shallow clone, fetch it first.")
    written = [name for name in untracked if not files.is_generated(name)]
    names = sorted({*git.between(base, head), *tracked, *written})
    befores = git.contents(base, names) if base else {}
    action = files.as_action(
        {git.top / name: (files.stored(befores, name), files.read(git.top / name)) for name in names},
        {path.resolve() for path in only},
    )
    return arrivals.without(action, arrivals.unfinished(git, head), git)


def files_at(path: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """The file, or a folder's files without those that git ignores."""
    if not path.is_dir():
        yield path
    elif (top := git_root(path)) and not (git := Git(top, path, env)).ignores_folder():
        yield from (top / name for name in git.files() if not files.is_generated(name))
    else:
        yield from (path / name for name in files.walk(path))


def _repository(folder: Path, env: Mapping[str, str], index: str = "") -> Git:
    if not (top := git_root(folder.resolve())):
        raise TimonelError(f"{folder} is in no git repository. Name the files to audit instead.")
    return Git(top, top, env, index)
