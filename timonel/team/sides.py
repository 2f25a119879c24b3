"""A file as one side has it, the vault or the repository, and whether it may travel."""

from dataclasses import dataclass
from pathlib import Path

from timonel.lessons.stored import holds_unshared_keys, read_lesson
from timonel.settings.layer import MAX_BYTES as MAX_SETTINGS_BYTES
from timonel.settings.team_layer import parse_team_layer
from timonel.team.paths import SETTINGS, key_of
from timonel.util.errors import SettingsError
from timonel.util.files import is_conflict_copy
from timonel.util.scrub import line_with_secret
from timonel.vault.note import MAX_NOTE_BYTES, Note, NoteStatus, with_plain_line_ends
from timonel.vault.note_files import read_page

NOT_A_NOTE = "it is not a note."


@dataclass(frozen=True, slots=True)
class File:
    path: str
    text: str = ""
    personal: bool = False  # private or pending
    held: str = ""  # why neither side's file may replace the other's
    newly_retired: bool = False


Side = dict[str, File]  # by `paths.key_of`


def plain_text(content: bytes) -> str:
    """A BOM or other line ends are no edit."""
    return with_plain_line_ends(content.decode(errors="surrogateescape"))


def incoming(path: str, content: bytes, agreed: str | None) -> File:
    file = _read(path, content, agreed)
    return File(path, held="it is private or pending.") if file.personal else file


def outgoing(path: str, content: bytes, agreed: str | None) -> File:
    file = _read(path, content, agreed)
    if file.text == agreed or file.personal or file.held:
        return file
    if line := line_with_secret(file.text, agreed or ""):
        return File(path, held=f"line {line} looks like a secret. Take it out.")
    if agreed is None and line_with_secret(path):
        return File(path, held="its name looks like a secret. Rename it.")
    if key_of(path) != SETTINGS and _adds_unshared_keys(content, agreed, path):
        return File(path, held="it holds your own words, or a proposal. The next sync takes them out.")
    if key_of(path) == SETTINGS:
        try:
            parse_team_layer(file.text, Path(path), {})
        except SettingsError as error:
            return File(path, held=str(error).removeprefix(str(Path(path))).lstrip(": "))
    return file


def _adds_unshared_keys(content: bytes, agreed: str | None, path: str) -> bool:
    """A sync takes them out before it reads the vault, so this guards against an edit in between."""
    new, old = (read_page(each, Path(path)).note for each in (content, (agreed or "").encode()))
    return bool(new and holds_unshared_keys(new) and not (old and holds_unshared_keys(old)))


def _read(path: str, content: bytes, agreed: str | None) -> File:
    text = plain_text(content)
    if text == agreed and len(content) <= MAX_NOTE_BYTES:
        return File(path, text)  # examined when it first travelled
    if key_of(path) == SETTINGS:
        if len(content) > MAX_SETTINGS_BYTES or content.decode(errors="replace").encode() != content:
            return File(path, held=f"it is not UTF-8 text of at most {MAX_SETTINGS_BYTES:,} bytes.")
        return File(path, text)
    note, cause = read_page(content, Path(path))
    if not note:
        return File(path, held=cause or NOT_A_NOTE)
    if not note.is_personal and (fault := _fault(path, note)):
        return File(path, held=fault)
    return File(path, text, note.is_personal, newly_retired=note.status is NoteStatus.RETIRED)


def _fault(path: str, note: Note) -> str:
    """A rule that cannot be enforced would take the place of one that can."""
    if is_conflict_copy(path):
        return "it is a conflict copy from a file-syncing service. Keep what you need of it, and delete it."
    rules = read_lesson(note).rules if note.status is NoteStatus.ACTIVE else ()
    return next((f"its rule does not compile. {rule.problem}" for rule in rules if rule.problem), "")
