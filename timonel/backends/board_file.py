"""Reads the open cards of a Markdown board, as Obsidian Kanban, Obsidian Tasks and TODO.md files write it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from timonel.backends.due_dates import take_due_date
from timonel.gates.model import Card
from timonel.util.scrub import scrub
from timonel.util.text import digest, fold, one_line

_MAX_CARD_CHARS = 2000
_FRONT_MATTER = re.compile(r"\A\s*---\n(?=[\w-]+:|\n+[\w-]+:).*?\n---(?=\n|\Z)", re.DOTALL)
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")  # pasted from a web page; Markdown sees no space
_COMMENT = re.compile(r"^%%.*?%%|^[ \t]*+<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_TASK = re.compile(r"\[(.?)\](?:\s+|\Z)(.*)", re.DOTALL)
_FINISHED_MARKS = ("x", "X", "-", "✓", "✔")
_FINISHED_STACK = re.compile(
    r"\W*(?:done|completed?|finished|closed|archived?|cancell?ed|(?:hech|terminad|completad|archivad|feit"
    r"|concluid|finalizad|arquivad|cancelad)[oa]s?|archivo|arquivo)\W*|.*(?:✓|\[x\])"
)
_COMPLETE_LANE = re.compile(r"\*\*(?:complet[eoa]|concluido|completado)\*\*")
_LABEL = re.compile(r"(?<!\S)#((?=[\w/-]*[^\W\d])[\w/-]+)")
# The other fields of Obsidian Tasks, and Obsidian's block ids.
_DECORATION = re.compile(r"[⏳🛫➕✅❌]\ufe0f? *\d{4}-\d\d-\d\d|[🔺⏫🔼🔽⏬]\ufe0f?|🔁[\w ,]*| \^[\w-]+$")
_LANE_LIMIT = re.compile(r" \(\d+\)$")


@lru_cache(maxsize=16)
def parse_board(text: str) -> tuple[tuple[Card, ...], tuple[str, ...]]:
    """The open cards, and the due dates that could not be read."""
    cards, problems = [], []
    seen: Counter[str] = Counter()
    for stack, item in _open_items(text):
        card, problem = _card(stack, scrub(item[:_MAX_CARD_CHARS]))
        # A card stays the same card when lines or stacks move, and when one of the same title is ticked.
        identity = f"{card.title} {card.due}"
        seen[identity] += 1
        cards.append(replace(card, id=digest(identity, str(seen[identity]))[:8]))
        if problem:
            problems.append(f'"{one_line(card.title, 60)}" has {problem}')
    return tuple(cards), tuple(problems)


def _card(stack: str, item: str) -> tuple[Card, str]:
    due, rest, problem = take_due_date(item.replace("<br>", "\n"))
    title = _LABEL.sub("", _DECORATION.sub("", rest.strip().partition("\n")[0]))
    return Card("", " ".join(title.split()), stack, due, tuple(_LABEL.findall(rest))), problem


def _open_items(text: str) -> Iterator[tuple[str, str]]:
    from markdown_it import MarkdownIt  # slow to load, and a project may have no board

    text = _COMMENT.sub("", _FRONT_MATTER.sub("", _ODD_SPACE.sub(" ", text)))
    # People indent task lists freely, and put them right under a `<summary>`, so neither hides a card.
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).disable(
        ["code", "html_block", "inline", "text_join"]
    )
    tokens = parser.parse(text)
    stack, depth = "", 0
    finished_heading = finished_item = None  # the level of the finished stack or card that we are inside
    for index, token in enumerate(tokens):
        if token.type == "list_item_close" and token.level == finished_item:
            finished_item = None
        if token.type != "inline":
            continue
        opener, content = tokens[index - 1], token.content
        task = _TASK.match(content) if tokens[index - 2].type == "list_item_open" else None
        if task:
            if finished_item is None and task[1] in _FINISHED_MARKS:
                finished_item = tokens[index - 2].level
            if finished_item is None and finished_heading is None and task[2]:
                yield stack, task[2]
        elif opener.type == "heading_open":
            stack, depth = _LANE_LIMIT.sub("", content), int(opener.tag[1])
            if finished_heading is None or depth <= finished_heading:
                finished_heading = depth if _FINISHED_STACK.fullmatch(fold(stack[:200])) else None
        elif opener.level == 0 and finished_heading is None and _COMPLETE_LANE.fullmatch(fold(content)):
            finished_heading = depth or 6
