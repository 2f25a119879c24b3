"""Hermes's real gateway, joined to an IRC server on loopback that the test plays.

with Gateway(hermes) as chat:
    chat.say("ana", "fix the login")
    assert "Fixed." in chat.read_until("Fixed.")
"""

import re
import socket
import subprocess
from contextlib import ExitStack

PATIENCE = 90


class Gateway:
    def __init__(self, hermes):
        self._hermes, self._stack = hermes, ExitStack()

    def __enter__(self):
        with self._stack as stack:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.settimeout(PATIENCE)
            self._start(listener.getsockname()[1])
            self._socket = stack.enter_context(listener.accept()[0])
            self._socket.settimeout(PATIENCE)
            self._lines = stack.enter_context(self._socket.makefile(encoding="utf-8"))
            self._read_until("^USER ")
            self._send(":mock 001 hermes :hi")
            self._read_until("^JOIN ")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def say(self, user, text):
        """A user such as `ana#home` writes in that group."""
        user, _, group = user.partition("#")
        self._send(f":{user}!u@h PRIVMSG " + (f"#{group} :hermes: {text}" if group else f"hermes :{text}"))

    def read_until(self, pattern):
        """What Hermes has written, up to the first line that matches."""
        lines = self._read_until(f"^PRIVMSG \\S+ :.*(?:{pattern})")
        return "\n".join(line.partition(" :")[2] for line in lines if line.startswith("PRIVMSG"))

    def _start(self, port):
        irc = {"SERVER": "127.0.0.1", "PORT": port, "NICKNAME": "hermes", "USE_TLS": "false"}
        irc |= {"CHANNEL": "#home", "HOME_CHANNEL": "#home", "ALLOW_ALL_USERS": "true"}
        hermes = self._hermes
        log = self._stack.enter_context((hermes.home / "gateway.out").open("w"))
        process = subprocess.Popen(
            [hermes.bin / "hermes", "gateway", "run"],
            env=hermes.env | {f"IRC_{name}": str(value) for name, value in irc.items()},
            cwd=hermes.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)  # its servers end when their stdin closes

    def _send(self, line):
        self._socket.sendall(f"{line}\r\n".encode())

    def _read_until(self, pattern):
        lines = []
        try:
            for line in self._lines:
                lines.append(line.rstrip("\n"))
                if re.search(pattern, line):
                    return lines
        except TimeoutError:
            pass
        raise AssertionError(f"The gateway never wrote {pattern!r}, only: {lines}")
