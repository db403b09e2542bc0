"""One request over plain HTTP, for a hook. Importing `http.client` would take a third of its time."""

import socket
from urllib.parse import urlsplit

from openmemo.answer import Answer
from openmemo.credentials import Credentials
from openmemo.errors import Unreachable
from openmemo.version import __version__


class PlainHttp:
    """In place of `Sockets`. HTTP/1.0 has no chunks and no kept connections, so the reply is whatever arrives."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials, self.address = credentials, urlsplit(credentials.url)

    def exchange(self, method: str, target: str, body: bytes | None, timeout: float) -> Answer:
        head = (
            f"{method} {self.address.path}{target} HTTP/1.0\r\nHost: {self.address.netloc}\r\n"
            f"Authorization: Bearer {self.credentials.key}\r\nUser-Agent: openmemo-client/{__version__}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body or b'')}\r\n\r\n"
        )
        host = (self.address.hostname or "").encode()  # As text it would load the IDNA tables.
        with socket.create_connection((host, self.address.port or 80), timeout) as connection:  # type: ignore[arg-type]
            connection.sendall(head.encode() + (body or b""))
            with connection.makefile("rb") as reply:
                status = reply.readline(1000).split()[1:2]
                lines = [line.decode("latin-1").partition(":") for line in iter(lambda: reply.readline().strip(), b"")]
                headers = {name.lower(): value.strip() for name, _, value in lines}
                content = reply.read(int(headers.get("content-length", -1)))
        if not (status and status[0].isdigit()):
            raise ConnectionError("Its answer is not HTTP")
        return Answer(int(status[0]), content, headers.get("retry-after", ""), headers.get("location", ""))

    def explained(self, error: Exception) -> Exception:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return Unreachable(f"{self.credentials.url} cannot be reached: {cause}.")

    def close(self) -> None:
        pass
