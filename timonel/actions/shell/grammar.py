"""Parses bash with tree-sitter, which is native code: it must neither crash the process nor hang it."""

import re
import subprocess
import sys
import time

from ast_grep_py import SgNode, SgRoot

from timonel.actions.limits import MAX_PARSE_SECONDS, MAX_UNTRIED_CHARS, MAX_WORK_CHARS, PastLimit
from timonel.actions.workspace import Workspace

# Its scanner passes characters to C's `isdigit`, which reads out of bounds past the first 256: `{` and then a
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


def parse_script(code: str, workspace: Workspace) -> SgNode:
    workspace.spend(40 * len(code))  # parsing costs far more than copying
    code = _UNSAFE.sub(lambda found: f"Zq{found[0].encode(errors='replace').hex()}_", code)
    if len(code) > MAX_UNTRIED_CHARS:
        _try_elsewhere(code, workspace)
    started = time.thread_time()
    root = SgRoot(code, "bash").root()
    workspace.spend(int((time.thread_time() - started) * _COST_OF_A_SECOND))
    return root


def text_of(node: SgNode) -> str:
    text = node.text()
    return _SPELLED.sub(_character, text) if "Zq" in text else text


def _character(found: re.Match[str]) -> str:
    return bytes.fromhex(found[1]).decode()


def _try_elsewhere(code: str, workspace: Workspace) -> None:
    """Recovering from syntax errors takes it quadratic time or worse, and only a process can be stopped."""
    workspace.spend(_COST_OF_A_SECOND // 20)
    command = [sys.executable, "-P", "-c", _TRIAL, str(MAX_PARSE_SECONDS)]
    try:
        subprocess.run(
            command, input=code.encode(), capture_output=True, timeout=5 * MAX_PARSE_SECONDS, check=True
        )
    except (subprocess.SubprocessError, OSError):
        workspace.use_up()
        raise PastLimit(f"its command could not be parsed in {MAX_PARSE_SECONDS} s") from None
