"""A model on loopback that makes given tool calls, in Anthropic's and OpenAI's formats, and records what it is sent."""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Call = tuple[str, dict[str, Any]]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Call | None] = []  # None ends a turn.
        self.heard: list[str] = []


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def log_message(self, *arguments: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call, anthropic = None, "/messages" in self.path
        if request.get("tools") and "count_tokens" not in self.path:  # Not a request for a title, say.
            self.server.heard.append(json.dumps([request.get("system"), request["messages"]]))
            call = self.server.script.pop(0) if self.server.script else None
        name = f"call_{len(self.server.heard)}"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in anthropic_events(name, call) if anthropic else openai_events(name, call):
            head = f"event: {event['type']}\n" if anthropic else ""
            self.wfile.write(f"{head}data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"" if anthropic else b"data: [DONE]\n\n")


def anthropic_events(name: str, call: Call | None) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {
        "type": "message_start",
        "message": {"id": name, "role": "assistant", "content": [], "model": "scripted", "usage": usage},
    }
    block = {"type": "tool_use", "id": name, "name": call[0], "input": {}} if call else {"type": "text", "text": ""}
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        if call
        else {"type": "text_delta", "text": "Done."}
    )
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def openai_events(name: str, call: Call | None) -> Iterator[dict[str, Any]]:
    delta: dict[str, Any] = {"role": "assistant", "content": None if call else "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    for part, reason in ((delta, None), ({}, "tool_calls" if call else "stop")):
        choice = {"index": 0, "delta": part, "finish_reason": reason}
        yield {"id": name, "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}
