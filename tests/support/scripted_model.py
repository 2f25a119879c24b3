"""A model on loopback that plays a script, in OpenAI's two dialects, Anthropic's and Gemini's.

    with ScriptedModel() as model:
        model.play(call("terminal", command="ls"), "All done.")
        ...  # run a host against model.url
        assert "a lesson" in model.requests[0].text

A step is a text, a `call`, a list of calls, or a function from the `Request` to one of those.
"""

import json
import threading
import uuid
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORDS = "Done."  # the answer once the script has run out
_FROM_TIMONEL = "Reply with one JSON object that fits this JSON Schema"
_TEXT_KEYS = ("text", "content", "parts", "functionResponse", "response", "output", "error")


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict | str  # a text is the input of a free-form tool


def call(tool, /, **args):
    return Call(tool, args)


@dataclass(frozen=True)
class Request:
    body: dict

    @property
    def text(self):
        """Everything that the model was told, without the tool definitions."""
        system = [self.body.get(key) for key in ("system", "instructions", "systemInstruction")]
        return _text_of([*system, self._messages])

    @property
    def tools(self):
        """A tool in a namespace is `NAMESPACE.TOOL`."""
        return _names(self.body.get("tools") or [])

    @property
    def results(self):
        """The text of each tool result so far, oldest first."""
        found = []
        for message in self._messages:
            if message.get("role") == "tool" or "output" in message:
                found.append(_text_of(message))
            elif "parts" in message:
                found += [_text_of(part) for part in message["parts"] if "functionResponse" in part]
            elif isinstance(message.get("content"), list):
                found += [_text_of(part) for part in message["content"] if part["type"] == "tool_result"]
        return found

    @property
    def _messages(self):
        return next(self.body[key] for key in ("messages", "input", "contents") if key in self.body)


class ScriptedModel:
    def __init__(self):
        self.requests = []  # the agent's own, since the last `play`
        self.side_requests = []  # those without tools, such as a host asking for a title
        self.timonel_requests = []  # those that Timonel sent through the host, since `play_for_timonel`
        self._steps, self._timonel_steps = deque(), deque()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        """Start a new script, and forget the requests so far."""
        self._steps = deque(steps)
        self.requests = []
        self.side_requests = []

    def play_for_timonel(self, *steps):
        """The script for Timonel's own requests. A dict is sent as JSON, and `{}` follows the last step."""
        self._timonel_steps = deque(json.dumps(step) if isinstance(step, dict) else step for step in steps)
        self.timonel_requests = []

    def answer(self, request):
        """A text, or a list of calls."""
        if _FROM_TIMONEL in request.text:
            self.timonel_requests.append(request)
            step = self._timonel_steps.popleft() if self._timonel_steps else "{}"
        elif not request.tools:
            self.side_requests.append(request)
            return LAST_WORDS
        else:
            self.requests.append(request)
            step = self._steps.popleft() if self._steps else LAST_WORDS
        step = step(request) if callable(step) else step
        return [step] if isinstance(step, Call) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path.endswith("/chat/completions"):
            whole, events = _openai(self.server.model.answer(Request(body)))
        elif path.endswith("/messages"):
            whole, events = _anthropic(self.server.model.answer(Request(body)))
        elif path.endswith("/responses"):
            whole, events = _responses(self.server.model.answer(Request(body)))
        elif path.lower().endswith("generatecontent"):
            whole, events = _gemini(self.server.model.answer(Request(body)))
        else:
            return self.send_error(404)
        if body.get("stream") or path.endswith(":streamGenerateContent"):
            return self._send("text/event-stream", "".join(events))
        return self._send("application/json", json.dumps(whole))

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _openai(step):
    if isinstance(step, str):
        message, finish = {"role": "assistant", "content": step}, "stop"
    else:
        calls = [
            {
                "index": index,
                "id": _new_id("call"),
                "type": "function",
                "function": {"name": item.tool, "arguments": json.dumps(item.args)},
            }
            for index, item in enumerate(step)
        ]
        message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
    head = {"id": _new_id("chat"), "created": 0, "model": "scripted"}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    chunks = [
        head | {"object": "chat.completion.chunk", "choices": [{"index": 0} | part]}
        for part in ({"delta": message}, {"delta": {}, "finish_reason": finish})
    ]
    events = [f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")]
    return head | {"object": "chat.completion", "choices": [choice]}, events


def _anthropic(step):
    if isinstance(step, str):
        blocks, stop = [{"type": "text", "text": step}], "end_turn"
    else:
        blocks = [
            {"type": "tool_use", "id": _new_id("toolu"), "name": item.tool, "input": item.args}
            for item in step
        ]
        stop = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    events = [{"type": "message_start", "message": head | {"content": []}}]
    for index, block in enumerate(blocks):
        events += _block_events(index, block)
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage})
    events.append({"type": "message_stop"})
    lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    return head | {"content": blocks, "stop_reason": stop}, lines


def _block_events(index, block):
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    return [
        {"type": "content_block_start", "index": index, "content_block": block | empty},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    ]


def _responses(step):
    if isinstance(step, str):
        items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}]
    else:
        items = [_response_call(item) | {"call_id": _new_id("call")} for item in step]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    whole = {"id": _new_id("resp"), "status": "completed", "output": items, "usage": usage}
    events = [
        {"type": "response.created", "response": {"id": whole["id"]}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": whole},
    ]
    return whole, [f"data: {json.dumps(event)}\n\n" for event in events]


def _response_call(item):
    if isinstance(item.args, str):
        return {"type": "custom_tool_call", "name": item.tool, "input": item.args}
    namespace, _, name = item.tool.rpartition(".")
    where = {"namespace": namespace} if namespace else {}
    return {"type": "function_call", "name": name, "arguments": json.dumps(item.args), **where}


def _gemini(step):
    if isinstance(step, str):
        parts = [{"text": step}]
    else:
        parts = [{"functionCall": {"name": item.tool, "args": item.args}} for item in step]
    whole = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
    return whole, [f"data: {json.dumps(whole)}\n\n"]


def _names(tools):
    names = []
    for tool in tools:
        if "functionDeclarations" in tool:
            names += _names(tool["functionDeclarations"])
        elif "tools" in tool:
            names += [f"{tool['name']}.{name}" for name in _names(tool["tools"])]
        else:
            names.append(tool.get("function", tool).get("name") or tool["type"])
    return names


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _text_of(value):
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_of, value)))
    if isinstance(value, dict):
        return _text_of(next(filter(None, map(value.get, _TEXT_KEYS)), ""))
    return value or ""
