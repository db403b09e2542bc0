"""Many clients at once, which retry as the SDK does, and keep their own account of what was acknowledged."""

import itertools
import random
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import httpx
import psutil
import psycopg

GIVE_UP_SECONDS = 180
Step = Callable[["Client"], object]


class Client:
    def __init__(self, url: str, key: str, number: int = 0, verify: ssl.SSLContext | bool = False) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(
            base_url=f"{url}/api/v1/", headers=headers, timeout=120, trust_env=False, verify=verify
        )
        self.agent, self.chance, self.numbers = f"agent-{number}", random.Random(number), itertools.count()
        self.written: dict[str, str] = {}
        self.failures = Counter[str]()
        self.answers = 0

    def send(self, route: str, method: str = "POST", or_status: int = 0, /, **body: Any) -> Any:
        """Until it is answered. Any failure but an outage, announced as one, or `or_status`, is the server's fault."""
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = self.http.request(method, route, json=body)
            except httpx.TransportError:
                self.failures["connection"] += 1
            else:
                if reply.is_success or reply.status_code == or_status:
                    self.answers += 1
                    return reply.json()
                if reply.status_code not in (429, 503) or "Retry-After" not in reply.headers:
                    raise RuntimeError(f"{method} {route} got {reply.status_code}: {reply.text[:300]}")
                self.failures["503"] += 1
            time.sleep(self.chance.uniform(0.2, 0.8))
        raise TimeoutError("The server did not come back.")

    def write(self, text: str = "The build passed") -> None:
        # A retry that was stored again would be answered "duplicate", which hides nothing: it is counted.
        content = f"{text} ({self.agent}, run {uuid4().hex[:8]})"
        reply = self.send(
            "cells", content=content, cell_type="conversation", agent_id=self.agent, idempotency_key=uuid4().hex
        )
        self.written[reply["id"]] = content
        self.failures["duplicate"] += reply["outcome"] == "duplicate"


@contextmanager
def busy(work: list[tuple[Client, Step]]) -> Iterator[Callable[[], bool]]:
    """Each client repeats its step, and finishes the last. Yields whether all are still going."""
    over = threading.Event()

    def repeat(client: Client, step: Step) -> None:
        while not over.is_set():
            step(client)

    with ThreadPoolExecutor(len(work)) as pool:
        running = [pool.submit(repeat, *job) for job in work]
        try:
            yield lambda: not any(future.done() for future in running)
        finally:
            over.set()
    for future in running:
        future.result()


def account(database_url: str, clients: list[Client]) -> dict[str, int]:
    written = {id: content for client in clients for id, content in client.written.items()}
    with psycopg.connect(database_url) as connection:
        rows = connection.execute(
            "SELECT id::text, content FROM memory_cell WHERE content = ANY(%s)", [list(written.values())]
        )
        stored: dict[str, str] = dict(rows.fetchall())
    failures = sum((client.failures for client in clients), Counter[str]())
    return {
        "acknowledged": len(written),
        "lost": sum(stored.get(id) != content for id, content in written.items()),
        "doubled": len(stored.keys() - written.keys()) + failures["duplicate"],
        "retries": failures["connection"] + failures["503"],
    }


def alive(processes: list[psutil.Process]) -> list[psutil.Process]:
    def runs(process: psutil.Process) -> bool:
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))
