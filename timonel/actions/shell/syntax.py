"""Parses bash: lifts heredocs out, runs tree-sitter safely, and straightens the shapes of its tree."""

import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from ast_grep_py import SgNode, SgRoot

from timonel.actions.limits import MAX_PARSE_SECONDS, MAX_UNTRIED_CHARS, MAX_WORK_CHARS, PastLimit
from timonel.actions.workspace import Workspace
from timonel.util.immutable import immutable

_ANYWHERE = r"""\\.|`(?:\\.|[^`\\])*+`?|"|\$\(\(?"""
_IN_QUOTES = re.compile(_ANYWHERE, re.DOTALL)
_IN_CODE = re.compile(
    _ANYWHERE + r"""|\$'(?:\\.|[^'\\])*+'?|'[^']*+'?|\(\(?|\)|\n|\||(?<![^\s;&|(])\#[^\n]*+|<<<"""
    r"""|<<(?P<dash>-?)[ \t]*+(?P<word>(?:'[^'\n]*+'|"[^"\n]*+"|\\.|[^\s;&|<>()'"\\])++)|[<>]""",
    re.DOTALL,
)
_QUOTES, _CODE, _ARITHMETIC = "quotes", "code", "arithmetic"

# tree-sitter passes characters to C's `isdigit`, which reads out of bounds past the first 256: `{` and then a
# high code point is a segmentation fault. So it is given only ASCII, with the rest spelled out as letters.
_UNSAFE = re.compile(r"[^\x00-\x7f]+|Z(?=q)")
_SPELLED = re.compile(r"Zq([0-9a-f]+)_")
_TRIAL = """
import ast_grep_py, signal, sys
if hasattr(signal, "setitimer"):  # it counts only this process's own time, so a busy machine fails no script
    signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
ast_grep_py.SgRoot(sys.stdin.read(), "bash")
"""
_COST_OF_A_SECOND = MAX_WORK_CHARS // MAX_PARSE_SECONDS  # in the workspace's characters

JOINED = ("list", "pipeline", "redirected_statement")
REDIRECTS = ("file_redirect", "herestring_redirect")
WORDS = (
    "word",
    "string",
    "concatenation",
    "expansion",
    "command_substitution",
    "process_substitution",
)


@immutable
class Heredoc:
    body: str
    expands: bool


def lift_heredocs(script: str, heredocs: dict[str, Heredoc], limit: int) -> tuple[str, int]:
    """Returns the script with `< NAME` for each heredoc, and its count of pipes, redirections and groups.

    tree-sitter-bash drops a heredoc's leading blanks and misreads `cat <<EOF >f; ls`, so it never sees one.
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


def parse_script(code: str, workspace: Workspace) -> SgNode:
    workspace.spend(40 * len(code))  # parsing costs far more than copying
    code = _UNSAFE.sub(lambda found: f"Zq{found[0].encode(errors='replace').hex()}_", code)
    if len(code) > MAX_UNTRIED_CHARS:
        _try_in_subprocess(code, workspace)
    started = time.thread_time()
    root = SgRoot(code, "bash").root()
    workspace.spend(int((time.thread_time() - started) * _COST_OF_A_SECOND))
    return root


def text_of(node: SgNode) -> str:
    text = node.text()
    return _SPELLED.sub(_character, text) if "Zq" in text else text


def _character(found: re.Match[str]) -> str:
    return bytes.fromhex(found[1]).decode()


def _try_in_subprocess(code: str, workspace: Workspace) -> None:
    """Parses the code first in a process that can be stopped: syntax errors can take quadratic time."""
    workspace.spend(_COST_OF_A_SECOND // 20)
    command = [sys.executable, "-P", "-c", _TRIAL, str(MAX_PARSE_SECONDS)]
    try:
        subprocess.run(
            command, input=code.encode(), capture_output=True, timeout=5 * MAX_PARSE_SECONDS, check=True
        )
    except (subprocess.SubprocessError, OSError):
        workspace.use_up()
        raise PastLimit(f"its command could not be parsed in {MAX_PARSE_SECONDS} s") from None


@immutable
class Redirect:
    descriptor: str
    operator: str
    target: str
    arguments: Sequence[str]  # the grammar hangs the `b` of `echo a >f b` on the redirection

    @property
    def is_input(self) -> bool:
        return self.operator in ("<", "<<<")

    @property
    def diverts(self) -> bool:
        """Whether it sends output to a file, as `2>&1` does not."""
        return ">" in self.operator and not (self.operator.endswith("&") and self.target.isdecimal())

    @property
    def takes_stdout(self) -> bool:
        return self.descriptor in ("", "1")


def read_redirect(node: SgNode) -> Redirect:
    parts = [text_of(child) for child in node.children()]
    descriptor = parts.pop(0) if parts and parts[0].isdecimal() else ""
    operator, target, *arguments = parts + [""] * (2 - len(parts))
    return Redirect(descriptor, operator, target, arguments)


@dataclass
class Stage:
    node: SgNode | None = None  # None: only redirections
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Pipeline:
    is_alternative: bool = False  # after `||`
    stages: list[Stage] = field(default_factory=lambda: [Stage()])

    @property
    def is_negated(self) -> bool:
        first = self.stages[0].node
        return first is not None and first.kind() == "negated_command"


@dataclass
class CommandParts:
    words: list[str] = field(default_factory=list)
    assignments: list[SgNode] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    groups: list[SgNode] = field(default_factory=list)


def pipelines(node: SgNode) -> list[Pipeline]:
    """The members of `a && b | c || d`, read from left to right.

    The grammar's own grouping is wrong: it reads `a && b >f | c` as `((a && b) >f) | c`.
    """
    found, waiting = [Pipeline()], [node]
    while waiting:
        node = waiting.pop()
        kind, stages = node.kind(), found[-1].stages
        if kind in JOINED:
            waiting += reversed(node.children())
        elif kind in ("&&", "||"):
            found.append(Pipeline(is_alternative=kind == "||"))
        elif kind in ("|", "|&"):
            stages.append(Stage())
        elif kind in REDIRECTS:
            stages[-1].redirects.append(read_redirect(node))
        elif kind != "comment" and stages[-1].node:  # what the grammar could not place
            found.append(Pipeline(stages=[Stage(node)]))
        elif kind != "comment":
            stages[-1].node = node
    return found


def read_command(node: SgNode, outer: Sequence[Redirect]) -> CommandParts:
    parts = CommandParts()
    for child in node.children():
        if child.kind() == "variable_assignment":
            parts.assignments.append(child)
        elif child.kind() in REDIRECTS:
            parts.redirects.append(read_redirect(child))
        elif child.kind() == "subshell":
            parts.groups.append(child)
        else:
            parts.words.append(text_of(child))
    parts.redirects += outer
    parts.words += (argument for redirect in parts.redirects for argument in redirect.arguments)
    return parts
