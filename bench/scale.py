"""How recall and memory fare as the store grows tenfold."""

import json
import random
import sys
from pathlib import Path

import click

from bench.harness import Api, Timer, megabytes, run_sql, serving, table
from bench.server import Server, wait_for
from bench.texts import question_about, texts

AGENTS = 200
QUESTIONS = 300


def cells_of(contents: list[str], first: int) -> list[dict[str, str]]:
    return [{"content": text, "scene": f"scene-{(first + i) // 20}"} for i, text in enumerate(contents)]


def fill(server: Server, api: Api, size: int) -> list[str]:
    """One agent gets them all, and 200 others a share each."""
    if not (done := server.home / "texts.json").exists():
        contents = texts(size)
        with click.progressbar(range(0, len(contents), 500), label="Writing", file=sys.stderr) as starts:
            for start in starts:
                api.write_all(cells_of(contents[start : start + 500], start), agent_id="alone")
        for agent in range(AGENTS):
            api.write_all(cells_of(contents[agent::AGENTS], 0), agent_id=f"agent-{agent}")
        done.write_text(json.dumps(contents))
    wait_for(lambda: "passages are embedded" not in server.command("doctor").stdout, 600)
    run_sql(server, "VACUUM ANALYZE")  # Or autovacuum would do it in the middle of the timings.
    return json.loads(done.read_text())


def ask(api: Api, contents: list[str], *, spread: bool) -> tuple[Timer, float]:
    """The times, and the share of questions whose own sentence came back among the ten."""
    timer, chance, found = Timer(), random.Random(1), 0
    for place in chance.sample(range(len(contents)), QUESTIONS):
        agent, sentence = f"agent-{place % AGENTS}" if spread else "alone", contents[place].rpartition(": ")[2]
        reply = timer(api.post, "recall", agent_id=agent, query=question_about(sentence, chance))
        found += any(hit["content"].endswith(sentence) for hit in reply["results"])
    return timer, found / QUESTIONS


def load_every_model(server: Server, key: str) -> None:
    for number in range(12):  # New connections, to reach each web process.
        api = Api(server, key)
        api.post("compare", a=f"The API listens on port {number}.", b="The API listens on port 8080.")
        api.post("recall", agent_id="alone", query="return the value", rerank=True)


@click.command(help=__doc__)
@click.option("--cells", default=100_000, show_default=True, type=click.IntRange(10 * QUESTIONS))
@click.option("--keep", type=click.Path(path_type=Path), help="A folder to keep the stores in, for the next run.")
def main(cells: int, keep: Path | None) -> None:
    rows = []
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    for size in (cells // 10, cells):
        with serving(keep and keep.resolve() / f"bench-{size}") as server:
            key = server.key("--any-agent")
            api = Api(server, key)
            contents = fill(server, api, size)
            load_every_model(server, key)
            (alone, found), (spread, _) = (ask(api, contents, spread=flag) for flag in (False, True))
            rows.append([f"{size:,}", alone, f"{found:.2f}", spread, "{:.0f} MB ({:.0f})".format(*megabytes(server))])
    table(["Cells", "One namespace", "Found", f"{AGENTS} agents", "Memory (PostgreSQL's part)"], rows)


if __name__ == "__main__":
    main()
