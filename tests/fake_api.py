"""An OpenAI-compatible API on loopback, whose answers a test supplies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeApi(ThreadingHTTPServer):
    """`answer` takes a request's body, and returns the reply's body or an error status."""

    def __init__(self, answer, *, listening=True):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.answer, self.requests, self.is_listening = answer, [], False
        self.headers = {}  # Of each reply.
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        if listening:
            self.listen()

    def listen(self):
        self.server_activate()
        self.is_listening = True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        if self.is_listening:
            self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body.get("model")))
        reply = self.server.answer(body)
        self.send_response(reply if isinstance(reply, int) else 200)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
