"""Stands in for the `timonel` command, and has the fork server beside it do the work.

It hands over its arguments, environment, folder and standard streams. Then it passes signals on, and ends
as the fork ended. It imports next to nothing, because its start is paid at every call.
"""

import _signal as signal
import _socket as socket
import marshal
import os
import sys


def needs_new_interpreter():
    """Python reads these variables only as it starts, so a fork would ignore them."""
    chosen = any(name.startswith(("PYTHON", "LC_")) for name in os.environ)
    return chosen or os.environ.get("LANG") != "C.UTF-8"


def main():
    folder = os.path.dirname(sys.argv[0])
    if sys.argv[0].endswith("/timonel") and needs_new_interpreter():
        os.execv(f"{folder}/installed", sys.argv)
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.connect(f"{folder}/socket")
    files = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (0, 1, 2, os.open(".", os.O_PATH)))
    request = marshal.dumps((sys.argv, dict(os.environ)))
    server.sendmsg([request], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)])
    os.closerange(0, 3)  # or a pipe would stay open after the fork has closed it
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: server.send(bytes([number])))
    status = int(server.recv(16))
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main()
