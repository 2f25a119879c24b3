"""Keeps one child running, and gives every call to it a deadline."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .server_process import Message, Outage, ServerProcess, Silence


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

    def _live_child(self) -> ServerProcess:
        with self._starting:
            if time.monotonic() < self._resting_until:
                raise Outage("it stopped answering")
            if self._child is None or not self._child.alive:
                self.close()
                self._child = self._start()
            return self._child

    def _start(self) -> ServerProcess:
        child = ServerProcess(self._command, self.env)
        try:
            child.greet(self.deadlines.start)
        except Outage as error:
            if isinstance(error, Silence):
                self._rest()
            child.close()
            raise
        return child

    def _drop_if_hung(self, child: ServerProcess) -> None:
        """One slow call is no reason to end the calls of other conversations."""
        try:
            child.request("ping", {}, self.deadlines.ping)
        except Outage:
            self._rest()
            child.close()

    def _rest(self) -> None:
        self._resting_until = time.monotonic() + self.deadlines.rest
