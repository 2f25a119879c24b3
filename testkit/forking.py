"""A `timonel` command that starts in a few milliseconds, because a fork server has done its imports."""

import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from testkit import programs

_FOLDER = Path(tempfile.gettempdir(), f"timonel-{secrets.token_hex(4)}")
_HERE = Path(__file__).parent
_CAN_FORK = sys.platform == "linux"

TIMONEL = _FOLDER / "timonel" if _CAN_FORK else programs.TIMONEL
"""Run it as you would the installed command. It exists while `fork_server` is open."""
WARM_PYTHON = _FOLDER / "python" if _CAN_FORK else Path(sys.executable)
"""Takes only `-c CODE [ARGUMENTS]`, and has Timonel imported already."""


@contextmanager
def fork_server():
    """Gives a function that chooses what TIMONEL is: a fork if given True, or else the installed command."""
    if not _CAN_FORK:
        yield lambda _: None
        return
    _FOLDER.mkdir(mode=0o700)
    try:
        (_FOLDER / "installed").symlink_to(programs.TIMONEL)
        WARM_PYTHON.symlink_to("launcher")
        launcher = _FOLDER / "launcher"
        launcher.write_text(f"#!{_base_python()} -IS\n" + (_HERE / "fork_launcher.py").read_text("utf-8"))
        launcher.chmod(0o700)
        with _start_server():
            _choose(True)
            yield _choose
    finally:
        shutil.rmtree(_FOLDER)


def _base_python():
    """The clone's path may have a space in it, which a #! line cannot hold."""
    return Path(sys.executable).resolve()


def _start_server():
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(_FOLDER / "socket"))
        listener.listen()
        return subprocess.Popen(
            [sys.executable, "-P", _HERE / "fork_server.py", str(listener.fileno())],
            env={"HOME": str(_FOLDER), "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )


def _choose(forked):
    (_FOLDER / "next").symlink_to("launcher" if forked else "installed")
    (_FOLDER / "next").replace(TIMONEL)
