"""A repository's `.timonel.toml` and `.timonel/` notes. trusted_files.py says which of them count."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

from timonel.settings.checkouts import Location, locate, main_checkout
from timonel.settings.layer import MAX_BYTES, Layer, check_globs, parse_layer
from timonel.settings.places import Places
from timonel.settings.trust import TrustFile
from timonel.util.errors import SettingsError, describe
from timonel.util.files import Signature, is_markdown, signature
from timonel.util.immutable import immutable

SETTINGS_FILE = ".timonel.toml"
NOTES_FOLDER = ".timonel"
MAX_NOTES = 500
_MAX_ENTRIES = 10 * MAX_NOTES
_PROJECT_KEYS = ("checks", "stop_checks", "skip_rules")


@immutable(eq=False)
class Offer:
    """The Timonel files of one folder of a repository. The same object until one of its files changes."""

    folder: Path
    top: Path  # the repository, under whose name the trust is kept
    files: Mapping[Path, bytes]
    problem: str = ""

    @cached_property
    def digests(self) -> dict[str, str]:
        return {self.name_of(path): digest_of(data) for path, data in self.files.items()}

    @property
    def settings_path(self) -> Path:
        return self.folder / SETTINGS_FILE

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    def settings(self) -> Layer:
        try:
            text = self.files.get(self.settings_path, b"").decode()
        except UnicodeDecodeError:
            raise SettingsError(f"{self.settings_path} is not UTF-8 text. Save it as UTF-8.") from None
        layer = parse_layer(text, self.settings_path)
        _check_reach(layer, self.settings_path)
        check_globs(text, self.settings_path)
        return layer


class Repositories:
    def __init__(self, places: Places, trust: TrustFile) -> None:
        self._home, self._trust = places.home, trust
        self._offers: dict[Path, tuple[object, Offer]] = {}

    def offers_over(self, folder: Path) -> list[Offer]:
        """Returns the offers of the folder and of those above it in its repository, nearest last."""
        return self.offers_at(locate(folder))

    def offers_at(self, location: Location) -> list[Offer]:
        holders = [
            Path(each)
            for each in location.in_repository
            if os.access(f"{each}/{SETTINGS_FILE}", os.F_OK) or os.access(f"{each}/{NOTES_FOLDER}", os.F_OK)
        ]
        offers = (self.offer(each, location.top or each) for each in reversed(holders))
        return [offer for offer in offers if offer.files or offer.problem]

    def offer(self, folder: Path, top: Path) -> Offer:
        try:
            paths = self._files_of(folder)
            seen: tuple[Path, dict[Path, Signature | None]] = top, {path: signature(path) for path in paths}
            if folder not in self._offers or self._offers[folder][0] != seen:
                self._offers[folder] = seen, Offer(folder, top, {path: _read(path) for path in paths})
        except (OSError, SettingsError) as error:
            if folder not in self._offers or self._offers[folder][0] != describe(error):
                self._offers[folder] = describe(error), Offer(folder, top, {}, describe(error))
        return self._offers[folder][1]

    def accepted(self, top: Path) -> dict[str, str]:
        return dict(self._trust.accepted(top) or {})

    def trusted_files(self, offer: Offer) -> frozenset[Path]:
        """Returns the files whose present content is trusted, here or in the worktree's main checkout."""
        accepted = [self.accepted(top) for top in (offer.top, main_checkout(offer.top)) if top]
        return frozenset(
            path
            for path, (name, digest) in zip(offer.files, offer.digests.items(), strict=True)
            if any(each.get(name) == digest for each in accepted)
        )

    def _files_of(self, folder: Path) -> list[Path]:
        notes = folder / NOTES_FOLDER
        # Some people keep Timonel's own home in ~/.timonel.
        is_ours = os.path.realpath(self._home) == os.path.realpath(notes)
        entries = [] if is_ours else list(islice(_entries_under(notes), _MAX_ENTRIES + 1))
        pages = sorted(path for path in entries if is_markdown(path.name))
        if len(pages) > MAX_NOTES or len(entries) > _MAX_ENTRIES:
            raise SettingsError(f"{notes} holds too many files. Keep it to {MAX_NOTES} notes.")
        return [path for path in (folder / SETTINGS_FILE, *pages) if os.path.isfile(path)]


def plain(content: bytes) -> bytes:
    """Drops a BOM and CRLF, so that a checkout's line ends do not cost it its trust."""
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _entries_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in (*folders, *files) if not name.startswith("."))


def _read(path: Path) -> bytes:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise SettingsError(f"{path} is larger than {MAX_BYTES:,} bytes. Shorten or split it.")
    # A link may lead to a file in /proc, which claims to be empty and never ends.
    return plain(path.read_bytes()) if size else b""


def _check_reach(layer: Layer, path: Path) -> None:
    projects = layer.get("projects", {})
    beyond = [key for key in layer if key not in ("audit", "projects")] + [
        f"projects.{name}.{key}" for name in projects for key in projects[name] if key not in _PROJECT_KEYS
    ]
    if beyond:
        raise SettingsError(
            f"{path}: {beyond[0]} is personal. A repository sets [audit], "
            "and its own project's checks, stop_checks and skip_rules."
        )
    if len(projects) > 1:
        raise SettingsError(f"{path} names {len(projects)} projects. Keep only its own.")
