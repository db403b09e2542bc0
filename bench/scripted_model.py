"""A model on loopback that makes given tool calls, in each host's wire format, and records what it is sent."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

Call = tuple[str, dict[str, Any]]
Event = dict[str, Any]
PROMPT_FIELDS = ("system", "systemInstruction", "instructions", "messages", "contents", "input")


class Reply(NamedTuple):
    id: str
    call: Call | None
    text: str
    prompt_tokens: int


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Call | None] = []  # None ends a turn.
        self.heard: list[str] = []  # The text of each prompt that came with tools.
        self.requests: list[Any] = []
        self.prompt_tokens = 1  # What it says that a prompt cost. A host compacts when that is high.

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def reply_to(self, request: dict[str, Any]) -> Reply:
        self.requests.append(request)
        call = None
        if request.get("tools"):  # Not a request for a title, say.
            self.heard.append("\n".join(strings([request.get(name) for name in PROMPT_FIELDS])))
            call = self.script.pop(0) if self.script else None
        return Reply(f"call_{len(self.requests)}", call, "Done.", self.prompt_tokens)


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def log_message(self, *arguments: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path:
            return self.send("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
        reply = self.server.reply_to(request)
        if not request.get("stream") and ":stream" not in self.path:
            return self.send("application/json", json.dumps(whole_reply(self.path, reply)))
        events = next(events for route, events in FORMATS.items() if route in self.path)(reply)
        body = "".join(map(server_sent, events))
        self.send("text/event-stream", body + ("data: [DONE]\n\n" if "/chat/" in self.path else ""))

    def send(self, kind: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


def server_sent(event: Event) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def anthropic_events(reply: Reply) -> Iterator[Event]:
    usage = {"input_tokens": reply.prompt_tokens, "output_tokens": 1}
    message = {"id": reply.id, "role": "assistant", "content": [], "model": "scripted", "usage": usage}
    block: Event = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.call:
        block = {"type": "tool_use", "id": reply.id, "name": reply.call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.call[1])}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if reply.call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def chat_events(reply: Reply) -> Iterator[Event]:
    delta: Event = {"role": "assistant", "content": None if reply.call else reply.text}
    if reply.call:
        function = {"name": reply.call[0], "arguments": json.dumps(reply.call[1])}
        delta["tool_calls"] = [{"index": 0, "id": reply.id, "type": "function", "function": function}]
    chunk = {"id": reply.id, "object": "chat.completion.chunk", "model": "scripted"}
    usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": 1, "total_tokens": reply.prompt_tokens + 1}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.call else "stop"}
    yield chunk | {"choices": [last], "usage": usage}


def responses_events(reply: Reply) -> Iterator[Event]:
    item: Event = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    if reply.call:
        namespace, _, name = reply.call[0].rpartition(".")
        item = {"type": "function_call", "call_id": reply.id, "name": name, "arguments": json.dumps(reply.call[1])}
        item |= {"namespace": namespace} if namespace else {}
    usage = {"input_tokens": reply.prompt_tokens, "output_tokens": 1, "total_tokens": reply.prompt_tokens + 1}
    yield {"type": "response.created", "response": {"id": reply.id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": reply.id, "usage": usage}}


def gemini_events(reply: Reply) -> Iterator[Event]:
    part = {"functionCall": {"name": reply.call[0], "args": reply.call[1]}} if reply.call else {"text": reply.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": reply.prompt_tokens}}


def whole_reply(path: str, reply: Reply) -> Event:
    if "/messages" in path:
        message = next(anthropic_events(reply))["message"]
        return message | {
            "type": "message",
            "content": [{"type": "text", "text": reply.text}],
            "stop_reason": "end_turn",
        }
    if "/chat/" in path:
        first, last = chat_events(reply)
        choice = last["choices"][0] | {"message": first["choices"][0]["delta"]}
        return last | {"object": "chat.completion", "choices": [choice]}
    return next(gemini_events(reply))


FORMATS = {
    "/messages": anthropic_events,
    "/chat/completions": chat_events,
    "/responses": responses_events,
    ":streamGenerateContent": gemini_events,
}
