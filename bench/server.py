"""A real `openmemo serve` in a home of its own, for benchmarks and tests. It can never reach real data."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import httpx

T = TypeVar("T")
OPENMEMO = str(Path(sys.executable).with_name("openmemo"))
KEPT = ("OPENMEMO_CACHE", "OPENMEMO_POSTGRES_BIN")  # These name programs and caches, never data.


def code_of(checkout: Path | None) -> dict[str, str]:
    """The environment that makes a server run another checkout's code, such as a release's."""
    return {"PYTHONPATH": f"{checkout.resolve()}:{checkout.resolve()}/client"} if checkout else {}


def names_a_store(variable: str) -> bool:
    return variable not in KEPT and variable.startswith(("DATABASE_URL", "OPENMEMO_", "PG"))


class Server:
    def __init__(self, home: Path, **environment: str) -> None:
        self.home, self.port = home, 0
        self.process: subprocess.Popen[bytes] | None = None
        self.log = home.with_suffix(".out")
        inherited = {name: value for name, value in os.environ.items() if not names_a_store(name)}
        inherited.pop("DJANGO_SETTINGS_MODULE", None)
        self.environment = inherited | {"OPENMEMO_HOME": str(home), "OPENMEMO_WEB_WORKERS": "1"} | environment

    def command(self, *arguments: str, stdin: str = "", **environment: str) -> subprocess.CompletedProcess[str]:
        variables = self.environment | environment
        return subprocess.run(
            [OPENMEMO, *arguments], input=stdin, env=variables, capture_output=True, text=True, timeout=300
        )

    def start(self, *arguments: str, with_models: bool = True) -> Self:
        with self.log.open("w") as log:
            command = [OPENMEMO, "serve", "--port", str(self.port), *arguments]
            process = self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, cwd="/")
        wait_for(lambda: "Ctrl-C" in self.output or process.poll() is not None, 600)
        assert process.poll() is None, self.output
        if with_models and "being fetched" in self.output:
            wait_for(lambda: re.search("models are ready|without those models", self.output), 900)
        self.port = self.port or httpx.URL(re.findall(r"running at (\S+)", self.output)[0]).port or 0
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    @property
    def output(self) -> str:
        return self.log.read_text()

    @property
    def setup_link(self) -> str:
        return re.findall(r"http\S+/setup/\S+", self.output)[0]

    def stop(self, how: int = signal.SIGTERM) -> int | None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            return self.process.wait(120)
        return None

    def key(self, *arguments: str) -> str:
        done = self.command("key", "create", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def api(self, key: str, *, keep_alive: bool = False) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key}"} | ({} if keep_alive else {"Connection": "close"})
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=300, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def wait_for(condition: Callable[[], T], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.1)
    return result
