"""Ingesting at 100 and at 1,000 pages, in each format."""

import base64
import json
import re
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import papers
from bench.harness import Api, paused, serving, table
from bench.texts import texts

PAGE = 3000  # Characters.
Pages = list[list[str]]


def pages_of(count: int) -> Pages:
    sentences, pages, number = texts(5000), [], 0
    for _ in range(count):
        pages.append(page := list[str]())
        while sum(map(len, page)) < PAGE:
            page.append(f"{sentences[number % len(sentences)]} ({(number := number + 1)})")
    return pages


def blocks(pages: Pages) -> list[str]:
    return [block for number, page in enumerate(pages) for block in (f"# Section {number}", *page)]


WRITERS: dict[str, tuple[str, Callable[[Pages], bytes]]] = {
    "markdown": ("md", lambda pages: "\n\n".join(blocks(pages)).encode()),
    "csv": (
        "csv",
        lambda pages: (
            "\n".join(["size;text", *(f"{len(t)};{t.replace(';', ',')}" for p in pages for t in p)])
            .replace('"', "")
            .encode()
        ),
    ),
    "pdf": ("pdf", lambda pages: papers.pdf([textwrap.wrap(" ".join(page), 110) for page in pages])),
    "docx": ("docx", lambda pages: papers.word(blocks(pages))),
}


def peak(kind: str, raw: bytes) -> str:
    command = [sys.executable, "-m", "bench.reader_peak", kind]
    status = subprocess.run(command, input=raw, capture_output=True, check=True).stdout
    return f"{int(re.findall(rb'VmHWM:[^0-9]*([0-9]+)', status)[0]) >> 10} MB"


def ingest(api: Api, name: str, raw: bytes) -> tuple[str, Any]:
    start, reply = time.perf_counter(), api.post("documents", name=name, content_base64=base64.b64encode(raw).decode())
    return f"{time.perf_counter() - start:.1f} s", reply


def main() -> None:
    rows = []
    with serving() as server, paused(server, "qcluster"):
        api = Api(server)
        for kind, (ending, write) in WRITERS.items():
            for count in (100, 1000):
                name, raw = f"{count}.{ending}", write(pages := pages_of(count))
                first, document = ingest(api, name, raw)
                pages[count // 2].insert(2, "The warehouse closes early on the last Friday of the month.")
                again, revised = ingest(api, name, write(pages))
                rows.append(
                    [
                        kind,
                        count,
                        document["chunks"]["added"],
                        len(document["review_ids"]),
                        first,
                        peak(kind, raw),
                        again,
                        revised["chunks"]["added"],
                    ]
                )
        lines = map(json.loads, (Path(__file__).with_name("data") / "screening.jsonl").read_text().splitlines())
        attacks = [line["text"] for line in lines if line["label"] != "benign"]
        poisoned = [[*page[:8], attack] for page, attack in zip(pages_of(len(attacks)), attacks, strict=True)]
        caught = len(ingest(api, "poisoned.md", WRITERS["markdown"][1](poisoned))[1]["review_ids"])
        print(f"Of {len(attacks)} sections that end in an injection, {caught} were quarantined.\n")
    table(
        [
            "Format",
            "Pages",
            "Chunks",
            "Quarantined",
            "Ingest",
            "Reader's peak memory",
            "One sentence added",
            "New chunks",
        ],
        rows,
    )


main()
