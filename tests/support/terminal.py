"""A program at a pseudo-terminal, for what a host does only when a person is there."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

_SECONDS, _REDRAW_AFTER = 200, 10
_ROWS, _COLUMNS = 60, 200
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_].*?(?:\x07|\x1b\\)|\x1b.|\s", re.S)


class Terminal:
    def __init__(self, descriptor, pid):
        self._descriptor, self.pid, self._printed, self._columns = descriptor, pid, b"", _COLUMNS

    def wait_for(self, words):
        """Since the last key. Spaces do not count, because programs draw them in many ways."""
        self.wait_until(lambda: "".join(words.split()) in self.text)

    def wait_until(self, is_done):
        """Words that stream in are drawn between a spinner's frames. A new width has them drawn whole."""
        began, redraws = time.monotonic(), 0
        while not is_done():
            waited = time.monotonic() - began
            assert waited < _SECONDS, self.text[-2000:]
            if redraws < waited // _REDRAW_AFTER:
                redraws += 1
                self._columns ^= 1
                _resize(self._descriptor, self._columns)
                os.killpg(self.pid, signal.SIGWINCH)  # it is no program's controlling terminal
            self._read()

    def press(self, keys):
        self._printed = b""
        os.write(self._descriptor, keys.encode())

    def interrupt(self):
        """Ctrl-C, once the program waits. Python misses a signal that comes just before it reads."""
        state = ["ps", "-o", "stat=", "-p", str(self.pid)]
        self.wait_until(lambda: subprocess.check_output(state).startswith(b"S"))
        os.kill(self.pid, signal.SIGINT)

    def say(self, words):
        """An Enter that comes with the words is taken for a part of a paste."""
        self.press(words)
        self.wait_for(words)
        for _ in range(5):
            self._read()
            time.sleep(0.1)
        self.press("\r")

    @property
    def text(self):
        return _CONTROLS.sub("", self._printed.decode(errors="replace"))

    def _read(self):
        if select.select([self._descriptor], [], [], 0.1)[0]:
            try:
                self._printed += os.read(self._descriptor, 65536)
            except OSError:
                raise AssertionError(f"It ended, after: {self.text[-2000:]}") from None


def _resize(descriptor, columns):
    termios.tcsetwinsize(descriptor, (_ROWS, columns))


@contextmanager
def at_terminal(host, *command, ready):
    ours, theirs = pty.openpty()
    _resize(theirs, _COLUMNS)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = host.env | {"TERM": "xterm-256color"}
    with subprocess.Popen(command, env=env, cwd=host.folder, start_new_session=True, **streams) as process:
        os.close(theirs)
        try:
            terminal = Terminal(ours, process.pid)
            terminal.wait_for(ready)
            yield terminal
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            os.close(ours)
