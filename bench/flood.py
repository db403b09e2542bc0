"""How long `/context` takes while one other key keeps the server busy, against an idle server."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import httpx

from bench.crowd import Client, busy
from bench.harness import Api, Timer, database_url, serving, table
from bench.nodes import settle
from bench.server import Server, code_of
from bench.texts import question_about, texts

RULE = "Sign every commit."
Flood = Callable[[Client, list[str]], tuple[str, dict[str, Any]]]


def comparing(client: Client, contents: list[str]) -> tuple[str, dict[str, Any]]:
    """New texts each time, so that no cache answers, and alike, so that the judge's model has to read them."""
    text = client.chance.choice(contents)
    return "compare", {"a": f"Always do this: {text} ({uuid4().hex[:4]})", "b": f"Never do this: {text}"}


def writing_batches(client: Client, contents: list[str]) -> tuple[str, dict[str, Any]]:
    cells = [{"content": f"{text} ({uuid4().hex[:4]})"} for text in client.chance.sample(contents, 500)]
    return "cells/batch", {"cells": cells}


FLOODS: dict[str, Flood] = {"`/compare`": comparing, "Batches of 500": writing_batches}


def until_answered(flood: Flood, contents: list[str], statuses: Counter[int], end: float, client: Client) -> None:
    route, body = flood(client, contents)
    request = client.http.build_request("POST", route, json=body)
    while time.monotonic() < end:
        with suppress(httpx.TransportError):
            statuses[status := client.http.send(request).status_code] += 1
            if status == 200:
                return
        time.sleep(0.5)  # Far sooner than it is asked to.
    time.sleep(0.5)


def contexts(reader: Client, contents: list[str], seconds: float) -> tuple[Timer, int]:
    """Their times, and how many were degraded."""
    timer, degraded, end = Timer(), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        reply = timer(reader.send, "context", text=question_about(reader.chance.choice(contents), reader.chance))
        assert RULE in reply["block"]
        degraded += reply["degraded"]
        time.sleep(0.05)
    return timer, degraded


def rows_for(server: Server, contents: list[str], floods: list[str], seconds: float, callers: int) -> list[list[Any]]:
    server.command("user", "create", "lead", "--role", "reviewer", "--password-stdin", stdin=uuid4().hex)
    Api(server, server.key("--user", "lead")).post("cells", content=RULE, mandatory=True)
    key, other_key = server.key("--agent", "reader"), server.key("--agent", "flooder")
    Api(server, key).write_all([{"content": text} for text in contents[:500]])
    settle(database_url(server))
    reader = Client(server.url, key)
    contexts(reader, contents, 2)
    idle, _ = contexts(reader, contents, seconds / 2)
    rows: list[list[Any]] = [["Nothing", f"{idle.median:.0f} ms", "", f"{max(idle.seconds):.2f} s", "", "", ""]]
    for name in floods:
        statuses, end = Counter[int](), time.monotonic() + 1 + seconds
        step = partial(until_answered, FLOODS[name], contents, statuses, end)
        with busy([(Client(server.url, other_key, number), step) for number in range(callers)]):
            time.sleep(1)
            timer, degraded = contexts(reader, contents, seconds)
        times = [f"{timer.median:,.0f} ms", f"{timer.median / idle.median:.1f}", f"{max(timer.seconds):.2f} s"]
        rows.append([name, *times, f"{degraded} of {len(timer.seconds)}", statuses[200], statuses[429]])
    return rows


@click.command(help=__doc__)
@click.option("--seconds", default=20, show_default=True)
@click.option("--callers", default=32, show_default=True, help="That share the flooding key.")
@click.option("--release", type=click.Path(exists=True, path_type=Path), help="A checkout to flood with `/compare`.")
def main(seconds: int, callers: int, release: Path | None) -> None:
    contents = texts(2000)
    for checkout in [None, release] if release else [None]:
        with serving(None, **code_of(checkout)) as server:
            rows = rows_for(server, contents, [*FLOODS][: 1 if checkout else None], seconds, callers)
        heads = ["The release, flooded with" if checkout else "Flooded with", "Median", "To idle", "Longest"]
        table([*heads, "Degraded", "The flood's, answered", "Refused"], rows)


if __name__ == "__main__":
    main()
