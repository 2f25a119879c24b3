"""HTTP clients. Importing this is slow."""

import ssl
from functools import cache
from typing import Any

import httpx


def new_http_client(**options: Any) -> httpx.AsyncClient:
    """Returns a client with no time limit, because each caller has a deadline of its own."""
    return httpx.AsyncClient(verify=_tls_context(), timeout=None, **options)


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates takes about 60 ms, so a process does it once."""
    return httpx.create_ssl_context()
