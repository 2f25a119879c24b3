"""The socket on which a server takes the events of `timonel hook`. Only this user can open it."""

import asyncio
import marshal
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, chdir, suppress
from pathlib import Path

from timonel.app import App
from timonel.hooks.command import HookRun, read_run
from timonel.hooks.dispatch import answer
from timonel.hooks.entry import GO, LENGTH_BYTES, PREFIX, SOCKETS, frame
from timonel.hosts.payloads import folder
from timonel.hosts.replies import Output
from timonel.settings.places import Places, without_unset
from timonel.util.environment import borrowed
from timonel.util.errors import describe


@asynccontextmanager
async def taking_hooks(app: App) -> AsyncIterator[None]:
    """It leaves the working folder for a moment, so no thread may be running yet."""

    def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        app.core.background.spawn(_serve(app, reader, writer))

    # Named by its time, so that a hook tries the newest server first.
    path = app.core.places.home / SOCKETS / f"{PREFIX}{time.time_ns()}-{secrets.token_hex(3)}"
    with ExitStack() as cleanup:
        with suppress(OSError):  # hooks then do their own work
            if hasattr(socket, "AF_UNIX"):
                listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
                _listen(listener, path)
                cleanup.callback(_remove, path)
                cleanup.callback((await asyncio.start_unix_server(connected, sock=listener)).close)
        yield


def _listen(listener: socket.socket, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    draft = path.with_name(f".{path.name}")  # until it listens, a hook would take it for a dead server's
    with chdir(path.parent):  # the whole path may be too long for an address
        listener.bind(draft.name)
    draft.chmod(0o600)
    listener.listen()
    draft.rename(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


async def _serve(app: App, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Closing the connection without a word sends the hook on its own way."""
    try:
        with suppress(OSError, EOFError):
            size = int.from_bytes(await reader.readexactly(LENGTH_BYTES))
            argv, working_folder, env, event = marshal.loads(await reader.readexactly(size))
            run = read_run(argv, event, without_unset(env))
            if isinstance(run, HookRun) and _answers_alike(app, run, Path(working_folder)):
                writer.write(frame(run.seconds))
                await reader.readexactly(len(GO))
                output = await _output(app, run)
                # marshal refuses a Translatable, and a hook that gets no answer does the work again.
                writer.write(frame((str(output.stdout), str(output.stderr), output.status)))
                await writer.drain()
    finally:
        writer.close()


def _answers_alike(app: App, run: HookRun, working_folder: Path) -> bool:
    """Whether it would answer as the hook's own process would. The rest of the environment is borrowed."""
    core, env = app.core, run.env
    has_our_folder = folder(run.payload) is not None or working_folder == core.folder
    return (
        has_our_folder and Places.from_environment(env) == core.places and env.get("TZ") == core.env.get("TZ")
    )


async def _output(app: App, run: HookRun) -> Output:
    with borrowed(run.env):
        try:
            return run.host.output(await answer(app, run.payload))
        except Exception as error:
            return run.failure(describe(error))
