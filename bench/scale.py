"""How recall, memory and batches fare as the store grows tenfold."""

import random
import time

import click

from bench.harness import Api, Timer, megabytes, run_sql, serving, table
from bench.server import Server
from bench.texts import question_about, texts

AGENTS = 200
QUESTIONS = 300


def cells_of(contents: list[str], first: int) -> list[dict[str, str]]:
    return [{"content": text, "scene": f"scene-{(first + i) // 20}"} for i, text in enumerate(contents)]


def grow(api: Api, contents: list[str], stored: int) -> None:
    """One agent gets them all, and 200 others a share each."""
    with click.progressbar(
        range(stored, len(contents), 500), label="Writing", file=click.get_text_stream("stderr")
    ) as starts:
        for start in starts:
            api.write_all(cells_of(contents[start : start + 500], start), agent_id="alone")
    for agent in range(AGENTS):
        api.write_all(cells_of(contents[stored:][agent::AGENTS], stored // AGENTS), agent_id=f"agent-{agent}")


def ask(api: Api, contents: list[str], *, spread: bool) -> tuple[Timer, float]:
    """The times, and the share of questions whose own text came back among the ten."""
    timer, chance, found = Timer(), random.Random(1), 0
    for place in chance.sample(range(len(contents)), QUESTIONS):
        agent = f"agent-{place % AGENTS}" if spread else "alone"
        reply = timer(api.post, "recall", agent_id=agent, query=question_about(contents[place], chance))
        found += any(hit["content"].endswith(contents[place].rpartition(": ")[2]) for hit in reply["results"])
    return timer, found / QUESTIONS


def write_rates(api: Api, contents: list[str]) -> tuple[float, float]:
    """Cells a second, singly and in batches. Each text is new, so each is embedded."""
    singles, batched = cells_of(contents[:500], 0), cells_of(contents[500:], 0)
    start = time.perf_counter()
    for cell in singles:
        api.post("cells", agent_id="writer", **cell)
    middle = time.perf_counter()
    api.write_all(batched, agent_id="writer")
    return len(singles) / (middle - start), len(batched) / (time.perf_counter() - middle)


def load_every_model(server: Server, key: str) -> None:
    for number in range(12):  # New connections, to reach each web process.
        api = Api(server, key)
        api.post("compare", a=f"The API listens on port {number}.", b="The API listens on port 8080.")
        api.post("recall", agent_id="alone", query="return the value", rerank=True)


@click.command(help=__doc__)
@click.option("--cells", default=100_000, show_default=True, type=click.IntRange(2000))
def main(cells: int) -> None:
    cells -= cells % (10 * AGENTS)
    contents, rows, stored = texts(cells + 2000), [], 0
    with serving() as server:
        key = server.key("--any-agent")
        api = Api(server, key)
        singly, batched = write_rates(api, contents[-2000:])
        print(
            f"Cells a second: {singly:.0f} singly, {batched:.0f} in batches ({batched / singly:.2f} times)\n",
            flush=True,
        )
        for size in (cells // 10, cells):
            grow(api, contents[:size], stored)
            stored = size
            run_sql(server, "VACUUM ANALYZE")  # Or autovacuum would do it in the middle of the timings.
            load_every_model(server, key)
            (alone, found), (spread, _) = (ask(api, contents[:size], spread=each) for each in (False, True))
            rows.append([f"{size:,}", alone, f"{found:.2f}", spread, "{:.0f} MB ({:.0f})".format(*megabytes(server))])
    table(["Cells", "One namespace", "Found", f"{AGENTS} agents", "Memory (PostgreSQL's part)"], rows)


if __name__ == "__main__":
    main()
