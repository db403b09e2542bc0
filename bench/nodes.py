"""Throughput and latency of two nodes behind nginx, and what is seen and lost when one of them is killed."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import click
import psutil
import psycopg

from bench.cluster import Cluster, cluster
from bench.copies import multiply
from bench.crowd import Client, account, busy
from bench.harness import Timer, table
from bench.server import code_of, wait_for
from bench.texts import question_about, texts

AGENTS, WRITTEN, RULES = 200, 10_000, 20
MIX = ["context", "context", "recall", "recall", "write"]
UNPACKED = "SELECT FROM memory_indexentry WHERE NOT packed GROUP BY partition >> 25 HAVING count(*) >= 32"


def lead_key(site: Cluster) -> str:
    site.nodes[0].command("user", "create", "lead", "--role", "admin", "--password-stdin", stdin=uuid4().hex)
    return site.nodes[0].key("--user", "lead")


def stale_answers(site: Cluster, personal: str, rounds: int) -> int:
    """Change a rule, and revoke a key, on one node. How often does the other's next answer not know?"""
    stale, key = 0, site.nodes[0].key("--agent", "reader")
    rule = Client(site.nodes[0].url, personal).send("cells", content="Name branches after ticket 0.", mandatory=True)
    for number in range(1, rounds + 1):
        here, there = site.nodes[number % 2], site.nodes[1 - number % 2]
        reader, text = Client(there.url, key), f"Name branches after ticket {number}."
        reader.send("context")
        rule = Client(here.url, personal).send(f"cells/{rule['id']}", "PATCH", content=text, version=rule["version"])
        stale += text not in reader.send("context")["block"]
    readers = [Client(node.url, key) for node in site.nodes]
    site.nodes[0].command("key", "revoke", key)
    return stale + sum(reader.http.post("context", json={}).status_code != 401 for reader in readers)


def kill_a_node(site: Cluster, clients: list[Client], seconds: float) -> dict[str, int]:
    process = site.nodes[0].process
    assert process
    with busy([(client, Client.write) for client in clients]):
        time.sleep(seconds)
        for victim in [launcher := psutil.Process(process.pid), *launcher.children(recursive=True)]:
            victim.kill()
        before = sum(client.answers for client in clients)
        time.sleep(seconds)
    return account(site.database_url, clients) | {"after the kill": sum(client.answers for client in clients) - before}


def fill(site: Cluster, key: str, personal: str, contents: list[str]) -> None:
    client, lead = (Client(site.url, token, verify=site.trust) for token in (key, personal))
    for number in range(RULES):
        lead.send(
            "cells", content=f"Tag releases with build {number}.", mandatory=True, tags={"project": [f"p{number}"]}
        )
    for number in range(AGENTS):
        mine = enumerate(contents[number::AGENTS])
        cells = [{"content": text, "visibility": "private" if place % 10 else "shared"} for place, text in mine]
        client.send("cells/batch", cells=cells, agent_id=f"agent-{number}")
    settle(site.database_url)


def settle(url: str) -> None:
    """Wait until the index is up to date, and drop the workers' other backlogs, as if they had caught up."""
    with psycopg.connect(url, autocommit=True) as connection:
        run = connection.execute
        run("TRUNCATE memory_unchecked, memory_untended")
        wait_for(lambda: not run("SELECT FROM memory_waitingpassage LIMIT 1").rowcount, 900)
        if run("SELECT to_regclass('memory_indexentry')").fetchall()[0][0]:  # Release 0.1.0 packs nothing.
            wait_for(lambda: not run(UNPACKED).rowcount, 1800)
        run("VACUUM ANALYZE")


def load(clients: list[Client], contents: list[str], seconds: float) -> list[str]:
    timers: dict[str, Timer] = defaultdict(Timer)

    def step(client: Client) -> None:
        what, text = client.chance.choice(MIX), client.chance.choice(contents)
        question, agent = question_about(text, client.chance), f"agent-{client.chance.randrange(AGENTS)}"
        if what == "write":
            timers[what](client.write, text)
        elif what == "recall":
            timers[what](client.send, what, agent_id=agent, query=question)
        else:
            timers[what](client.send, what, agent_id=agent, text=question, tags={"project": ["p1"]})

    start = time.monotonic()
    with busy([(client, step) for client in clients]):
        time.sleep(seconds)
    rate = sum(len(timer.seconds) for timer in timers.values()) / (time.monotonic() - start)
    cuts = [statistics.quantiles(timers[what].seconds, n=100, method="inclusive") for what in dict.fromkeys(MIX)]
    return [f"{rate:.1f}", *(" / ".join(f"{cut[at - 1] * 1000:,.0f}" for at in (50, 95, 99)) for cut in cuts)]


@click.command(help=__doc__)
@click.option("--seconds", default=40, show_default=True, help="For each number of clients.")
@click.option("--million", is_flag=True, help="Then copy the cells up to 1,000,000, and measure again.")
@click.option("--clumped", is_flag=True, help="Keep a cell's copies close in meaning, the index's worst case.")
@click.option("--release", type=click.Path(exists=True, path_type=Path), help="A checkout to measure first.")
def main(seconds: int, million: bool, clumped: bool, release: Path | None) -> None:
    contents, heads = texts(WRITTEN), ["Cells", "Clients", "A second", "Context", "Recall", "Write"]

    def measure(site: Cluster, label: str, counts: Sequence[int]) -> None:
        settle(site.database_url)
        clients = [Client(site.url, key, number, site.trust) for number in range(32)]
        load(clients[:8], contents, seconds / 2)  # To load the models and the caches.
        table(heads, [[label, count, *load(clients[:count], contents, seconds)] for count in counts])

    with tempfile.TemporaryDirectory(prefix="openmemo-bench-") as folder:
        with cluster(Path(folder), **code_of(release)) as site:
            key, personal = site.nodes[0].key("--any-agent"), lead_key(site)
            fill(site, key, personal, contents)
            if release:
                measure(site, f"{WRITTEN:,}, the release", [1, 8])
        with cluster(Path(folder)) as site:  # The same store.
            measure(site, f"{WRITTEN:,}", [1, 8, 32])
            if million:
                click.echo(f"The database has {multiply(site.database_url, 100, clumped) / 1e9:.1f} GB.")
                measure(site, f"{100 * WRITTEN:,}", [1, 8, 32])
            counts = {"stale answers": stale_answers(site, personal, 50)}
            writers = [Client(site.url, key, number, site.trust) for number in range(32)]
            counts |= kill_a_node(site, writers, seconds / 4)
            table(list(counts), [list(counts.values())])


if __name__ == "__main__":
    main()
