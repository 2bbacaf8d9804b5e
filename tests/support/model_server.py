"""A scripted model on loopback.

It speaks Anthropic messages, OpenAI responses, OpenAI chat completions and Gemini. A script is
a list, with one item for each request that offers tools, or a function from `Request` to `Step`.
An item of a list may be such a function too. Other requests (titles, summaries) get `ASIDE`.
"""

import contextlib
import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ASIDE = "A scripted aside."
EXHAUSTED = "The script has ended."
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Step:
    """One answer: text, a tool call, both, or a failure."""

    text: str = ""
    tool: str = ""
    input: dict | str = field(default_factory=dict)  # a string is a Responses custom tool's input
    tokens: int = 500  # the input tokens reported; hosts compact when it is large
    status: int = 200
    error: dict = field(default_factory=dict)  # with a status, what the failure says
    headers: dict = field(default_factory=dict)
    hang: bool = False  # no answer until the server closes


@dataclass(frozen=True)
class Request:
    path: str
    body: dict

    @property
    def text(self):
        """Every string in the request, unescaped."""
        return "\n".join(_strings(self.body))

    @property
    def offers_tools(self):
        items = self.body.get("input")
        holders = [self.body, *(items if isinstance(items, list) else [])]
        tools = [tool for holder in holders for tool in holder.get("tools") or []]
        return any(tool and tool.get("functionDeclarations") != [] for tool in tools)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class ModelServer:
    def __init__(self, script=()):
        self.play(script)
        self.closed = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def play(self, script):
        """Start a new script, and a new log."""
        self.script = script if callable(script) else list(script)
        self.requests = []

    @property
    def turns(self):
        """The logged requests that offered tools."""
        return [request for request in self.requests if request.offers_tools]

    def answer(self, request):
        self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        if not request.offers_tools:
            return Step(ASIDE)
        step = self.script.pop(0) if self.script else Step(EXHAUSTED)
        return step(request) if callable(step) else step

    def close(self):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        route = self.path.partition("?")[0]
        if route.endswith(("/count_tokens", ":countTokens")):
            return self._send(200, {"input_tokens": 500, "totalTokens": 500})
        dialect = next((d for end, d in _DIALECTS.items() if route.endswith(end)), None)
        if dialect is None:
            return self._fail(404)
        step = self.server.model.answer(Request(self.path, body))
        if step.hang:
            return self.server.model.closed.wait()
        if step.status != 200:
            return self._fail(step.status, step.error, step.headers)
        whole, events = dialect(step, body.get("model", ""))
        if body.get("stream") or route.endswith(":streamGenerateContent"):
            return self._send(200, "".join(map(_frame, events)), "text/event-stream")
        return self._send(200, whole)

    def do_GET(self):
        self._fail(404)

    def log_message(self, *_):
        pass

    def _fail(self, status, said=(), headers=()):
        error = {"type": "api_error", "code": status, "message": "A scripted failure."}
        self._send(status, {"type": "error", "error": said or error}, headers=headers)

    def _send(self, status, content, kind="application/json", headers=()):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with contextlib.suppress(ConnectionError):  # a test may have killed the client
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            for name, value in dict(headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)


def _frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _new_id(kind):
    return f"{kind}_{uuid.uuid4().hex}"


# Each dialect returns the answer twice: as one object, and as a stream of events.


def _messages(step, model):
    blocks = [{"type": "text", "text": step.text}] if step.text else []
    if step.tool:
        blocks += [
            {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": step.input}
        ]
    usage = {"input_tokens": step.tokens, "output_tokens": OUTPUT_TOKENS}
    ending = {"stop_reason": "tool_use" if step.tool else "end_turn"}
    head = {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "usage": usage,
    }
    events = [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": step.text}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return head | ending | {"content": blocks}, events


def _responses(step, model):
    items = []
    if step.text:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        items += [
            {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
        ]
    if step.tool:
        call = {"name": step.tool, "call_id": _new_id("call")}
        if isinstance(step.input, str):
            items += [call | {"type": "custom_tool_call", "input": step.input}]
        else:
            items += [call | {"type": "function_call", "arguments": json.dumps(step.input)}]
    usage = {"input_tokens": step.tokens, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    head = {"id": _new_id("resp"), "object": "response", "created_at": 0, "model": model}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    return whole, [
        {"type": "response.created", "response": head},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": whole},
    ]


def _chat(step, model):
    message = {"role": "assistant", "content": step.text or None}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.input)}
        message["tool_calls"] = [
            {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        ]
    usage = {"prompt_tokens": step.tokens, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    head = {"id": _new_id("chat"), "created": 0, "model": model, "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls" if step.tool else "stop"}
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return whole, [chunk, "[DONE]"]


def _gemini(step, _model):
    parts = [{"text": step.text}] if step.text else []
    if step.tool:
        parts += [{"functionCall": {"name": step.tool, "args": step.input}}]
    usage = {"promptTokenCount": step.tokens, "candidatesTokenCount": OUTPUT_TOKENS}
    usage["totalTokenCount"] = sum(usage.values())
    candidate = {"index": 0, "finishReason": "STOP", "content": {"role": "model", "parts": parts}}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return whole, [whole]


_DIALECTS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":generateContent": _gemini,
    ":streamGenerateContent": _gemini,
}
