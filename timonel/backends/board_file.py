"""Reads the cards of a Markdown board, as Obsidian Kanban, Obsidian Tasks and TODO.md files write it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from timonel.backends.due_dates import KanbanSettings, due_date_starts, is_due_date, take_due_date
from timonel.gates.model import Card
from timonel.util.scrub import find_secrets, scrub
from timonel.util.text import digest, fold, printable

if TYPE_CHECKING:
    from markdown_it.token import Token

_MAX_CARD_CHARS = 2000
_FRONT_MATTER = re.compile(r"\A\s*---\n(?=[\w-]+:|\n+[\w-]+:).*?\n---(?=\n|\Z)", re.DOTALL)
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")  # pasted from a web page; Markdown sees no space
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # pasted from a terminal
_COMMENT = re.compile(r"^%%.*?%%|^[ \t]*+<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_KANBAN = re.compile(r"(?m)^(?:kanban-plugin:|%% kanban:settings)")
_TASK = re.compile(r"\[(.?)\](?:\s+|\Z)(.*)", re.DOTALL)
_TICKS = ("x", "X", "-", "✓", "✔")
# The plugin writes these two markers in Obsidian's language.
_ARCHIVE = fold("archive|archiv|archivio|archivo|arquivo|архив|архів|アーカイブ|归档|보관됨")
_COMPLETE = fold("complet[eoa]|concluído|completado|completato|fertiggestellt|выполнено|完了|完成|완료됨")
_FINISHED_STACK = re.compile(
    r"\W*(?:done|completed?|finished|closed|archived|cancell?ed|(?:hech|terminad|completad|archivad|feit"
    rf"|concluid|finalizad|arquivad|cancelad)[oa]s?|{_ARCHIVE})\W*|.*(?:✓|\[x\])"
)
_COMPLETE_LANE = re.compile(rf"\*\*(?:{_COMPLETE})\*\*")
_LABEL = re.compile(r"(?<!\S)#((?=[\w/-]*[^\W\d])[\w/-]+)")
# The other fields of Obsidian Tasks, and Obsidian's block ids.
_DECORATION = re.compile(r"[⏳🛫➕✅❌]\ufe0f? *\d{4}-\d\d-\d\d|[🔺⏫🔼🔽⏬]\ufe0f?|🔁[\w ,]*| \^[\w-]+$")
_LANE_LIMIT = re.compile(r" \(\d+\)$")


class Item(NamedTuple):
    card: Card  # with no id yet
    is_open: bool
    problem: str  # with its due date


def open_cards(items: Sequence[Item]) -> tuple[list[Card], list[str]]:
    """Returns the open cards, and a message for each due date that could not be read."""
    still_open = [item for item in items if item.is_open]
    cards = [replace(it.card, id=name) for it, name in zip(still_open, _ids(still_open), strict=True)]
    return cards, [item.problem for item in still_open if item.problem]


def finished_ids(items: Sequence[Item]) -> frozenset[str]:
    """The ids that the finished cards with a date would have if they were open."""
    dated = sorted((item for item in items if item.card.due), key=lambda item: not item.is_open)
    return frozenset(name for item, name in zip(dated, _ids(dated), strict=True) if not item.is_open)


def _ids(items: Iterable[Item]) -> Iterator[str]:
    """Yields ids that survive a move of lines or stacks, and the ticking of a card of the same title."""
    seen: Counter[str] = Counter()
    for item in items:
        identity = f"{item.card.title} {item.card.due}"
        seen[identity] += 1
        yield digest(identity, str(seen[identity]))[:8]


@lru_cache(maxsize=16)
def read_items(text: str, settings: KanbanSettings) -> tuple[Item, ...]:
    text = _ODD_SPACE.sub(" ", unicodedata.normalize("NFC", printable(_COLOUR_CODE.sub("", text))))
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    settings, is_kanban = settings.on_board(front, text), bool(_KANBAN.search(text))
    return tuple(
        _item(stack, settings.with_usual_syntax(task[:_MAX_CARD_CHARS]), is_open)
        for stack, task, is_open in _tasks(_tokens(_COMMENT.sub("", text[len(front) :])), is_kanban)
    )


def _item(stack: str, task: str, is_open: bool) -> Item:
    due, rest, problem = take_due_date(_masked(task.replace("<br>", "\n")))
    title = " ".join(_LABEL.sub("", _DECORATION.sub("", rest.strip().partition("\n")[0])).split())
    card = Card("", title, stack, due, tuple(_LABEL.findall(rest)))
    return Item(card, is_open, problem.about(title) if problem else "")


def _masked(task: str) -> str:
    """Masks its secrets. A due date that follows a secret's name is not its value."""
    for secret in find_secrets(task):
        if cut := next((at for at in due_date_starts(task) if secret.start <= at < secret.end), 0):
            return scrub(task[:cut]) + _masked(task[cut:])
    return scrub(task)


