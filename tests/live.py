"""The application on a real socket, in this process, so that a test can break the connection in every way."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler

from bench.server import OPENMEMO


class Handler(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass

    def handle(self):
        self.server.open.add(self.connection)
        self.server.threads.append(threading.current_thread())
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            super().handle()


class Live:
    def __init__(self):
        self.port, self.server, self.threads = 0, None, []
        self.flowing = threading.Event()
        self.after = lambda environ: None  # Runs once a request has been carried out, and before it is answered.
        self.start()

    def start(self):
        self.flowing.set()
        if not self.server:
            self.server = ThreadedWSGIServer(("127.0.0.1", self.port), Handler)
            self.server.open, self.server.threads = set(), self.threads
            self.server.set_app(self.application)
            self.port = self.server.server_port
            self.url = f"http://127.0.0.1:{self.port}"
            threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def application(self, environ, start_response):
        from openmemo_site.wsgi import application

        if not self.flowing.is_set():
            self.flowing.wait()
            raise ConnectionResetError
        response = list(application(environ, start_response))
        self.after(environ)
        return response

    def hang(self):
        self.flowing.clear()

    def hang_up(self):
        for connection in list(self.server.open):
            with suppress(OSError, ssl.SSLError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self):
        if self.server:
            self.server.shutdown()
            self.hang_up()
            self.flowing.set()
            self.server.server_close()
            self.server = None

    def close(self):
        """No request may run on into the next test."""
        self.stop()
        for thread in self.threads:
            thread.join(30)


def command(*arguments, stdin="", status=0, **options):
    done = subprocess.run([OPENMEMO, *arguments], input=stdin, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def json_from(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)
