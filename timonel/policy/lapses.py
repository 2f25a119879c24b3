"""Why a standard that was in force has stopped working, and how the person is told."""

import os
from collections.abc import Sequence
from pathlib import Path

from timonel.lessons.library import is_audited
from timonel.lessons.stored import read_lesson
from timonel.rules.compiler import first_problem
from timonel.util.files import name_behind_placeholder
from timonel.util.immutable import immutable
from timonel.util.text import one_line
from timonel.util.translatable import gettext, ngettext
from timonel.vault.note import Note, NoteStatus, rules_in
from timonel.vault.note_files import misplaced_rule, read_page, read_start

_MAX_IDS = 8


@immutable
class StandIn:
    """The last good version of a note."""

    note: Note
    cause: str
    is_vault_at_fault: bool


def fault_in_file(path: Path, former_rule: object) -> str | None:
    """Returns what is wrong with the file: empty if a person may have meant it, and None if it is gone."""
    try:
        content = read_start(str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return gettext("it cannot be read: {cause}.", cause=error.strerror)
    note, cause = read_page(content, path)
    if not note:
        return cause or (
            gettext("it no longer has a note's front matter.") if content.strip() else gettext("it is empty.")
        )
    if note.has_rule:
        return rule_problem(note) if is_audited(note) else ""
    return lost_rule(note, former_rule) if note.status is NoteStatus.ACTIVE else ""


def rule_problem(note: Note) -> str:
    return first_problem(read_lesson(note).rules)


def lost_rule(note: Note, former: object) -> str:
    """What is wrong, if a note has no rule now but the one that it had is still in the file."""
    if not isinstance(former, dict | list):
        return ""
    is_renamed = former in note.meta.values()
    is_unindented = "rule" in note.meta and any(key in note.meta for rule in rules_in(former) for key in rule)
    is_below = note.body.startswith("rule:") or "\nrule:" in note.body.partition("\n\n")[0]
    remedy = gettext(
        "its rule is out of place. Write `rule:` in the front matter, and indent its keys under it."
    )
    return misplaced_rule(note) or (remedy if is_renamed or is_unindented or is_below else "")


def fault_on_the_way(path: Path, vault: Path, was_mounted: bool) -> str:
    """Why a file is missing from a vault that is there. Empty if it was deleted."""
    gone = path
    while not os.path.exists(gone.parent):
        gone = gone.parent
    if os.path.islink(gone):
        return gettext("{path} is a link to something that is not there.", path=gone)
    if was_mounted and not is_on_other_device(gone.parent, vault):
        return gettext("{folder} is no longer mounted.", folder=gone.parent)
    if gone.name in map(name_behind_placeholder, _names_in(gone.parent)):
        return gettext(
            "your cloud folder keeps only a placeholder for it. Set the vault to stay on this machine."
        )
    return ""


def vault_fault(vault: Path, *, has_marker: bool) -> str:
    if not os.path.isdir(vault):
        return gettext("The vault {vault} is not there. Mount it, or mend the setting `vault`.", vault=vault)
    if has_marker:
        return gettext(
            "The vault {vault} has lost its newer notes, as a restored backup would. Bring them back.",
            vault=vault,
        )
    return gettext(
        "The vault {vault} is not the folder that it was, and may be unmounted. Bring it back.", vault=vault
    )


def has_entries(folder: Path) -> bool:
    return bool(_names_in(folder))


def is_on_other_device(path: Path, vault: Path) -> bool:
    """Compares folders, since a layered file system may give a file a device of its own."""
    real = os.path.realpath(path)
    try:
        return os.stat(real if os.path.isdir(real) else os.path.dirname(real)).st_dev != os.stat(vault).st_dev
    except OSError:
        return False


def in_words(stand_ins: Sequence[StandIn], record: Path) -> tuple[str, ...]:
    """Returns a sentence for each fault. It says first what still applies, since a long one is cut."""
    by_cause: dict[str, list[str]] = {}
    for each in stand_ins:
        if each.is_vault_at_fault:
            by_cause.setdefault(each.cause, []).append(each.note.id)
    lines = [
        gettext(
            "{cause} Meanwhile the last good version holds for {rules}. To end one, run `timonel "
            "lessons retire ID`. To end all, delete {record}",
            cause=cause,
            rules=_listed(ids),
            record=record,
        )
        for cause, ids in by_cause.items()
    ]
    lines += [
        gettext(
            "The last good version of {id} holds until you mend, retire or delete it. {path}: {cause}",
            id=one_line(each.note.id, 80),
            path=each.note.path,
            cause=each.cause,
        )
        for each in stand_ins
        if not each.is_vault_at_fault
    ]
    return tuple(lines)


def reverted(vault: Path, ids: Sequence[str]) -> str:
    return gettext(
        "The vault {vault} seems to be an older copy, with other versions of {rules}. Check them.",
        vault=vault,
        rules=_listed(ids),
    )


def _listed(ids: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 40) for name in sorted(ids)[:_MAX_IDS])
    shown = gettext("{items} and others", items=shown) if len(ids) > _MAX_IDS else shown
    return ngettext("{number} rule: {ids}", "{number} rules: {ids}", len(ids), ids=shown)


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
