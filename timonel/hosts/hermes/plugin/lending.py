"""Lends Hermes's model to Timonel through `ctx.llm`, which has no tools and fires no hooks."""

import contextlib
import json
import subprocess
import sys
import threading
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

COMMAND = "timonel-model"


class Lender:
    def __init__(self, ctx: Any, bridge_command: Sequence[str], home: Path) -> None:
        self._ctx, self._bridge_command, self._home = ctx, bridge_command, home
        self._bridge: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def register(self) -> None:
        summary = "Answer one question of Timonel's, given as JSON on stdin"
        self._ctx.register_cli_command(COMMAND, summary, lambda parser: None, self._answer_stdin)
        self._ctx.register_hook("pre_llm_call", self._start_bridge)

    def _start_bridge(self, **_: Any) -> None:
        """Does nothing if one is running, or if the person has not lent the model."""
        with self._lock, contextlib.suppress(OSError):  # without one, Timonel runs the command
            if self._bridge or sys.platform == "win32" or not _is_lent(self._home):
                return
            self._bridge = subprocess.Popen(
                self._bridge_command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C at the terminal is meant for the agent
            )
            threading.Thread(target=self._listen, args=(self._bridge,), daemon=True).start()

    def _listen(self, bridge: "subprocess.Popen[bytes]") -> None:
        for line in bridge.stdout or ():
            threading.Thread(target=self._answer_bridge, args=(bridge, json.loads(line)), daemon=True).start()
        bridge.wait()
        self._bridge = None

    def _answer_bridge(self, bridge: "subprocess.Popen[bytes]", question: dict[str, Any]) -> None:
        answer = json.dumps({"id": question["id"], **self._answer(question)})
        assert bridge.stdin
        with self._lock, contextlib.suppress(OSError):
            bridge.stdin.write(answer.encode() + b"\n")
            bridge.stdin.flush()

    def _answer_stdin(self, _arguments: Any) -> None:
        print(json.dumps(self._answer(json.load(sys.stdin))))

    def _answer(self, question: dict[str, Any]) -> dict[str, str]:
        messages = [
            {"role": "system", "content": question["instructions"]},
            {"role": "user", "content": question["text"]},
        ]
        try:
            result = self._ctx.llm.complete(
                messages,
                model=question["model"] or None,
                max_tokens=question["reply_tokens"],
                timeout=question["seconds"],
                purpose="timonel",
            )
        except Exception as error:
            status = getattr(error, "status_code", None)  # a provider's own words may quote part of the key
            return {"error": f"HTTP {status}" if status else str(error)}
        return {"text": result.text}


def _is_lent(home: Path) -> bool:
    """It only spares a process. Timonel itself decides whether to ask."""
    try:
        settings = tomllib.loads((home / "config.toml").read_text(encoding="utf-8-sig").lower())
        return bool(settings["model"]["provider"].strip() == "host")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
