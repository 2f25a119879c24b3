"""One `timonel serve` process, which many threads may call at once."""

import contextlib
import itertools
import json
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import IO, Any

Message = dict[str, Any]

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "timonel-relay", "version": "1"},
}
_EXIT_SECONDS = 2


class Outage(Exception):
    """The child gave no usable answer. The message is the cause."""


class Silence(Outage):
    """The deadline passed."""


class ServerProcess:
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C at the terminal is meant for the agent
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise Outage(f"cannot start {command[0]}: {error.strerror}") from None
        self._ids = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[Message | None]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._ended = False
        # Writing has its own thread, because a write to a hung child blocks past any deadline.
        for work, pipe in ((self._write, self._process.stdin), (self._read, self._process.stdout)):
            threading.Thread(target=work, args=(pipe,), name="timonel-relay", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._ended and self._process.poll() is None

    def greet(self, seconds: float) -> None:
        self.request("initialize", _HELLO, seconds)
        self._send({"method": "notifications/initialized"})

    def hook(self, payload: Message, seconds: float) -> Message:
        result = self.request("tools/call", {"name": "hook", "arguments": payload}, seconds)
        try:
            reply = dict(json.loads(result["content"][0]["text"]))
        except (LookupError, TypeError, ValueError):
            raise Outage("its answer was unreadable") from None
        if "error" in reply:
            raise Outage("it could not handle the event")
        return reply

    def request(self, method: str, params: Message, seconds: float) -> Message:
        number = next(self._ids)
        inbox = self._waiting[number] = queue.SimpleQueue()
        try:
            self._send({"id": number, "method": method, "params": params})
            reply = None if self._ended else inbox.get(timeout=seconds)
        except queue.Empty:
            self._send({"method": "notifications/cancelled", "params": {"requestId": number}})
            raise Silence(f"no answer within {seconds:g} s") from None
        finally:
            del self._waiting[number]
        if reply is None:
            raise Outage("its process ended")
        if "result" not in reply:
            raise Outage("it refused the request")
        return dict(reply["result"])

    def close(self) -> None:
        """Closing stdin lets the server finish its writes and stop its own children."""
        self._outbox.put(None)
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _send(self, message: Message) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False, default=str)
        # Half a surrogate pair would make the server drop the whole line, and the call go unchecked.
        self._outbox.put(line.encode(errors="replace") + b"\n")

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            for line in iter(self._outbox.get, None):
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._deliver(line)
        self._ended = True
        for inbox in list(self._waiting.values()):
            inbox.put(None)

    def _deliver(self, line: bytes) -> None:
        # Notifications, late replies and stray output have no one waiting for them.
        with contextlib.suppress(LookupError, TypeError, ValueError):
            message = json.loads(line)
            if "method" not in message:
                self._waiting[message["id"]].put(message)
