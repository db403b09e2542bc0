"""Mem0 in an environment of its own, on the benchmark's PostgreSQL, with no LLM and no telemetry."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import Timer, database_url, run_sql
from bench.server import Server

CONSTRAINTS = Path(__file__).parent.parent / "constraints.txt"
PACKAGES = ["mem0ai==2.2.1", "sentence-transformers", "psycopg[binary,pool]", "spacy>=3.8,<3.9"]


class Mem0:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def call(self, timer: Timer, method: str, text: str, user: str) -> list[str]:
        """Timed inside its process: as a library, it pays for no HTTP."""
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps([method, text, user]), file=self.process.stdin, flush=True)
        seconds, ids = json.loads(self.process.stdout.readline())
        timer.seconds.append(seconds)
        return ids


def install(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        torch = next(line for line in CONSTRAINTS.read_text().splitlines() if line.startswith("torch=="))
        subprocess.run([python, "-m", "pip", "install", "-q", torch, *PACKAGES], check=True, stdout=2)
        # Its keyword search needs this model, which is not on PyPI.
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), "micromamba")
        create = [conda, "create", "-qy", "-p", str(folder / "spacy"), "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "spacy-model-en_core_web_sm=3.8"], check=True, stdout=2)
        for model in (folder / "spacy").glob("lib/python3.*/site-packages/en_core_web_sm*"):
            shutil.copytree(model, next(folder.glob("lib/python3.*/site-packages")) / model.name, dirs_exist_ok=True)
        (folder / "installed").touch()
    return python


@contextmanager
def mem0_beside(server: Server, folder: Path) -> Iterator[Mem0]:
    command = [str(install(folder.resolve())), "-P", str(Path(__file__).with_name("mem0_process.py"))]
    run_sql(server, "CREATE DATABASE mem0")
    settings = {
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(server.home / "mem0"),
        "PEER_DATABASE": database_url(server, "mem0"),
    }
    with subprocess.Popen(
        command, env=os.environ | settings, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Mem0(process)
