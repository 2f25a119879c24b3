"""Reads the two sides of a sync, the vault and the repository, and says which files may travel."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import anyio.to_thread

from timonel.lessons.stored import read_lesson, split_unshared
from timonel.settings.layer import MAX_BYTES as MAX_SETTINGS_BYTES
from timonel.settings.team_layer import parse_team_layer
from timonel.team.paths import SETTINGS, folders_of, is_safe, is_vault_place, key_of
from timonel.team.repository import Repository, Tree
from timonel.util.errors import SettingsError, TimonelError
from timonel.util.files import is_conflict_copy, is_markdown, name_behind_placeholder
from timonel.util.immutable import immutable
from timonel.util.scrub import line_with_secret
from timonel.vault.note import MAX_NOTE_BYTES, Note, NoteStatus, with_plain_line_ends
from timonel.vault.note_files import read_page, read_start
from timonel.vault.snapshot import Snapshot

NOT_A_NOTE = "it is not a note."
MAX_FILES = 50_000
MAX_BYTES = 200_000_000
_LINKED = "it is reached through a symbolic link. Move it into the vault."
_EVICTED = "your cloud folder keeps only a placeholder for it. Set the vault to stay on this machine."


@immutable(slots=True)
class File:
    path: str
    text: str = ""
    personal: bool = False  # private or pending
    problem: str = ""  # why neither side's file may replace the other's
    newly_retired: bool = False


Side = dict[str, File]  # by `paths.key_of`


def plain_text(content: bytes) -> str:
    """Decodes a file without its BOM and with `\\n` line ends, so that neither counts as an edit."""
    return with_plain_line_ends(content.decode(errors="surrogateescape"))


def incoming(path: str, content: bytes, agreed: str | None) -> File:
    file, _ = _read_file(path, content, agreed)
    return File(path, problem="it is private or pending.") if file.personal else file


def outgoing(path: str, content: bytes, agreed: str | None) -> File:
    file, note = _read_file(path, content, agreed)
    if file.text == agreed or file.personal or file.problem:
        return file
    if line := line_with_secret(file.text, agreed or ""):
        return File(path, problem=f"line {line} looks like a secret. Take it out.")
    if agreed is None and line_with_secret(path):
        return File(path, problem="its name looks like a secret. Rename it.")
    # A sync takes them out before it reads the vault, so this guards against an edit in between.
    if note and adds_unshared_keys(note, agreed):
        return File(path, problem="it holds your own words, or a proposal. The next sync takes them out.")
    if key_of(path) == SETTINGS:
        try:
            parse_team_layer(file.text, Path(path), {})
        except SettingsError as error:
            return File(path, problem=str(error).removeprefix(str(Path(path))).lstrip(": "))
    return file


def adds_unshared_keys(note: Note, teams_text: str | None) -> bool:
    """Whether the note has a quote or a proposal that the team's text of it lacks."""
    if not (mine := split_unshared(dict(note.meta))[1]):
        return False
    teams = read_page((teams_text or "").encode(), note.path).note
    return not teams or any(teams.meta.get(name) != value for name, value in mine.items())


def _read_file(path: str, content: bytes, agreed: str | None) -> tuple[File, Note | None]:
    """Returns the file and, if it had to be parsed and is sound, its note."""
    text = plain_text(content)
    if text == agreed and len(content) <= MAX_NOTE_BYTES:
        return File(path, text), None  # examined when it first travelled
    if key_of(path) == SETTINGS:
        if len(content) > MAX_SETTINGS_BYTES or content.decode(errors="replace").encode() != content:
            return File(path, problem=f"it is not UTF-8 text of at most {MAX_SETTINGS_BYTES:,} bytes."), None
        return File(path, text), None
    note, cause = read_page(content, Path(path))
    if not note:
        return File(path, problem=cause or NOT_A_NOTE), None
    if not note.is_personal and (fault := _fault(path, note)):
        return File(path, problem=fault), None
    return File(path, text, note.is_personal, newly_retired=note.status is NoteStatus.RETIRED), note


def _fault(path: str, note: Note) -> str:
    """Returns why a note must not travel: it would take the place of one that works."""
    if is_conflict_copy(path):
        return "it is a conflict copy from a file-syncing service. Keep what you need of it, and delete it."
    rules = read_lesson(note).rules if note.status is NoteStatus.ACTIVE else ()
    return next((f"its rule does not compile. {rule.problem}" for rule in rules if rule.problem), "")


