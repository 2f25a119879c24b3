"""Keeps one `timonel serve` child running for many threads at once, and gives each call a deadline."""

import contextlib
import itertools
import json
import queue
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Deadlines:
    """In seconds."""

    start: float = 20
    event: float = 30  # a wait for the store's lock and a call to the judge both fit
    stop: float = 90  # the stop gate runs the project's checks
    farewell: float = 3  # a gateway's event loop waits for this one
    ping: float = 3
    rest: float = 30  # between tries at a child that hangs, so that it cannot slow every tool call


class Relay:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], deadlines: Deadlines | None = None
    ) -> None:
        self.env = env
        self.deadlines = deadlines or Deadlines()
        self._command = command
        self._child: ServerProcess | None = None
        self._starting = threading.Lock()
        self._resting_until = 0.0

    @property
    def running(self) -> bool:
        child = self._child
        return child is not None and child.alive

    def ask(self, payload: Message, seconds: float) -> Message:
        """Raises Outage."""
        child = self._live_child()
        try:
            return child.hook(payload, seconds)
        except Silence:
            self._drop_if_hung(child)
            raise

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()

    def _live_child(self) -> "ServerProcess":
        with self._starting:
            if time.monotonic() < self._resting_until:
                raise Outage("it stopped answering")
            if self._child is None or not self._child.alive:
                self.close()
                self._child = self._start()
            return self._child

    def _start(self) -> "ServerProcess":
        child = ServerProcess(self._command, self.env)
        try:
            child.greet(self.deadlines.start)
        except Outage as error:
            if isinstance(error, Silence):
                self._rest()
            child.close()
            raise
        return child

    def _drop_if_hung(self, child: "ServerProcess") -> None:
        """One slow call is no reason to end the calls of other conversations."""
        try:
            child.request("ping", {}, self.deadlines.ping)
        except Outage:
            self._rest()
            child.close()

    def _rest(self) -> None:
        self._resting_until = time.monotonic() + self.deadlines.rest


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
