"""The uncommitted work that a command or a change would discard."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from timonel.actions.model import Change, Command, lines_of
from timonel.actions.shell.git_facts import split_git
from timonel.actions.shell.options import Options, parse
from timonel.actions.workspace import tidy
from timonel.settings.checkouts import git_root
from timonel.settings.places import expand
from timonel.util.immutable import immutable
from timonel.working_tree import files
from timonel.working_tree.git import Git, GitError, Uncommitted, repository

_VALUED = (
    "-b -B -c -C --orphan --source -e --exclude -m --message --conflict --pathspec-from-file --depth --branch"
)
_A_SIDE = "--ours --theirs"
_STASH = re.compile(r"\d+|stash@\{\d+\}")


@immutable
class Stash:
    commit: str
    made_at: int  # Unix time, in whole seconds


_IsOwn = Callable[[Path, Stash | None], bool]  # of a file's content in that stash, or in the working tree


@dataclass
class _Call:
    command: Command
    env: Mapping[str, str]

    @cached_property
    def words(self) -> list[str]:
        words = split_git(self.command.words[1:], self.command.folder)[0]
        home = Path(self.env.get("HOME") or self.env.get("USERPROFILE") or "~")
        return [str(expand(word, home)) if word.startswith("~/") else word for word in words] or [""]

    @cached_property
    def options(self) -> Options:
        return parse(self.words[1:], _VALUED + (" -s" if self.words[0] == "restore" else ""))

    @cached_property
    def git(self) -> Git:
        return repository(self.command.folder, self.env)

    @cached_property
    def earlier(self) -> list["_Call"]:
        """The git commands that must have succeeded before this one."""
        return [_Call(each, self.env) for each in self.command.chained if each.words[0] == "git"]

    @cached_property
    def is_in_new_repository(self) -> bool:
        """Whether its chain makes the repository, so that the one around its folder is not at stake."""
        folder = self.command.folder
        return any(each.makes(folder) for each in self.earlier) and not any(folder.glob("*"))

    def makes(self, folder: Path) -> bool:
        match self.words[0], self.options.operands:
            case "clone", [address]:
                place = re.split("[/:]", address.rstrip("/"))[-1].removesuffix(".git")
            case ("clone", [*_, place]) | ("init", [place]) | ("worktree", ["add", place, *_]):
                pass
            case "init", []:
                place = "."
            case _:
                return False
        return tidy(self.command.folder / place) == folder

    def uncommitted(self, pathspecs: list[str] | None = None) -> list[Uncommitted]:
        """Lists the uncommitted files at the command's pathspecs, or in the whole repository for None."""
        if self.options.has("--pathspec-from-file") or any(
            re.search("[$`]|^{}$", each) for each in pathspecs or ()
        ):
            raise GitError("the command's paths are not known before it runs")
        if pathspecs is None:
            return self.git.uncommitted()
        return self.git.uncommitted(self.command.folder, pathspecs) if pathspecs else []

    def tracked(self, pathspecs: list[str] | None = None) -> list[str]:
        return [
            each.name for each in self.uncommitted(pathspecs) if each.has_content and not each.is_untracked
        ]

    def unstaged(self, pathspecs: list[str]) -> list[str]:
        return [each.name for each in self.uncommitted(pathspecs) if each.is_unstaged]

    def in_the_way(self, revision: str, pathspecs: list[str] | None = None) -> list[str]:
        """Tracked changes, and the untracked files that the revision has too."""
        entries = [each for each in self.uncommitted(pathspecs) if each.has_content]
        untracked = [each.name for each in entries if each.is_untracked]
        commit = self.git.commit(revision) if untracked and revision != "HEAD" else ""
        overwritten = self.git.contents(commit, untracked) if commit else {}
        return [each.name for each in entries if not each.is_untracked or each.name in overwritten]


