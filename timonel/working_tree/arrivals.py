"""Lines that came from elsewhere in the repository, by a merge, a revert or a stash, and so are not new."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from timonel.actions.model import Action, Change, added_lines, lines_of
from timonel.util.immutable import immutable
from timonel.working_tree import files
from timonel.working_tree.git import Git

MAX_ARRIVALS = 10
_MAX_COMPARED = 100  # files, in the search for a squashed branch

_COMMIT = re.compile(r"^(?:commit )?([0-9a-f]{40,64})\b", re.MULTILINE)
_MOVE_OF_HEAD = re.compile(r"^(\w+) (\w+) [^\t\n]*> (\d+) [-+]\d{4}\t?(.*)", re.MULTILINE)  # in its reflog
_BRINGS = re.compile(
    r"revert: |(?:pull\b.*|merge (?:origin|upstream)/\S+): (?:Fast-forward|Merge made)"
    r"|pull\b[^:]* \(start\): |rebase \(start\): checkout (?:origin|upstream)/"
)

_Edit = tuple[files.Content | None, files.Content | None]  # a file before and after


@immutable
class Arrival:
    """The changes from one commit to another."""

    base: str  # "" for none
    commit: str
    left_out: frozenset[str] = frozenset()  # files


def unfinished(git: Git, head: str) -> list[Arrival]:
    """Returns the changes of a merge, squash, cherry-pick, rebase or revert that is not yet committed."""
    folder = git.own_folder()
    merged = _commits_in(folder / "MERGE_HEAD") + _commits_in(folder / "SQUASH_MSG")[:1]
    picked = _commits_in(folder / "CHERRY_PICK_HEAD") + _commits_in(folder / "REBASE_HEAD")
    return [
        *(Arrival(git.merge_base(head, each), each) for each in merged if git.commit(each)),
        *(Arrival(git.commit(f"{each}^"), each) for each in picked if git.commit(each)),
        *(
            Arrival(each, parent)
            for each in _commits_in(folder / "REVERT_HEAD")
            if (parent := git.commit(f"{each}^"))
        ),
    ]


def finished(git: Git, old_head: str, head: str, names: Sequence[str]) -> list[Arrival]:
    """Returns the changes of the branches that were merged since `old_head`.

    A squash leaves no trace in the history, so its branch is known by a file that is now just as it has it.
    """
    merged = git.merged_between(old_head, head) if old_head and old_head != head else []
    tips, names = git.unmerged_tips(head) if head else [], names[:_MAX_COMPARED]
    now, earlier, *theirs = git.blob_ids([":0", old_head, *tips], names) if tips and old_head else ([], [])
    changed = {pair for pair in enumerate(now) if pair[1] and pair[1] != earlier[pair[0]]}
    merged += [
        tip for tip, blobs in zip(tips, theirs, strict=False) if not changed.isdisjoint(enumerate(blobs))
    ]
    return [Arrival(git.merge_base(old_head, each), each) for each in merged[:MAX_ARRIVALS]]


def pulled_or_reverted(git: Git, since: int) -> list[Arrival]:
    """Returns what pulls and reverts have brought since that Unix time, however new their commits are.

    Files that were committed here meanwhile are left out, since the turn's own lines may have come back.
    """
    log = files.read(git.own_folder() / "logs" / "HEAD")
    moves = [each for each in _MOVE_OF_HEAD.findall((log and log.text) or "") if int(each[2]) >= since]
    brought = [(old, new) for old, new, _, why in moves if _BRINGS.match(why)][-MAX_ARRIVALS:]
    if not brought or not all(old.strip("0") for old, *_ in moves):  # a first commit has nothing before it
        return []
    made = (
        (old, new) for old, new, _, why in moves if not (_BRINGS.match(why) or why.startswith("checkout: "))
    )
    own = frozenset(name for old, new in made for name in git.between(old, new))
    return [Arrival(git.merge_base(old, new), new, own) for old, new in brought]


def stashed(git: Git, stashes: Iterable[str]) -> list[Arrival]:
    """Returns the changes in the stashes, whether or not they were applied."""
    found = []
    for stash in stashes:
        if base := git.commit(f"{stash}^1"):
            untracked = git.commit(f"{stash}^3")
            found += [Arrival(base, stash), *([Arrival("", untracked)] if untracked else [])]
    return found


def without(action: Action, arrivals: Sequence[Arrival], git: Git) -> Action:
    """Returns the action without the lines that arrived, or the files in which nothing else changed."""
    changes = {change.path.relative_to(git.top).as_posix(): change for change in action.changes}
    edits: dict[str, list[_Edit]] = {}
    for arrival in dict.fromkeys(arrivals):
        names = [name for name in git.between(arrival.base, arrival.commit) if name in changes]
        names = [name for name in names if name not in arrival.left_out]
        bases = git.contents(arrival.base, names) if arrival.base else {}
        theirs = git.contents(arrival.commit, names)
        for name in names:
            edits.setdefault(name, []).append((files.stored(bases, name), files.stored(theirs, name)))
    rest = (_less(change, edits[name]) if name in edits else change for name, change in changes.items())
    return replace(action, changes=tuple(filter(None, rest)))


def _less(change: Change, edits: list[_Edit]) -> Change | None:
    if change.deleted:
        return None if any(theirs is None for _, theirs in edits) else change
    if any(theirs and theirs.text == change.after for _, theirs in edits):
        return None
    gained: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    for edit in edits:
        old, new = (_count(each.text if each else None) for each in edit)
        gained, dropped = gained | (new - old), dropped | (old - new)
    ours = lines_of((change.before if change.carried is None else change.carried) or "")
    now, carried = _count(change.after), [*ours, *gained.elements()]
    if change.after is not None and not now - Counter(carried) and not Counter(ours) - now - dropped:
        return None
    is_new = change.is_new and not any(theirs for _, theirs in edits)
    return replace(
        change,
        before=_without_lines(change.before, dropped & (_count(change.before) - now)),
        carried="".join(f"{line}\n" for line in carried),
        is_new=is_new,
    )


def _without_lines(text: str | None, dropped: Counter[str]) -> str | None:
    """Takes out the lines that an arrival removed, so that the turn is not taken to have removed them."""
    if text is None or not dropped:
        return text
    kept = added_lines(list(dropped.elements()), lines_of(text))
    return "".join(f"{line}\n" for _, line in kept)


def _count(text: str | None) -> Counter[str]:
    return Counter(lines_of(text or ""))


def _commits_in(path: Path) -> list[str]:
    content = files.read(path)
    return _COMMIT.findall(content.text or "")[:MAX_ARRIVALS] if content else []