async def read_team(repository: Repository, tree: Tree, agreed: Mapping[str, str]) -> Side:
    side = await anyio.to_thread.run_sync(_survey, tree)
    paths = [file.path for file in side.values() if not file.problem]
    if len(paths) > MAX_FILES or sum(tree[path].size or 0 for path in paths) > MAX_BYTES:
        raise TimonelError(
            f"The repository has over {MAX_FILES:,} pages or {MAX_BYTES // 10**6} MB of them. "
            "Give the team's notes a repository of their own."
        )
    return side | await anyio.to_thread.run_sync(_examine, await repository.read(tree, paths), agreed)


def _survey(tree: Tree) -> Side:
    side: Side = {}
    for path in filter(is_vault_place, tree):
        key, problem = key_of(path), ""
        if not is_safe(path):
            problem = "its name is not safe on this machine."
        elif not tree[path].fits(MAX_NOTE_BYTES):
            problem = f"it is a link, or larger than {MAX_NOTE_BYTES:,} bytes."
        elif key in side:
            problem = "another file's name differs only in letter case."
        side[key] = File(path, problem=problem)
    return side


def _examine(contents: Mapping[str, bytes], agreed: Mapping[str, str]) -> Side:
    keys = {path: key_of(path) for path in contents}
    return {key: incoming(path, contents[path], agreed.get(key)) for path, key in keys.items()}


def relative(path: Path, vault: Path) -> str:
    return str(path)[len(str(vault)) + 1 :].replace(os.sep, "/")


def read_vault(vault: Path, snapshot: Snapshot, agreed: Mapping[str, str], teams: Iterable[str] = ()) -> Side:
    """Reads the notes that could be shared, and whatever stands where the team has a file. Blocking.

    The snapshot only says where to look: what may leave is decided from the very bytes that would.
    """
    found = [note.path for note in snapshot.notes.values() if not note.is_personal]
    found += [problem.path for problem in snapshot.problems if problem.path.is_relative_to(vault)]
    wanted = {key: key for key in (SETTINGS, *agreed, *teams)}
    wanted |= {key_of(name): name for path in found if is_markdown(name := relative(path, vault))}
    listing = _Listing(vault)
    files = {key: listing.read(key, name, agreed.get(key)) for key, name in wanted.items()}
    return {key: file for key, file in files.items() if file}


class _Listing:
    def __init__(self, vault: Path) -> None:
        self._vault = str(vault)
        self._paths: dict[str, str] = {}
        self._closed: dict[str, str] = {}  # why a file, or all of a folder, is not read
        self._evicted: set[str] = set()
        folders = [""] if vault.exists() else []
        for folder in folders:
            try:
                folders += self._enter(folder)
            except OSError as error:
                if not folder:
                    raise
                self._closed[key_of(folder[:-1])] = f"its folder cannot be read: {error.strerror}."

    def read(self, key: str, name: str, agreed: str | None) -> File | None:
        for place in (*folders_of(key), key) if self._closed else ():
            if place in self._closed:
                return File(self._paths.get(key, name), problem=self._closed[place])
        if not (path := self._paths.get(key)):
            is_evicted = not self._evicted.isdisjoint((*folders_of(key), key))
            return File(name, problem=_EVICTED) if is_evicted else None
        if agreed is None and not is_safe(path):
            return File(path, problem="its name cannot be used on every machine. Rename it.")
        try:
            return outgoing(path, read_start(f"{self._vault}/{path}"), agreed)
        except OSError as error:  # even if it has just gone: an editor may be replacing it
            return File(path, problem=f"it cannot be read: {error.strerror}.")

    def _enter(self, folder: str) -> list[str]:
        inner = []
        with os.scandir(f"{self._vault}/{folder}") as entries:
            for entry in entries:
                key = key_of(path := folder + entry.name)
                if evicted := name_behind_placeholder(entry.name):
                    self._evicted.add(key_of(folder + evicted))
                if key == "boards" or (entry.name.startswith(".") and key != ".team"):
                    continue
                if entry.is_symlink():
                    self._closed[key] = _LINKED
                elif entry.is_dir():
                    inner.append(f"{path}/")
                elif not entry.is_file():
                    self._closed[key] = "it is not an ordinary file."
                elif self._paths.setdefault(key, path) != path:
                    self._closed[key] = "another file's name differs only in letter case. Rename one."
        return inner
