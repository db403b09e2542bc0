"""Connections to one server. They are the standard library's: any other takes longer to import than a hook to run."""

import http.client
import os
import ssl
from functools import cached_property
from urllib.parse import unquote, urlsplit

from openmemo.answer import Answer
from openmemo.credentials import Credentials, is_loopback
from openmemo.errors import NotConfigured, Unreachable
from openmemo.version import __version__


class Sockets:
    def __init__(self, credentials: Credentials) -> None:
        self.credentials, self.address = credentials, urlsplit(credentials.url)
        self.idle: list[http.client.HTTPConnection] = []
        self.process = os.getpid()

    def exchange(self, method: str, target: str, body: bytes | None, timeout: float) -> Answer:
        headers = {"Content-Type": "application/json", "User-Agent": f"openmemo-client/{__version__}"}
        headers |= {"Authorization": f"Bearer {self.credentials.key}"} if self.credentials.key else {}
        while True:
            connection = self.take_idle() or self.connection()
            reused, connection.timeout = connection.sock is not None, timeout
            try:
                if reused:
                    connection.sock.settimeout(timeout)
                connection.request(method, self.address.path + target, body, headers)
                reply = connection.getresponse()
                answer = Answer(
                    reply.status, reply.read(), reply.getheader("Retry-After", ""), reply.getheader("Location", "")
                )
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                if reused and not isinstance(error, TimeoutError):
                    continue  # The server had closed it while it was idle.
                raise
            self.idle.append(connection)
            return answer

    def take_idle(self) -> http.client.HTTPConnection | None:
        if self.process != os.getpid():  # A forked child must not talk over its parent's sockets.
            self.idle, self.process = [], os.getpid()
        try:
            return self.idle.pop()
        except IndexError:
            return None

    def connection(self) -> http.client.HTTPConnection:
        if self.address.scheme == "http":
            return http.client.HTTPConnection(self.address.netloc)
        if not (proxy := self.proxy()):
            return http.client.HTTPSConnection(self.address.netloc, context=self.tls)
        through = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        tunnel = http.client.HTTPSConnection(through.hostname or "", through.port or 80, context=self.tls)
        headers = {}
        if through.username:
            from base64 import b64encode

            secret = unquote(f"{through.username}:{through.password or ''}").encode()
            headers["Proxy-Authorization"] = f"Basic {b64encode(secret).decode()}"
        tunnel.set_tunnel(self.address.netloc, headers=headers)
        return tunnel

    def proxy(self) -> str:
        if not (proxy := os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")):
            return ""
        from urllib.request import proxy_bypass

        return "" if is_loopback(self.credentials.url) or proxy_bypass(self.address.netloc) else proxy

    @cached_property
    def tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.credentials.ca_file or None)
        except OSError as error:
            raise NotConfigured(f"The CA file {self.credentials.ca_file} cannot be used: {error}") from error

    def explained(self, error: Exception) -> Exception:
        if not isinstance(error, OSError | http.client.HTTPException | ValueError | OverflowError):
            return error
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"{error.verify_message}. For a private authority, set OPENMEMO_CA_FILE"
        return Unreachable(f"{self.credentials.url} cannot be reached: {cause}.")

    def close(self) -> None:
        while connection := self.take_idle():
            connection.close()
