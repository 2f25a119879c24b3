"""An MCP server on stdio that misbehaves on demand: `python stand_in_mcp.py FOLDER`.

At each request it reads FOLDER/mode: a fault's name, or a delay in seconds. While FOLDER/held exists it
does not start. It adds its process id to FOLDER/pids, and writes FOLDER/terminated on SIGTERM.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

MEMORY = {
    "id": "mem_1",
    "type": "fact",
    "title": "Invoices need a VAT id.",
    "content": "Invoices need a VAT id.",
}
_printing = threading.Lock()


def run_tool(name, arguments):
    match name:
        case "memory_smart_search":
            return {"mode": "compact", "results": [MEMORY] if "invoice" in arguments["query"] else []}
        case "get_state":
            return {"status": "ok", "key": arguments["key"], "value": '{"step": "billing"}', "version": 3}
        case "search_capabilities":
            return [{"tool": "pdf_merge", "for": arguments["query"]}] if "pdf" in arguments["query"] else []
        case "echo":
            return arguments
        case "environment":
            return {name: os.environ.get(name) for name in arguments["names"]}
    raise LookupError(f"no tool {name}; my token is {os.environ.get('STAND_IN_TOKEN')}")


def respond(request):
    reply, params = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "stand-in", "version": "1"}}
        return reply | {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if request["method"] != "tools/call":
        return reply | {"error": {"code": -32601, "message": "Unknown method"}}
    try:
        text, failed = json.dumps(run_tool(params["name"], params["arguments"])), False
    except LookupError as error:
        text, failed = str(error), True
    return reply | {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


def say(line):
    with _printing:
        print(line, flush=True)


def serve(request, mode):
    reply, secret = respond(request), os.environ.get("STAND_IN_TOKEN")
    texts = {"html": f"<html>{secret}</html>", "huge": "x" * 50_000_000 if mode == "huge" else ""}
    if mode == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif mode == "crash":
        print(f"Traceback\nValueError: bad token {secret}", file=sys.stderr, flush=True)
        os._exit(3)
    elif mode == "garbage":
        return say(f"}}{{ {secret}")
    elif mode in texts:
        reply["result"]["content"][0]["text"] = texts[mode]
    else:
        time.sleep(float(mode or 0))
    return say(json.dumps(reply))


def main(folder):
    signal.signal(signal.SIGTERM, lambda *_: (folder / "terminated").touch())
    with (folder / "pids").open("a") as pids:
        print(os.getpid(), file=pids)
    say("A banner, which is no JSON.")
    while (folder / "held").exists():
        time.sleep(0.01)
    for request in map(json.loads, sys.stdin):
        mode = (folder / "mode").read_text() if request["method"] == "tools/call" else ""
        if mode == "hung":
            time.sleep(120)  # deaf to pings and to the end of stdin alike
        elif "id" in request:
            threading.Thread(target=serve, args=(request, mode), daemon=True).start()


class StandIn:
    """The test's handle on the server."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        (folder / "pids").touch()
        self.behave("")
        self.command = [sys.executable, "-S", __file__, str(folder)]

    def behave(self, mode):
        (self.folder / "next").write_text(str(mode))
        (self.folder / "next").replace(self.folder / "mode")

    @property
    def pids(self):
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