class AtStake:
    """The uncommitted files of each repository that one call touches, for which git is asked once."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.top_of = cache(git_root)
        self._by_place = cache(self._list)

    def at(self, path: Path, top: Path) -> list[Path]:
        """Returns the file itself, or the files under a folder."""
        return self._by_place(top).get(path, [])

    def _list(self, top: Path) -> dict[Path, list[Path]]:
        by_place: dict[Path, list[Path]] = {}
        for path in (top / each.name for each in Git(top, top, self._env).uncommitted() if each.has_content):
            for place in (path, *path.parents):
                by_place.setdefault(place, []).append(path)
        return by_place


def lost_files(
    subject: Command | Change,
    env: Mapping[str, str],
    at_stake: AtStake | None = None,
    is_own: _IsOwn = lambda path, stash: False,
) -> list[Path]:
    """The files whose uncommitted content it would discard. Ignored files do not count, nor one's own work.

    Pass the same `at_stake` for all the changes of a call, so that git is asked once for each repository.
    """
    if isinstance(subject, Command) and subject.words[0] == "git":
        call = _Call(subject, env)
        if call.words[0] == "stash" and not call.is_in_new_repository:
            return _lost_with_stashes(call, is_own)
    return [path for path in _lost_from_tree(subject, env, at_stake) if not is_own(path, None)]


def _lost_from_tree(
    subject: Command | Change, env: Mapping[str, str], at_stake: AtStake | None
) -> list[Path]:
    if isinstance(subject, Change):
        return _lost_by_change(subject, env, at_stake or AtStake(env))
    if subject.words[0] == "git" and (lost := _lost_by_git(subject, env)) is not None:
        return lost
    lost = _uncommitted(list(subject.erases), env)
    return sorted(set(lost) - _saved_by_chain(subject, env)) if lost else []


def _uncommitted(paths: list[Path], env: Mapping[str, str]) -> list[Path]:
    present = dict.fromkeys(path for path in paths if os.path.lexists(path))
    outermost = [path for path in present if not any(parent in present for parent in path.parents)]
    by_top: dict[Path, list[Path]] = {}
    for path in outermost:
        if top := git_root(path.parent if path.is_symlink() else path):  # elsewhere, nothing is uncommitted
            by_top.setdefault(top, []).append(path)
    return [
        top / entry.name
        for top, inside in by_top.items()
        for entry in Git(top, top, env).uncommitted_at(inside)
        if entry.has_content
    ]


def _lost_by_change(change: Change, env: Mapping[str, str], at_stake: AtStake) -> list[Path]:
    if not change.erases or not (
        top := at_stake.top_of(change.path if change.is_folder else change.path.parent)
    ):
        return []
    if change.deleted or change.before is None:
        return at_stake.at(change.path, top)
    old, new = distinct_lines(change.before), distinct_lines(change.text)
    if (old and old <= new) or not at_stake.at(change.path, top):
        return []
    name = change.path.relative_to(top).as_posix()
    committed = files.stored(Git(top, top, env).contents("HEAD", [name]), name)
    work = old - distinct_lines(committed.text if committed else None)
    # A rewrite that keeps most of the uncommitted lines is an edit.
    return [change.path] if work and 2 * len(work & new) <= len(work) else []


def distinct_lines(text: str | None) -> set[str]:
    return {line.strip() for line in lines_of(text or "")} - {""}


def cleaned_when_ignored(command: Command, env: Mapping[str, str]) -> list[Path]:
    """Returns the files and folders that a `git clean -x` or `-X` would remove."""
    call = _Call(command, env)
    options = call.options
    if (
        call.words[0] != "clean"
        or not options.has("-x -X")
        or call.is_in_new_repository
        or not _really_cleans(call)
    ):
        return []
    if any(each.words[0] == "stash" and each.options.has("-a --all") for each in call.earlier):
        return []
    call.uncommitted(options.operands)  # raises if they are not known
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f", "--force")]
    flags += (f"--exclude={each}" for each in options.values("-e --exclude"))
    return call.git.cleaned(command.folder.resolve(), flags, options.operands)


def _lost_by_git(command: Command, env: Mapping[str, str]) -> list[Path] | None:
    """Returns the files that a git command would discard, or None if it is of no kind that discards."""
    call = _Call(command, env)
    if call.words[0] == "worktree":
        return _worktree(call)
    if not (lose := _SUBCOMMANDS.get(call.words[0])):
        return None
    lost = set() if call.is_in_new_repository else {call.git.top / name for name in lose(call)}
    return sorted(lost - _saved_by_chain(command, env)) if lost else []


def _saved_by_chain(command: Command, env: Mapping[str, str]) -> set[Path]:
    """Returns the files that are committed or stashed earlier in the chain, as by `git stash && …`."""
    saved: set[Path] = set()
    staged: set[Path] = set()
    for call in (each for each in _Call(command, env).earlier if not each.is_in_new_repository):
        subcommand, options = call.words[0], call.options
        verb, *paths = options.operands or ["push"]
        if subcommand == "add":
            added = call.uncommitted(options.operands or None)
            staged |= {
                call.git.top / each.name for each in added if not (each.is_untracked and options.has("-u"))
            }
        elif subcommand == "commit":
            whole = [each for each in call.uncommitted() if not each.is_untracked]
            saved |= staged | {
                call.git.top / each.name for each in whole if options.has("-a --all") or not each.is_unstaged
            }
        elif subcommand == "stash" and verb in ("push", "save"):
            entries = call.uncommitted(paths if paths and verb == "push" else None)
            takes_all = options.has("-u --include-untracked -a --all")
            saved |= staged | {
                call.git.top / each.name for each in entries if takes_all or not each.is_untracked
            }
    return saved


def _checkout(call: _Call) -> list[str]:
    options, operands = call.options, call.options.operands
    if "--" in call.words:
        paths = call.words[call.words.index("--") + 1 :]
        revision = next(iter(operands[: len(operands) - len(paths)]), "")
    elif options.has("-b -B --orphan") or not operands:
        revision, paths = next(iter(operands), "HEAD"), []
    elif operands[0] == "-" or (operands[0] != "." and call.git.commit(operands[0])):
        revision, *paths = operands
    else:
        revision, paths = "", operands
    if options.has(_A_SIDE):
        return _take_a_side(call, paths)
    if paths or options.has("--pathspec-from-file"):
        return call.in_the_way(revision, paths) if revision else call.unstaged(paths)
    return call.in_the_way(revision or "HEAD") if options.has("-f --force") else []


def _take_a_side(call: _Call, paths: list[str]) -> list[str]:
    """Leaves out the files in conflict, both of whose sides are committed."""
    return [each.name for each in call.uncommitted(paths) if each.is_unstaged and not each.is_in_conflict]


def _switch(call: _Call) -> list[str]:
    if call.options.has("-f --force"):
        return call.in_the_way(next(iter(call.options.operands), "HEAD"))
    return call.tracked() if call.options.has("--discard-changes") else []


def _restore(call: _Call) -> list[str]:
    options, source = call.options, call.options.value("-s --source")
    if options.has(_A_SIDE):
        return _take_a_side(call, options.operands)
    if options.has("-S --staged"):
        return call.in_the_way(source or "HEAD", options.operands) if options.has("-W --worktree") else []
    unstaged = call.unstaged(options.operands)  # what is staged stays in the index
    overwritten = set(call.in_the_way(source, options.operands)) - set(call.tracked()) if source else ()
    return [*unstaged, *overwritten]


def _reset(call: _Call) -> list[str]:
    if call.options.has("--hard"):
        return call.in_the_way(next(iter(call.options.operands), "HEAD"))
    if call.options.has("--merge"):
        return [each.name for each in call.uncommitted() if each.state in ("M.", "A.")]
    return []


def _clean(call: _Call) -> list[str]:
    options = call.options
    if options.has("-X") or not _really_cleans(call):
        return []
    call.uncommitted(options.operands)  # raises if they are not known
    reaches_folders = options.has("-d") or bool(options.operands)
    excluded = options.values("-e --exclude")
    return call.git.untracked(call.command.folder, options.operands, excluded, in_folders=reaches_folders)


def _really_cleans(call: _Call) -> bool:
    if call.options.has("-n --dry-run"):
        return False
    return call.options.has("-f --force") or call.git.setting("clean.requireForce") == "false"


def _lost_with_stashes(call: _Call, is_own: _IsOwn) -> list[Path]:
    verb = next(iter(call.options.operands), "")
    if verb not in ("drop", "clear"):
        return []
    # Newest first, as the chain leaves them: a commit, the files of one that it makes, or none once applied.
    stack: list[str | list[str]] = [*call.git.stashes()]
    for each in call.earlier:
        if each.words[0] != "stash" or each.is_in_new_repository or each.git.top != call.git.top:
            continue
        earlier_verb = next(iter(each.options.operands), "push")
        if earlier_verb in ("push", "save") or "--" in each.words:
            takes_all = each.options.has("-u --include-untracked -a --all")
            names = [it.name for it in each.uncommitted() if takes_all or not it.is_untracked]
            stack[:0] = [names] if names else []
        elif earlier_verb in ("apply", "pop", "drop"):
            stack[_named_stash(each)] = [[]] if earlier_verb == "apply" else []
    lost: set[Path] = set()
    for stash in stack if verb == "clear" else stack[_named_stash(call)]:
        made = Stash(stash, call.git.committed_at(stash)) if isinstance(stash, str) else None
        names = _unapplied(call.git, stash) if isinstance(stash, str) else stash
        lost.update(path for name in names if not is_own(path := call.git.top / name, made))
    return sorted(lost)


def _named_stash(call: _Call) -> slice:
    name = next(iter(call.options.operands[1:]), "0")
    if not _STASH.fullmatch(name):
        raise GitError("the stash is not known before the command runs")
    number = int(re.sub(r"\D", "", name)[:9])
    return slice(number, number + 1)


def _unapplied(git: Git, stash: str) -> list[str]:
    """Returns the files whose stashed changes have not reached the working tree."""
    names = git.stashed(stash)
    bases = git.contents(f"{stash}^1", names)
    stashed = git.contents(stash, names) | git.contents(f"{stash}^3", names)

    def is_applied(name: str) -> bool:
        path = git.top / name
        versions = files.stored(bases, name), files.stored(stashed, name), files.read(path)
        base, theirs, now = (distinct_lines(each.text if each else None) for each in versions)
        if not theirs or theirs == base:  # it is binary or too large, or its lines have only moved
            with suppress(OSError):
                return path.stat().st_size == len(stashed[name] or b"") and path.read_bytes() == stashed[name]
            return False
        work, kept = (theirs - base, now) if theirs - base else (base - theirs, base - now)
        return work <= kept

    return [name for name in stashed.keys() - git.conflicted_with(stash) if not is_applied(name)]


def _remove(call: _Call) -> list[str]:
    is_forced = call.options.has("-f --force") and not call.options.has("-n --dry-run --cached")
    return call.tracked(call.options.operands) if is_forced else []


def _read_tree(call: _Call) -> list[str]:
    is_forced = call.options.has("--reset") and call.options.has("-u")
    return call.in_the_way(next(iter(call.options.operands), "HEAD")) if is_forced else []


def _checkout_index(call: _Call) -> list[str]:
    if not call.options.has("-f --force") or call.options.has("--prefix --temp"):
        return []
    return call.unstaged(["."] if call.options.has("-a --all") else call.options.operands)


def _worktree(call: _Call) -> list[Path]:
    verb, *named = call.options.operands or [""]
    if verb != "remove" or not named or not call.options.has("-f --force"):
        return []
    folder = (call.command.folder / named[0]).resolve()
    if not folder.is_dir():  # git also takes the last part of its path
        folder = next((each for each in call.git.worktrees() if each.match(named[0] or "?")), folder)
    if not folder.is_dir():
        return []
    git = repository(folder, call.env)
    return [git.top / each.name for each in git.uncommitted() if each.has_content]


_SUBCOMMANDS: dict[str, Callable[[_Call], list[str]]] = {
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "reset": _reset,
    "clean": _clean,
    "rm": _remove,
    "read-tree": _read_tree,
    "checkout-index": _checkout_index,
}
