"""Which files a `git commit` would hold, given what the line does before it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from timonel.actions.model import Action, Command
from timonel.actions.shell.git_facts import COMMIT_VALUED, split_git
from timonel.actions.shell.options import Options, parse
from timonel.actions.workspace import tidy

_EXCLUDES = (":!", ":^", ":(exclude)")


class UnknownPaths(Exception):
    """The paths that a git command is given are not known before it runs."""


class Index(NamedTuple):
    """A repository as the line finds it."""

    top: Path
    staged: frozenset[Path]
    unstaged: frozenset[Path]  # tracked, and changed
    untracked: frozenset[Path]  # and not ignored
    not_ignored: Callable[[Sequence[Path]], Iterable[Path]]
    files_under: Callable[[Path], Iterable[Path]]  # ignored or not
    holds: Callable[[Path], bool]  # whether a folder is in this repository


def is_commit(command: Command) -> bool:
    return command.commit_message is not None and _read(command)[0] == "commit"


def publishes(action: Action) -> bool:
    """Whether the call commits or pushes."""
    return any(each.words[0] == "git" and _read(each)[0] in ("commit", "push") for each in action.commands)


def files_in(commit: Command, action: Action, index: Index) -> list[Path]:
    """Returns the files that the commit would add or change. Raises UnknownPaths."""
    staged, taken = set(index.staged), set[Path]()
    done: dict[Path, int] = {}  # when each file was last committed or stashed by the line
    for command in (each for each in action.commands if each.order <= commit.order):
        if command.words[0] != "git" or not index.holds(command.folder):
            continue
        verb, options = _read(command)
        if verb not in ("add", "stage", "commit", "reset", "restore", "rm", "mv", "stash"):
            continue
        if options.has("--dry-run") or (verb != "commit" and options.has("-n")):
            continue
        named = _pathspecs(options, command.folder, index.top)
        tracked, loose = _changed(command, action, index, done)
        if verb in ("add", "stage"):
            if options.has("-f --force"):
                loose |= _forced(command, options, action, index)
            reached = tracked | staged | (set() if options.has("-u --update") else loose)
            staged -= {path for path in _deleted(command, action) if named(path)}
            if options.operands or options.has("-A --all -u --update"):
                staged |= {path for path in reached - _deleted(command, action) if named(path)}
        elif verb == "commit":
            taken = staged | tracked if options.has("-a --all") else set(staged)
            if options.operands:
                only = set(filter(named, staged | tracked))
                taken = staged | only if options.has("-i --include") else only
            if options.operands or options.has("-a --all"):
                taken -= _deleted(command, action)
            staged -= taken
            done |= dict.fromkeys(taken, command.order)
        elif verb == "mv":
            moved = [each for each in action.changes if each.order == command.order and not each.is_folder]
            staged = (staged | {each.path for each in moved}) - {each.path for each in moved if each.deleted}
        else:
            left = _taken_out(verb, options, staged | tracked, command.folder, index.top)
            staged -= left
            if verb == "stash":
                done |= dict.fromkeys(left, command.order)
    return sorted(taken)


def named_in(commit: Command, action: Action) -> tuple[list[Path], bool]:
    """Returns the paths that the line names for the commit, and whether it names files and nothing wider."""
    paths, is_wider = [], False
    for command in (
        each for each in action.commands if each.order <= commit.order and each.words[0] == "git"
    ):
        verb, options = _read(command)
        names = [name for name in options.operands if not name.startswith(":")]
        named = [tidy(command.folder / name) for name in names]
        if verb in ("add", "stage") or command.order == commit.order:
            paths += named
            is_wider |= options.has("-a -A --all -u --update") or not all(map(_is_like_a_file, names))
        elif verb in ("reset", "restore", "rm"):
            paths = [path for path in paths if named and path not in named]
    return paths, bool(paths) and not is_wider


def _read(command: Command) -> tuple[str, Options]:
    verb, *arguments = split_git(command.words[1:], command.folder)[0] or [""]
    valued = COMMIT_VALUED if verb == "commit" else "-m --message -s --source"
    return verb, parse(arguments, valued, attached="-S" if verb == "commit" else "")


def _is_like_a_file(name: str) -> bool:
    return "." in Path(name).name and not set(name) & set("*?$`") and not name.endswith((".", "/"))


def _changed(
    command: Command, action: Action, index: Index, done: Mapping[Path, int]
) -> tuple[set[Path], set[Path]]:
    """Returns the changed tracked files and the untracked ones, as the command finds them."""
    written = [
        each
        for each in action.changes
        if done.get(each.path, -1) < each.order < command.order and each.path.is_relative_to(index.top)
        if not each.deleted and not each.is_folder
    ]
    seen = set(index.not_ignored([each.path for each in written]) if written else ())
    new = {each.path for each in written if each.is_new or each.path in index.untracked} - done.keys()
    return set(index.unstaged - done.keys()) | (seen - new), set(index.untracked - done.keys()) | (seen & new)


def _deleted(command: Command, action: Action) -> set[Path]:
    return {each.path for each in action.changes if each.deleted and each.order < command.order}


def _forced(command: Command, options: Options, action: Action, index: Index) -> set[Path]:
    written = {each.path for each in action.changes if each.order < command.order and not each.is_folder}
    spellings = (
        name
        for each in (command, *command.variants)
        if each.words[0] == "git"
        for name in _read(each)[1].operands
    )
    places = {tidy(command.folder / name) for name in spellings} if options.operands else {index.top}
    return written | {path for place in places for path in index.files_under(place)}


def _taken_out(verb: str, options: Options, changed: set[Path], folder: Path, top: Path) -> set[Path]:
    """Returns the changed files that a reset, restore, rm or stash takes out of the index."""
    operands = options.operands
    if verb == "reset":
        if options.has("--soft"):
            return set()
        operands = [name for name in operands if name != "@" and not name.startswith("HEAD")]
    elif verb == "stash":
        action, *operands = operands or ["push"]
        if action not in ("push", "save") or options.has("-k --keep-index"):
            return set()
    elif verb == "restore" and not options.has("-S --staged"):
        return set()
    return set(filter(_pathspecs(Options(operands=operands), folder, top), changed))


def _pathspecs(options: Options, folder: Path, top: Path) -> Callable[[Path], bool]:
    """Returns a test for the files that the operands reach, which is all of them if there are none."""
    if options.has("--pathspec-from-file") or any(
        set(name) & set("$`") or name == "{}" for name in options.operands
    ):
        raise UnknownPaths("the command's paths are not known before it runs")
    included, excluded = list[str](), list[str]()
    for name in options.operands:
        prefix = next((each for each in _EXCLUDES if name.startswith(each)), "")
        name = name.removeprefix(prefix)
        place = top / name[2:] if name.startswith(":/") else folder / name
        (excluded if prefix else included).append(tidy(place).as_posix())

    def reaches(specs: list[str], path: Path) -> bool:
        name = path.as_posix()
        return any(
            f"{name}/".startswith(f"{spec}/") or fnmatchcase(name, spec) or fnmatchcase(name, f"{spec}/*")
            for spec in specs
        )

    return lambda path: (not included or reaches(included, path)) and not reaches(excluded, path)