def _tokens(text: str) -> list[Token]:
    from markdown_it import MarkdownIt  # slow to load, and a project may have no board

    # People indent task lists freely, and put them right under a `<summary>`, so neither hides a card.
    parser = MarkdownIt("commonmark", {"maxNesting": 60})
    return parser.disable(["code", "html_block", "inline", "text_join"]).parse(text)


def _tasks(tokens: Sequence[Token], is_kanban: bool) -> list[tuple[str, str, bool]]:
    """Returns each task's stack, its text, and whether it is open."""
    tasks: list[tuple[str, str, bool]] = []
    parents: dict[int, int] = {}  # the place in `tasks` of each card that we are inside, by its level
    stack, depth, archive = "", 0, _archive_heading(tokens) if is_kanban else None
    finished_heading = finished_item = None  # the level of the finished stack or card that we are inside
    for index, token in enumerate(tokens):
        if token.type == "list_item_close":
            parents.pop(token.level, None)
            finished_item = None if token.level == finished_item else finished_item
        if token.type != "inline":
            continue
        opener, content = tokens[index - 1], token.content
        task = _TASK.match(content) if tokens[index - 2].type == "list_item_open" else None
        if task:
            if finished_item is None and task[1] in _TICKS:
                finished_item = tokens[index - 2].level
            if task[2]:
                parents[tokens[index - 2].level] = len(tasks)
                tasks.append((stack, task[2], finished_item is None and finished_heading is None))
        elif parents and is_due_date(content):
            place = parents[max(parents)]
            tasks[place] = stack, f"{tasks[place][1]}\n{content}", tasks[place][2]
        elif opener.type == "heading_open":
            stack, depth = scrub(_LANE_LIMIT.sub("", content[:_MAX_CARD_CHARS])), int(opener.tag[1])
            if finished_heading is None or depth <= finished_heading:
                is_finished = opener is archive or _FINISHED_STACK.fullmatch(fold(stack[:200]))
                finished_heading = depth if is_finished else None
        elif opener.level == 0 and finished_heading is None:
            opens_lane = is_kanban and tokens[index - 2].type == "heading_close"
            if _COMPLETE_LANE.fullmatch(fold(content)) or (opens_lane and _is_bold_word(content)):
                finished_heading = depth or 6
    return tasks


def _archive_heading(tokens: Sequence[Token]) -> Token | None:
    """Whatever its language, the archive is the last lane, below the only `***` that the plugin writes."""
    last = max((index for index, token in enumerate(tokens) if token.type == "heading_open"), default=0)
    return tokens[last] if last and tokens[last - 1].type == "hr" and "*" in tokens[last - 1].markup else None


def _is_bold_word(text: str) -> bool:
    """The plugin keeps no text under a lane's heading but its marker for finished cards."""
    return re.fullmatch(r"\*\*[^*\s:]+\*\*", text) is not None
