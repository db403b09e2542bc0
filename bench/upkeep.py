"""Maintenance with nothing new, at two sizes; and what the larger store's chores cost. No model runs."""

import json
import tempfile
import time
from pathlib import Path

import click

from bench.harness import Api, Timer, paused, run_sql, serving, table
from bench.server import Server, code_of
from bench.texts import texts

NO_MODELS = {f"OPENMEMO_{role}_MODEL": "none" for role in ("EMBEDDING", "RERANK", "JUDGE", "SCREENING")}
AGENTS, RUNS = 50, 60


def seconds(server: Server, *arguments: str) -> float:
    start = time.perf_counter()
    done = server.command(*arguments)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start


@click.command()
@click.option("--cells", default=10_000, help="The smaller size. The larger is ten times that.")
@click.option("--release", type=click.Path(exists=True, path_type=Path), help="A checkout to time the chores of too.")
@click.option("--only-chores", is_flag=True, help="Stop after the smaller size.")
def main(cells: int, release: Path | None, only_chores: bool) -> None:
    contents, rows, written = texts(5000), [], 0
    with serving(None, **NO_MODELS) as server, paused(server, "qcluster"), tempfile.TemporaryDirectory() as folder:
        server.command("user", "create", "admin", "--role", "admin", "--password-stdin", stdin="a long bench password")
        agents, admin = Api(server), Api(server, server.key("--user", "admin"))
        for size in [cells] if only_chores else [cells, 10 * cells]:
            for start in range(written, size, 500):
                batch = [
                    {"content": f"{contents[i % len(contents)]} ({i})", "scene": f"task {i // 40}"}
                    for i in range(start, start + 500)
                ]
                agents.write_all(batch, agent_id=f"agent-{start // 500 % AGENTS}")
            began = time.perf_counter()
            while admin.post("maintain")["unfinished"]:
                pass
            rate, written = (size - written) / (time.perf_counter() - began), size
            run_sql(server, "VACUUM ANALYZE")
            idle, snapshot = Timer(), Timer()
            for _ in range(RUNS):
                assert not any(run["changes"] or run["error"] for run in idle(admin.post, "maintain")["runs"])
            snapshot(admin.post, "snapshots", label=str(size))
            rows.append([f"{size:,}", f"{idle.median:.0f} ms", f"{rate:.0f}", f"{snapshot.median:.0f} ms"])
            if size == cells:
                chores(server, Path(folder), release)
    table(["Cells", "A run with nothing new", "New cells tended a second", "A snapshot"], rows)


def chores(server: Server, folder: Path, release: Path | None) -> None:
    export = str(folder / "export.jsonl")
    exporting, rows = f"{seconds(server, 'export', export):.1f} s", []
    lines = Path(export).read_text().splitlines(keepends=True)  # An older release may not know the other records.
    Path(export).write_text("".join(line for line in lines if json.loads(line)["type"] in ("header", "cell", "end")))
    for name, checkout in {"This code": None, **({"The release": release} if release else {})}.items():
        with Server(folder / name, **NO_MODELS, **code_of(checkout)) as other:
            seconds(other, "key", "list")  # It makes the database.
            times = [seconds(other, "import", export), seconds(other, "encryption", "enable", "fact")]
        rows.append([name, "" if checkout else exporting, *(f"{time:.1f} s" for time in times)])
    table(["At the smaller size", "Export", "Import", "Encrypt"], rows)


if __name__ == "__main__":
    main()
