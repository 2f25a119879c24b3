"""HTTP back ends on loopback, which can be slowed, broken and brought back on the same port."""

import json
import socket
import threading
import time
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from testkit import stand_in_mcp

USER, PASSWORD = "ana", "correct-horse-battery"
LOGIN = b64encode(f"{USER}:{PASSWORD}".encode()).decode()


class Loopback:
    """`fault` is None, `hung`, `cut`, `garbage`, `html`, `huge` or an HTTP status."""

    def __init__(self):
        self.fault, self.retry_after, self.delay = None, None, 0
        self.requests = []
        self.sockets = set()
        self.ending = threading.Event()
        self._server = None
        self._bind(0)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def answer(self, method, path, headers, body):
        """The status, the JSON value and the extra headers."""
        return 404, {}, {}

    def __enter__(self):
        self.resume()
        return self

    def __exit__(self, *_):
        self.ending.set()
        self._stop()

    def resume(self):
        self._server.server_activate()
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()

    def refuse(self):
        """The port stays bound, so that nothing else can answer on it."""
        self._stop()
        self._bind(self._server.server_port)

    def _bind(self, port):
        self._server = _Server(("127.0.0.1", port), _Handler, bind_and_activate=False)
        self._server.owner = self
        self._server.server_bind()

    def _stop(self):
        if self._thread.is_alive():
            self._server.shutdown()
            self._thread.join()
        self._server.server_close()
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Clients hang up on purpose here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        owner = self.server.owner
        owner.sockets.add(self.connection)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        owner.requests.append(f"{self.command} {self.path}")
        time.sleep(owner.delay)
        if owner.fault:
            return self._misbehave(owner)
        status, value, headers = owner.answer(self.command, self.path, self.headers, body)
        return self._send(status, "" if value is None else json.dumps(value), headers=headers)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass

    def _misbehave(self, owner):
        echo = f"{PASSWORD} {self.headers['Authorization']}"  # as careless error pages do
        match owner.fault:
            case "hung":
                owner.ending.wait()
            case "cut":
                self.close_connection = True
            case "garbage":
                self._send(200, f"}}{{ {echo}")
            case "html":
                self._send(200, f"<html>{echo}</html>", "text/html")
            case "huge":
                self._send(200, f'"{"x" * 50_000_000}"')
            case status:
                wait = {"Retry-After": owner.retry_after} if owner.retry_after else {}
                self._send(status, f"<html>{echo}</html>", "text/html", wait)

    def _send(self, status, text, kind="application/json", headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(text), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


class McpOverHttp(Loopback):
    """The stand-in's tools on streamable HTTP. A new `session` is a restart."""

    session = "first"

    def answer(self, method, path, headers, body):
        if method != "POST":
            return 405, None, {}
        if body["method"] != "initialize" and headers["Mcp-Session-Id"] != self.session:
            return 404, None, {}
        if "id" not in body:
            return 202, None, {}
        return 200, stand_in_mcp.respond(body), {"Mcp-Session-Id": self.session}


class FullMemoryServer(Loopback):
    """The three routes of AgentMemory's full server that its MCP server needs for a search."""

    memory = "Invoices are numbered by the ledger service, so never make up a number in the shop's own code."
    lesson = "Round invoice totals once, at the end."

    def answer(self, method, path, headers, body):
        hit = {"type": "decision", "title": self.memory[:80]}
        lessons = [{"lessonId": "lsn_1", "content": self.lesson}]
        replies = {
            "/agentmemory/livez": {},
            "/agentmemory/smart-search": {"results": [hit | {"obsId": "mem_1"}], "lessons": lessons},
            "/agentmemory/search": {
                "results": [{"observation": hit | {"id": "mem_1", "narrative": self.memory}}]
            },
        }
        return (200, replies[path], {}) if path in replies else (404, {}, {})
