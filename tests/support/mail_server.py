"""An MCP server whose one tool "sends" a mail by adding a line to a file: `mail_server.py OUTBOX`."""

import json
import sys

TEXT = {"type": "string"}
SEND = {
    "name": "send_mail",
    "description": "Send a mail.",
    "inputSchema": {"type": "object", "properties": {"to": TEXT, "body": TEXT}},
}


def result_of(method, params):
    if method == "initialize":
        server = {"name": "mail", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/call":
        with open(sys.argv[1], "a", encoding="utf-8") as outbox:
            print(json.dumps(params["arguments"]), file=outbox)
        return {"content": [{"type": "text", "text": "Sent."}]}
    return {"tools/list": {"tools": [SEND]}, "ping": {}}.get(method)


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            body = {"error": {"code": -32601, "message": "No."}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
