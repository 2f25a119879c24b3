"""A script that is past a limit, or does not parse, is read again one plain command at a time.

Nothing is followed from one command to the next but the folder and the variables, so the work is linear.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timonel.actions.limits import MAX_PLAIN_CHARS, MAX_PLAIN_COMMANDS, PastLimit
from timonel.actions.shell.interpreter import Shell
from timonel.actions.shell.scan import Heredoc, lift_heredocs
from timonel.actions.shell.wrappers import unwrap
from timonel.actions.workspace import Workspace

_QUOTED = r"""\\.|'[^']*+'|"(?:\\.|[^"\\])*+\""""
_PIECE = re.compile(
    rf"""\#[^\n]*+|(?P<command>(?:{_QUOTED}|[<>]&|&>|>\||[^\s;&|()`]|[ \t]++(?!\#))++)""", re.DOTALL
)
_KEYWORDS = re.compile(r"(?:\s*+(?:if|then|elif|else|fi|while|until|do|done|esac|[{}!])(?!\S))*+\s*+")
_HEADS = ("for ", "case ", "select ", "function ")
_WORD = re.compile(rf"(?:{_QUOTED}|\S)++", re.DOTALL)
_QUOTING = re.compile(_QUOTED, re.DOTALL)
_NO_PROGRAM = re.compile(r"\w+=|\d*[<>]")
_MOVING = ("cd", "pushd", "popd")


def run_script(script: str, workspace: Workspace, folder: Path) -> None:
    with workspace.within_limits():
        Shell(workspace, folder).run(script)
    if workspace.is_cut_short:
        _read_plainly(script, workspace.second_reading(), folder)


def _read_plainly(script: str, workspace: Workspace, folder: Path) -> None:
    heredocs: dict[str, Heredoc] = {}
    code, _ = lift_heredocs(script, heredocs, MAX_PLAIN_CHARS)
    shell, seen = Shell(workspace, folder, heredocs), set()
    for piece in _pieces(code[:MAX_PLAIN_CHARS]):
        if (piece, shell.folder) in seen and not piece.startswith(_MOVING):
            continue
        if len(workspace.commands) >= MAX_PLAIN_COMMANDS:
            return
        seen.add((piece, shell.folder))
        count = len(workspace.commands)
        with suppress(PastLimit, RecursionError):
            if not workspace.is_spent:
                shell.aside(piece)
        with suppress(PastLimit):
            if len(workspace.commands) == count and (words := _words(piece)):
                _, command = unwrap(words, shell.folder)
                workspace.commands.append(replace(command, can_fail_call=False, order=count + 1))


def _pieces(code: str) -> Iterator[str]:
    for found in _PIECE.finditer(code):
        piece = _KEYWORDS.sub("", found["command"] or "", count=1).rstrip()
        if piece and not piece.startswith(_HEADS):
            yield piece


def _words(piece: str) -> list[str]:
    words = _WORD.findall(piece)
    start = next((index for index, word in enumerate(words) if not _NO_PROGRAM.match(word)), len(words))
    return [_QUOTING.sub(_unquoted, word) for word in words[start:]]


def _unquoted(found: re.Match[str]) -> str:
    return found[0][1:] if found[0][0] == "\\" else found[0][1:-1]
