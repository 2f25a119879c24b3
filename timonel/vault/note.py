"""What a note is, and how one is read from its text."""

import datetime
import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import Any

from timonel.util.braces import without_braces
from timonel.util.dates import read_date
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import fold, legible
from timonel.vault.front_matter import FrontMatterError, Page, lower_keys, read_front_matter, split_page

MAX_NOTE_BYTES = 1_000_000

_OUR_TYPE = re.compile(
    r"(?im)(?:^[ \t]*+|[{,] *+)[\"']?type[\"']?[ \t]*+:[\s\"'\[>|-]*+"
    r"(?:lesson[-_ ](?:error|success)|standard)(?![\w-])"
)
# Obsidian's and Templater's placeholders: a template for notes is not yet one.
_TEMPLATE = re.compile(r"(?im)^(?:title: *|(?:date|created): *[\"']?)(?:\{\{.*\}\}|<%.*%>)[\"']?[ \t]*$")
_BARE_HASHTAGS = re.compile(r"(?im)^tags?: +(#\w.*)")  # a comment to YAML, but not to its writer
_HEADING = re.compile(r"#{1,6}[ \t]+(.+)")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_ITEM = re.compile(r"(?:\{[^{}]*+\}|[^,])++")  # a comma in braces is part of a glob
_YES = ("true", "yes", "y", "si", "sim", "on", "1")
_NO = ("", "false", "no", "n", "nao", "off", "0")


class NoteType(StrEnum):
    ERROR = "lesson-error"
    SUCCESS = "lesson-success"
    STANDARD = "standard"


class NoteStatus(StrEnum):
    ACTIVE = "active"
    PENDING = "pending"
    RETIRED = "retired"


class NoteError(TimonelError):
    """A file that is meant to be a note cannot be read as one."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


@immutable(slots=True)
class Note:
    id: str
    path: Path
    type: NoteType
    title: str
    body: str = ""
    status: NoteStatus = NoteStatus.ACTIVE
    projects: tuple[str, ...] = ()
    """Empty means every project. `agents` and `areas` work alike."""
    agents: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    date: datetime.date | None = None
    source: str = ""
    private: bool = False
    always: bool = False
    """Whether it is briefed whatever the message says."""
    paths: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()
    unverified: bool = False
    """True for legacy memory, which is recalled but never enforced."""
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """All the front matter, as JSON values: a date or a time in here is text."""

    @property
    def has_rule(self) -> bool:
        return bool(self.meta.get("rule")) and not self.unverified

    @property
    def is_personal(self) -> bool:
        """Whether it is kept from a team."""
        return self.private or self.status is NoteStatus.PENDING

    @property
    def quoted_words(self) -> str:
        """The person's own words, where the note holds them."""
        witness = self.meta.get("witness")
        return text_of(
            (witness.get("quote") if isinstance(witness, dict) else None) or self.meta.get("quote")
        )

    def applies_to(
        self, project: str | None = None, agent: str | None = None, area: str | None = None
    ) -> bool:
        """None does not filter."""
        return _admits(self.projects, project) and _admits(self.agents, agent) and _admits(self.areas, area)


def parse_note(text: str, path: Path) -> Note | None:
    """None when the page is no note. Raises NoteError when it is one, and broken."""
    page = split_page(with_plain_line_ends(text))
    if not claims_to_be_note(page):
        return None
    try:
        if len(text) > MAX_NOTE_BYTES:
            raise FrontMatterError(f"it is larger than {MAX_NOTE_BYTES:,} bytes. Shorten or split it.")
        meta = read_front_matter(page)
        kind = note_type(meta)
        return build_note(kind, meta, page, path) if kind else None
    except FrontMatterError as error:
        raise NoteError(path, str(error)) from None


