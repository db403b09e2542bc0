"""Extraction against each language's own parser, beside open-memory-protocol; and a scan against a rescan."""

import json
import re
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path
from typing import Any

import click

from bench.code import oracles, scanning
from bench.harness import table

ROUNDS = 5
FOLDER = click.Path(exists=True, path_type=Path)


def standard_library() -> tuple[Path, list[Path]]:
    root, left_out = Path(sysconfig.get_path("stdlib")), {"test", "tests", "idle_test", "site-packages"}
    return root, [path for path in sorted(root.rglob("*.py")) if not left_out & set(path.relative_to(root).parts)]


def extracted(python: str, library: str, language: str, paths: list[Path]) -> Any:
    command = [python, str(oracles.HERE / "extractor.py"), library, language]
    done = subprocess.run(command, input=json.dumps(list(map(str, paths))), capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def counted(files: list[list[Any]], language: str) -> Counter[Any]:
    def plain(text: str | None) -> str | None:
        if language == "python":
            return oracles.respelled(text)
        return text and re.sub(r"/\*.*?\*/|(?<!:)//[^\n]*|\s", "", text, flags=re.DOTALL)

    return Counter(
        (kind, number, name, line, tuple((re.sub(r"\s", "", p[0]), plain(p[1]), plain(p[2])) for p in parameters))
        for number, rows in enumerate(files)
        for kind, name, line, parameters in rows
    )


def compare(language: str, paths: list[Path], truth: list[list[Any]], peer: Path | None, misses: bool) -> list[Any]:
    expected, rows = counted(truth, language), []
    libraries = {"openmemo": sys.executable} | ({"omp": str(peer)} if peer else {})
    runs = [
        {name: extracted(python, name, language, paths) for name, python in libraries.items()} for _ in range(ROUNDS)
    ]
    for name in libraries:
        found = counted(runs[0][name]["rows"], language)
        wanted, named = (Counter(row[:3] for row in side.elements()) for side in (expected, found))
        totals, right = (Counter(row[0] for row in side.elements()) for side in (wanted, wanted & named))
        shares = [f"{right[k] / totals[k]:.2%} of {totals[k]:,}" for k in ("function", "class", "import")]
        shares.append(f"{(expected & found).total() / expected.total():.2%}")
        seconds = min(run[name]["seconds"] for run in runs)
        rows.append([f"{language}, {len(paths)} files", name, *shares, (named - wanted).total(), f"{seconds:.2f} s"])
        for sign, wrong in [("-", expected - found), ("+", found - expected)] if misses and name == "openmemo" else ():
            for kind, number, symbol, line, parameters in wrong:
                print(sign, f"{paths[number]}:{line}", kind, symbol, parameters, file=sys.stderr)
    return rows


@click.command()
@click.option("--peer", type=FOLDER, help="A Python that has open-memory-protocol[all].")
@click.option("--typescript", nargs=2, type=FOLDER, metavar="COMPILER SOURCES", help="The npm package, and a folder.")
@click.option("--go", type=FOLDER, help="A folder of Go sources. `go` must be on PATH.")
@click.option("--misses", is_flag=True, help="List what differs.")
@click.option("--scan/--no-scan", default=True)
def main(peer: Path | None, typescript: tuple[Path, Path] | None, go: Path | None, misses: bool, scan: bool) -> None:
    root, paths = standard_library()
    rows = compare("python", paths, oracles.python(paths), peer, misses)
    if typescript:
        sources = sorted(typescript[1].rglob("*.ts"))
        rows += compare("typescript", sources, oracles.typescript(sources, typescript[0]), peer, misses)
    if go:
        sources = [path for path in sorted(go.rglob("*.go")) if "testdata" not in path.parts]
        rows += compare("go", sources, oracles.go(sources), peer, misses)
    table(
        [
            "Sources",
            "Library",
            "Functions",
            "Types",
            "Imports",
            "With line and parameters equal",
            "Not in the oracle",
            "CPU time",
        ],
        rows,
    )
    if scan:
        scanning.measure(root, paths)


main()
