"""A Markdown page as a tree of its paragraphs and list items, each under its headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
CODE = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|(?<!`)`++[^`\n]++`+")
_COMMENT = re.compile(rf"{CODE.pattern}|<!--.*?(?:(?P<end>-->)|\Z)")
_TAG_LINE = re.compile(r"(?m)^[ \t]*</?[A-Za-z][^<>\n]{0,200}>[ \t]*$")  # as <rules> around a prompt's part
_OTHER_BULLET = re.compile(r"(?m)^([ \t]*)(?:[•◦▪‣–—·][ \t]*|(?=[✅❌🚫⛔]))")
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_BOLD_LINE = re.compile(r"\*\*[^*\n]{1,60}\*\*:?")
_PROVISO = re.compile(r"(?i)[….]*(?:unless|except|without|until)\b")
_SEPARATOR = re.compile(r"(?m)^§$")  # between the entries of a host's memory
_MAX_LABEL_WORDS = 3
_BELOW_HEADINGS = 7


@dataclass
class Block:
    text: str
    line: int
    headings: tuple[str, ...]  # outermost first
    is_item: bool = False
    children: list["Block"] = field(default_factory=list)  # the items under it, or that it introduces
    code: str = ""  # the code block that follows it
    proviso: str = ""  # what finishes its sentence after its list, as "unless you are asked" does


def read_blocks(text: str, first_line: int = 1) -> list[Block]:
    text = _COMMENT.sub(
        lambda it: "\n" * it[0].count("\n") if it["end"] else it[0], text.replace("\xa0", " ")
    )
    text = _OTHER_BULLET.sub(r"\1- ", _TAG_LINE.sub("", _SEPARATOR.sub("", text)))
    return _Reader(first_line).blocks(SyntaxTreeNode(_PARSER.parse(text)).children)


class _Reader:
    def __init__(self, first_line: int) -> None:
        self._first_line = first_line
        self._headings: list[tuple[int, str]] = []

    def blocks(self, nodes: Sequence[SyntaxTreeNode]) -> list[Block]:
        found: list[Block] = []
        lead: Block | None = None  # the paragraph just before
        for node in nodes:
            before, lead = lead, None
            if node.type == "heading":
                self._enter(int(node.tag[1]), _text_of(node))
                found.append(self._block(f"# {_text_of(node)}", node))
            elif node.type == "paragraph" and node.parent and node.parent.is_root and _is_label(node):
                self._enter(_BELOW_HEADINGS, _text_of(node))
            elif node.type == "paragraph" and found and found[-1].children and _PROVISO.match(_text_of(node)):
                found[-1].proviso = _text_of(node)
            elif node.type == "paragraph":
                found.append(lead := self._block(_text_of(node), node))
            elif node.type.endswith("_list"):
                introduces = before and before.text.rstrip("*_ ").endswith(":")
                (before.children if before and introduces else found).extend(self._items(node))
            elif node.type == "fence" and before:
                before.code = node.content.strip()
            elif node.type == "blockquote":
                found += self.blocks(node.children)
            elif node.type == "table":
                found += self._cells(node)
        return found

    def _items(self, node: SyntaxTreeNode) -> Iterator[Block]:
        for item in node.children:
            if inside := self.blocks(item.children):
                first, *rest = inside
                first.text, first.is_item = _CHECKBOX.sub("", first.text), True
                first.children += rest
                yield first

    def _cells(self, table: SyntaxTreeNode) -> Iterator[Block]:
        """A row is one item, with its cells in a line."""
        for row in (row for part in table.children[1:] for row in part.children):
            yield self._block(f"| {' | '.join(map(_text_of, row.children))}", row)

    def _enter(self, level: int, text: str) -> None:
        self._headings = [*(each for each in self._headings if each[0] < level), (level, text)]

    def _block(self, text: str, node: SyntaxTreeNode) -> Block:
        line = self._first_line + (node.map[0] if node.map else 0)
        return Block(text, line, tuple(text for _, text in self._headings))


def _text_of(node: SyntaxTreeNode) -> str:
    return node.children[0].content.strip() if node.children else ""


def _is_label(node: SyntaxTreeNode) -> bool:
    """A few bold words that stand for a heading. `**Never use npm.**` is a sentence."""
    text = _text_of(node)
    is_short = text.rstrip("*").endswith(":") or len(text.split()) < _MAX_LABEL_WORDS
    return is_short and _BOLD_LINE.fullmatch(text) is not None