def with_plain_line_ends(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def claims_to_be_note(page: Page) -> bool:
    """Decided without YAML, so that other people's broken pages are no concern of ours."""
    front = page.front if page.closing else page.front.strip().partition("\n\n")[0]
    return bool(_OUR_TYPE.search(front)) and not _TEMPLATE.search(front)


def note_type(meta: Mapping[str, Any]) -> NoteType | None:
    typed = re.sub("[_ ]", "-", fold(text_of(meta.get("type"))))
    return next((kind for kind in NoteType if kind == typed), None)


def build_note(kind: NoteType, meta: dict[str, Any], page: Page, path: Path) -> Note:
    body = _LEADING_BLANK_LINES.sub("", page.body.rstrip())
    rules_in(meta.get("rule"))  # raises for one of another shape
    return Note(
        id=text_of(meta.get("id")) or legible(path.stem),
        path=path,
        type=kind,
        title=text_of(meta.get("title")) or page.title_above or _first_heading(body) or legible(path.stem),
        body=body,
        status=_status(meta),
        projects=_names(meta, "project", "projects"),
        agents=_names(meta, "agent", "agents"),
        areas=_names(meta, "area", "areas"),
        tags=_tags(meta, page.front),
        date=read_date(text_of(meta.get("date"))) or _modification_day(path),
        source=text_of(meta.get("source")),
        private=fold(text_of(meta.get("private"))) not in _NO,  # in doubt, a note stays on this machine
        always=fold(text_of(meta.get("always"))) in _YES,
        paths=tuple(each for glob in _items(meta, "paths") for each in without_braces(glob)),
        languages=_items(meta, "language", "languages"),
        triggers=_items(meta, "trigger", "triggers"),
        meta=meta,
    )


def rules_in(value: Any) -> list[dict[str, Any]]:
    """The mappings under a key such as `rule`, which holds one or a list of them."""
    rules = [rule for rule in (value if isinstance(value, list) else [value]) if rule]
    if not all(isinstance(rule, dict) for rule in rules):
        raise FrontMatterError("`rule` is not a mapping. Indent its keys, such as `command:`, under it.")
    return [*map(lower_keys, rules)]


def is_yes_or_no(value: Any) -> bool:
    return fold(text_of(value)) in (*_YES, *_NO)


def text_of(value: Any) -> str:
    """A value as text. Obsidian saves a property of the kind "list" as one even when it has one item."""
    return ", ".join(texts_in(value))


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value).lower() if isinstance(value, bool) else str(value).strip()


def _items(meta: Mapping[str, Any], *keys: str) -> tuple[str, ...]:
    """From a list, or from one text with commas in it."""
    items: list[str] = []
    for key in keys:
        value = meta.get(key)
        if isinstance(value, dict):
            raise FrontMatterError(f"`{key}` is a mapping. Write a name or a list, such as `[one, two]`.")
        items += texts_in(_ITEM.findall(value) if isinstance(value, str) else value)
    return tuple(dict.fromkeys(filter(None, items)))


def _names(meta: Mapping[str, Any], *keys: str) -> tuple[str, ...]:
    """In Obsidian a name is often a link: `[[shop]]`."""
    return tuple(name.removeprefix("[[").removesuffix("]]") for name in _items(meta, *keys))


def _tags(meta: Mapping[str, Any], front: str) -> tuple[str, ...]:
    tags = meta.get("tags") or meta.get("tag") or " ".join(_BARE_HASHTAGS.findall(front))
    if isinstance(tags, str):
        tags = re.split(r"[\s,;]+", tags)
    return tuple(filter(None, (tag.lstrip("#") for tag in _items({"tags": tags}, "tags"))))


def _status(meta: Mapping[str, Any]) -> NoteStatus:
    try:
        return NoteStatus(fold(text_of(meta.get("status"))) or NoteStatus.ACTIVE)
    except ValueError:
        raise FrontMatterError("its `status` is unknown. Write active, pending or retired.") from None


def _first_heading(body: str) -> str:
    heading = _HEADING.match(body)
    return heading[1].strip() if heading else ""


def _modification_day(path: Path) -> datetime.date | None:
    try:
        return datetime.date.fromtimestamp(path.stat().st_mtime)
    except (OSError, ValueError, OverflowError):
        return None


def _admits(names: tuple[str, ...], wanted: str | None) -> bool:
    return not names or wanted is None or wanted in names or fold(wanted.strip()) in map(fold, names)
