"""Follows a script's quotes and parentheses, for the two jobs that the grammar gets wrong or cannot do.

tree-sitter-bash drops a heredoc's leading blanks and misreads `cat <<EOF >f; ls`, so bodies are lifted
out before it sees the script. And a body is no script, so nothing else finds where its `$(…)` ends.
"""

import re
from collections import deque
from dataclasses import dataclass

_ANYWHERE = r"""\\.|`(?:\\.|[^`\\])*+`?|"|\$\(\(?"""
_IN_QUOTES = re.compile(_ANYWHERE, re.DOTALL)
_IN_CODE = re.compile(
    _ANYWHERE + r"""|\$'(?:\\.|[^'\\])*+'?|'[^']*+'?|\(\(?|\)|\n|\||(?<![^\s;&|(])\#[^\n]*+|<<<"""
    r"""|<<(?P<dash>-?)[ \t]*+(?P<word>(?:'[^'\n]*+'|"[^"\n]*+"|\\.|[^\s;&|<>()'"\\])++)|[<>]""",
    re.DOTALL,
)
_QUOTES, _CODE, _ARITHMETIC = "quotes", "code", "arithmetic"


@dataclass(frozen=True)
class Heredoc:
    body: str
    expands: bool


def lift_heredocs(script: str, heredocs: dict[str, Heredoc], limit: int) -> tuple[str, int]:
    """The script with each heredoc turned into `< NAME`, and its count of pipes, redirections and groups.

    NAME is the heredoc's new key in `heredocs`. Whatever follows `limit` characters of code is left as it is.
    """
    kept: list[str] = []
    waiting: deque[tuple[str, re.Match[str]]] = deque()
    stack = [_CODE]
    position = operators = lifted = 0
    while position - lifted <= limit and (token := _advance(script, position, stack)):
        operators += token[0][0] in "|<>)"
        kept.append(script[position : token.start()])
        position = token.end()
        if token.lastgroup == "word" and stack[-1] == _CODE:
            name = f"__heredoc_{len(heredocs)}__"
            heredocs[name] = Heredoc("", expands=False)
            waiting.append((name, token))
            kept.append(f"< {name} ")
        elif token[0] != "\\\n":
            kept.append(token[0])
        while token[0] == "\n" and waiting:
            name, opening = waiting.popleft()
            heredocs[name], end = _read_body(script, position, opening, is_inside=len(stack) > 1)
            position, lifted = end, lifted + end - position
    return "".join(kept) + script[position:], operators


def closing(text: str, start: int) -> int:
    """The position after the `)` that ends the parenthesis whose inside begins at `start`."""
    stack = [_CODE, _CODE]
    while len(stack) > 1 and (token := _advance(text, start, stack)):
        start = token.end()
    return start if len(stack) == 1 else len(text)


def _advance(text: str, position: int, stack: list[str]) -> re.Match[str] | None:
    token = (_IN_QUOTES if stack[-1] == _QUOTES else _IN_CODE).search(text, position)
    match token and token[0]:
        case '"' if stack[-1] == _QUOTES:
            stack.pop()
        case '"':
            stack.append(_QUOTES)
        case "((" | "$((":
            stack += [_ARITHMETIC, _ARITHMETIC]
        case "$(":
            stack.append(_CODE)
        case "(":
            stack.append(stack[-1])
        case ")" if len(stack) > 1:
            stack.pop()
    return token


def _read_body(script: str, position: int, opening: re.Match[str], *, is_inside: bool) -> tuple[Heredoc, int]:
    delimiter = re.sub(r"""['"\\]""", "", opening["word"])
    lines = []
    while position < len(script):
        end = script.find("\n", position) + 1 or len(script)
        line = script[position:end].removesuffix("\n").lstrip("\t" if opening["dash"] else "")
        if is_inside and line.startswith(delimiter) and line[len(delimiter) :].lstrip().startswith(")"):
            position = script.index(")", script.index(delimiter, position) + len(delimiter))  # `EOF)`
            break
        position = end
        if line == delimiter:
            break
        lines.append(line + "\n")
    return Heredoc("".join(lines), expands=delimiter == opening["word"]), position
