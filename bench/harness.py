"""What the benchmarks share: a throwaway server, timed calls, and tables."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import psutil
import psycopg

from bench.server import Server
from openmemo_site.config import Config
from openmemo_site.home import Home

T = TypeVar("T")


@contextmanager
def serving(home: Path | None = None, *arguments: str, **environment: str) -> Iterator[Server]:
    """With default settings, but no rate limit."""
    settings = {"OPENMEMO_RATE_LIMIT": "off", "OPENMEMO_WEB_WORKERS": Config.web_workers} | environment
    with (
        tempfile.TemporaryDirectory(prefix="openmemo-bench-") as folder,
        Server(home or Path(folder, "home"), **settings) as server,
    ):
        yield server.start(*arguments)


@contextmanager
def paused(server: Server, program: str) -> Iterator[None]:
    """Freeze the server's processes whose command has this word."""
    assert server.process
    chosen = [child for child in psutil.Process(server.process.pid).children(True) if program in child.cmdline()]
    for process in chosen:
        process.suspend()
    try:
        yield
    finally:
        for process in chosen:
            process.resume()


def database_url(server: Server, name: str = "openmemo") -> str:
    home = Home(server.home)
    return f"postgresql://openmemo:{home.secret('database-password')}@/{name}?host={home.sockets}"


def run_sql(server: Server, statement: str) -> None:
    with psycopg.connect(database_url(server), autocommit=True) as connection:
        connection.execute(statement)


class Api:
    def __init__(self, server: Server, key: str | None = None) -> None:
        self.client = server.api(key or server.key("--any-agent"), keep_alive=True)

    def post(self, route: str, **body: Any) -> Any:
        return self.client.post(route, json=body).raise_for_status().json()

    def write_all(self, cells: Sequence[dict[str, Any]], **options: Any) -> list[Any]:
        results = []
        for start in range(0, len(cells), 500):
            results += self.post("cells/batch", cells=cells[start : start + 500], **options)["results"]
        if failed := [result for result in results if "error" in result]:
            raise RuntimeError(failed[0])
        return results


class Timer:
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def __call__(self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        start = time.perf_counter()
        result = function(*arguments, **options)
        self.seconds.append(time.perf_counter() - start)
        return result

    @property
    def median(self) -> float:
        """In milliseconds."""
        return statistics.median(self.seconds) * 1000

    def __str__(self) -> str:
        return f"{self.median:.1f} ms (p95 {statistics.quantiles(self.seconds, n=20)[-1] * 1000:.0f})"


def megabytes(server: Server) -> tuple[float, float]:
    """Of all its processes, and of PostgreSQL's among them. PSS, so that shared pages count once."""
    assert server.process
    launcher = psutil.Process(server.process.pid)
    processes = [launcher, *launcher.children(recursive=True)]
    sizes = [(process.name(), process.memory_full_info().pss / 1e6) for process in processes]
    return sum(size for _, size in sizes), sum(size for name, size in sizes if name == "postgres")


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [heads, ["---"] * len(heads), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
