"""Runs the site until it is told to stop."""

import errno
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from timonel.app import App
from timonel.dashboard.access import LOOPBACK, Access
from timonel.dashboard.site import build_site
from timonel.team.schedule import Schedule
from timonel.util.errors import TimonelError

_GRACE_SECONDS = 2


async def serve(app: App, port: int, announce: Callable[[str], None]) -> None:
    with _listen(port) as listener:
        access = Access(listener.getsockname()[1])
        config = uvicorn.Config(
            build_site(app, access),
            access_log=False,  # the first request holds the token
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises its signal again when it has stopped, which would cut the app's own closing short.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        announce(access.address)
        app.core.background.spawn(Schedule(app.core).keep())
        await server.serve([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = (
            "is taken" if error.errno == errno.EADDRINUSE else f"is refused ({os.strerror(error.errno or 0)})"
        )
        raise TimonelError(
            f"Port {port} {cause}. Give another, or leave --port out to get a free one."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, each page waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
