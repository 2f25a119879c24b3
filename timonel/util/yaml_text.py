"""Changes YAML text by editing only the lines that differ.

Round-trip libraries re-indent the whole file, and drop the comments that follow a deleted key.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from timonel.util.immutable import immutable

_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_LINE_REST = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")

Data = Mapping[Any, Any]
_Splice = tuple[int, int, str]  # start, end, and what goes between them


class _Node(NamedTuple):
    """Where a value stands. Only a block has parts: the keys and values, or the items, of its lines."""

    start: int
    end: int
    column: int
    text: str | None  # of a scalar
    parts: "list[_Node]"


def rewrite(
    text: str,
    old: Data,
    new: Data,
    dump: Callable[[Data], str],
    *,
    line_end: str = "\n",
    fold: Callable[[Any], Any] = lambda key: key,
) -> str:
    """`text` is the YAML of `old`. `dump` writes a mapping as lines, and keys that `fold` alike are one.

    Anchors can defeat a local edit, so the caller must read the result back.
    """
    text += line_end if text and not text.endswith(("\r", "\n")) else ""
    root = _Locator(text).root()
    if root and root.parts:
        splices = list(_Editor(text, dump, fold).in_mapping(root, old, new))
    elif root and root.end > root.start:  # all of it stands between braces, so there are no lines to keep
        splices = [(root.start, root.end, dump(new).rstrip("\n"))]
    else:
        splices = [(len(text), len(text), dump(new) if new else "")]
    for start, end, lines in sorted(splices, key=lambda splice: splice[:2])[::-1]:
        text = text[:start] + lines.replace("\n", line_end) + text[end:]
    return text


@immutable
class _Editor:
    text: str
    dump: Callable[[Data], str]
    fold: Callable[[Any], Any]

    def in_mapping(self, node: _Node, old: Data, new: Data) -> Iterator[_Splice]:
        before, after = ({self.fold(key): value for key, value in data.items()} for data in (old, new))
        changed = {key for key in after if key not in before or not self._same(before[key], after[key])}
        for key, value in zip(node.parts[::2], node.parts[1::2], strict=True):
            name = key.text and self.fold(key.text)
            if name in before and name not in after:
                yield key.start - key.column, self._rest(value).end(), ""
            elif name in before and name in changed:
                yield from self._in_value(key, value, before[name], after[name])
        unwritten = changed - {key.text and self.fold(key.text) for key in node.parts[::2]}
        if added := {key: value for key, value in new.items() if self.fold(key) in unwritten}:
            yield self._below(node, self.dump(added), node.parts[0].column)

    def _in_value(self, key: _Node, node: _Node, old: Any, new: Any) -> Iterator[_Splice]:
        if node.parts and new and isinstance(old, dict) and isinstance(new, dict):
            yield from self.in_mapping(node, old, new)
        elif node.parts and self._only_drops_and_appends(old, new):
            yield from self._in_list(node, old, new)
        else:
            rest = self._rest(node)  # its comment
            first, _, others = self.dump({key.text: new}).partition("\n")
            lines = textwrap.indent(f"{first}{rest[1]}\n{others}", " " * key.column)
            yield key.start - key.column, rest.end(), lines

    def _in_list(self, node: _Node, old: list[Any], new: list[Any]) -> Iterator[_Splice]:
        for item, value in zip(node.parts, old, strict=True):
            if value not in new:
                yield item.start - item.column, self._rest(item).end(), ""
        items = ("-" + self.dump({"k": value}).removeprefix("k:") for value in new if value not in old)
        line = node.parts[0].start - node.parts[0].column
        yield self._below(node, "".join(items), self.text.rfind("-", line, node.parts[0].start) - line)

    def _only_drops_and_appends(self, old: Any, new: Any) -> bool:
        if not (isinstance(old, list) and isinstance(new, list) and new):
            return False
        kept, added = [each for each in old if each in new], [each for each in new if each not in old]
        return all(isinstance(each, str) for each in (*old, *new)) and new == kept + added

    def _same(self, old: Any, new: Any) -> bool:
        return old is new or self.dump({"k": old}) == self.dump({"k": new})

    def _below(self, node: _Node, lines: str, column: int) -> _Splice:
        end = self._rest(node).end()
        return end, end, textwrap.indent(lines, " " * column)

    def _rest(self, node: _Node) -> re.Match[str]:
        return next(_LINE_REST.finditer(self.text, node.end))


class _Locator:
    def __init__(self, text: str) -> None:
        import yaml  # only now: most processes edit no YAML

        self._text = text
        self._line_starts = [0, *(found.end() for found in _LINE_END.finditer(text))]
        self._events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    def root(self) -> _Node | None:
        for event in self._events:
            if type(event).__name__ == "DocumentStartEvent":
                return self._node(next(self._events))
        return None

    def _node(self, event: Any) -> _Node:
        start, column = self._offset(event.start_mark), event.start_mark.column
        if not hasattr(event, "flow_style"):  # a scalar or an alias
            end = len(self._text[: self._offset(event.end_mark)].rstrip())
            return _Node(start, end, column, getattr(event, "value", None), [])
        parts = []
        while not type(last := next(self._events)).__name__.endswith("EndEvent"):
            parts.append(self._node(last))
        if event.flow_style:
            return _Node(start, self._offset(last.end_mark), column, None, [])
        # Only a bracket marks a true end: a block's end event stands after the comments that follow it.
        return _Node(start, parts[-1].end, column, None, parts)

    def _offset(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)
