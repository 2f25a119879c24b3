"""Imports Timonel once, and runs each `timonel` command in a fork: `python fork_server.py LISTENER_FD`.

A new process spends a second or two on imports, and a fork spends none. Each command still gets a process
of its own, with the launcher's streams, environment and folder. The server ends when its stdin closes.
"""

import atexit
import gc
import marshal
import os
import pkgutil
import select
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module

# Libraries import these on first use.
LATE_IMPORTS = ("anyio._backends._asyncio", "httpcore", "uvicorn.protocols.http.h11_impl")


@cache
def import_timonel():
    gc.disable()
    found = pkgutil.walk_packages(import_module("timonel").__path__, "timonel.", onerror=lambda _: None)
    for name in (*(module.name for module in found), *LATE_IMPORTS):
        with suppress(Exception):  # the command that needs the module fails in its own fork
            import_module(name)
    gc.freeze()  # or each fork's collector would copy every page
    gc.enable()


def serve(listener):
    """Returns a request in each fork, and None in the server when it is time to end."""
    forks = {}  # by the launcher's connection
    ended, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while sys.stdin not in (ready := select.select([sys.stdin, listener, ended, *forks], [], [])[0]):
        for launcher in forks.keys() & ready:
            pass_signal_on(launcher, forks[launcher])
        if ended in ready:
            ended.recv(4096)
            report_statuses(forks)
        if listener in ready:
            launcher = listener.accept()[0]
            request, files, *_ = socket.recv_fds(launcher, 2**20, 4)
            if not request:  # the launcher was killed at once
                launcher.close()
                continue
            import_timonel()
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for each in (listener, ended, wake, launcher, *forks):
                    each.close()
                return *marshal.loads(request), files
            forks[launcher] = pid
            for file in files:
                os.close(file)
    for pid in forks.values():
        os.kill(pid, signal.SIGKILL)
    return None


def pass_signal_on(launcher, pid):
    """A launcher that hangs up was killed, and so is its fork."""
    os.kill(pid, (launcher.recv(1) or [signal.SIGKILL])[0])


def report_statuses(forks):
    for launcher, pid in list(forks.items()):
        done, status = os.waitpid(pid, os.WNOHANG)
        if done:
            del forks[launcher]
            with launcher, suppress(OSError):
                launcher.send(b"%d" % os.waitstatus_to_exitcode(status))


def become_command(argv, env, files):
    os.setsid()
    *streams, folder = files
    os.fchdir(folder)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for file in files:
        os.close(file)
    sys.stdout.reconfigure(line_buffering=os.isatty(1))
    sys.argv[:] = argv
    os.environ.clear()
    os.environ.update(env)
    time.tzset()


def run_command():
    try:
        if sys.argv[0].endswith("/python"):
            _, flag, code, *arguments = sys.argv
            sys.argv[:] = flag, *arguments
            exec(code, {"__name__": "__main__"})
        else:
            import_module("timonel.__main__").main()
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def main():
    status = 0

    @atexit.register  # first, so it runs last: after the command's threads and its own exit handlers
    def skip_unloading_modules():
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    try:
        if request := serve(socket.socket(fileno=int(sys.argv[1]))):
            become_command(*request)
            status = run_command()
    except BaseException:
        status = 1
        raise


if __name__ == "__main__":
    main()
