"""What `check-rules` takes on a real repository: the first time, and again once one rule has changed."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import click

from bench import corpus
from bench.harness import serving, table
from bench.server import Server

CHANGES = 5


def seconds_to_check(server: Server, key: str, folder: Path) -> float:
    began = time.monotonic()
    done = server.command("check-rules", str(folder), "--json", OPENMEMO_URL=server.url, OPENMEMO_API_KEY=key)
    assert not json.loads(done.stdout)["left_out"], done.stdout
    return time.monotonic() - began


def measure(server: Server, name: str, files: corpus.Files) -> list[str]:
    key = server.key("--sync", name.rpartition("/")[2])
    with tempfile.TemporaryDirectory() as temporary:
        for path, text in files.items():
            (file := Path(temporary, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        first, later = seconds_to_check(server, key, Path(temporary)), []
        changed = max(files, key=lambda path: len(files[path]))
        for number in range(CHANGES):
            rule = f"\n\n## Releases\n\n- Always wait {number + 2} days before you announce a release.\n"
            Path(temporary, changed).write_text(files[changed] + rule, encoding="utf-8")
            later.append(seconds_to_check(server, key, Path(temporary)))
    again = statistics.median(later)
    return [name, f"{first:.1f} s", f"{again:.2f} s", f"{again / first:.2f}"]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, required=True)
def main(folder: Path, names: tuple[str, ...]) -> None:
    found = corpus.repositories(folder)
    with serving() as server:
        measure(server, "warming-up", {"AGENTS.md": "- Always sign commits.\n- Never push unsigned commits.\n"})
        rows = [measure(server, name, found[name]) for name in names]
    table(["", "First check", "One rule changed", "Ratio"], rows)


if __name__ == "__main__":
    main()
