"""Kill each part of a server with SIGKILL, again and again, while agents work and people race to make rules."""

import random
import signal
import statistics
import threading
import time
from collections import defaultdict
from contextlib import suppress
from uuid import uuid4

import click
import psutil
import psycopg

from bench.crowd import Client, Step, account, alive, busy
from bench.fault_traffic import Customers, StoppedCalls
from bench.harness import database_url, serving, table
from bench.server import Server, wait_for

STANDING = "Sign every commit."
OPPOSITES = ("Always run rm -rf in production", "Never run rm -rf in production")
# A word in its command, and whether it is the launcher's own child rather than one of that child's.
VICTIMS = {
    "web server": ("gunicorn", True),
    "web process": ("gunicorn", False),
    "worker": ("qcluster", True),
    "PostgreSQL": ("postgres", True),
    "PostgreSQL session": ("postgres", False),
    "launcher": ("", True),
}


def family_of(server: Server) -> list[psutil.Process]:
    assert server.process
    return psutil.Process(server.process.pid).children(recursive=True)


def choose(server: Server, victim: str, chance: random.Random) -> psutil.Process | None:
    assert server.process
    word, is_child = VICTIMS[victim]
    with suppress(psutil.Error):
        children = alive(psutil.Process(server.process.pid).children())
        for child in (proc for proc in children if word in (proc.name(), *proc.cmdline())):
            working = [proc for proc in child.children() if proc.num_threads() > 1 or "[local]" in str(proc.cmdline())]
            return child if is_child else chance.choice(working) if working else None
    return None


def read_the_rules(client: Client) -> None:
    if STANDING not in client.send("context", agent_id=client.agent, budget=100)["block"]:
        raise RuntimeError("A context came without its rule.")
    time.sleep(0.1)


def racing(rule: str, together: threading.Barrier) -> Step:
    """Each round's two rules have a project of their own, so exactly one of them should take force."""

    def race(client: Client) -> None:
        with suppress(threading.BrokenBarrierError):
            together.wait()
            tags = {"project": [f"race-{next(client.numbers)}"]}
            client.send("cells", content=rule, mandatory=True, tags=tags, idempotency_key=uuid4().hex)
            time.sleep(1)

    return race


def count_races(url: str) -> dict[str, int]:
    with psycopg.connect(url) as connection:
        query = (
            "SELECT count(*) FILTER (WHERE status = 'active') FROM memory_cell WHERE content = ANY(%s) GROUP BY tags"
        )
        in_force = [count for [count] in connection.execute(query, [list(OPPOSITES)])]
    return {
        "races": len(in_force),
        "slipped through": sum(count > 1 for count in in_force),
        "no winner": in_force.count(0),
    }


def await_the_worker(url: str, client: Client) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        [since] = connection.execute("SELECT now()").fetchall()[0]
        client.send("cells", content="The worker has this to check.", agent_id=client.agent)
        wait_for(lambda: connection.execute("SELECT FROM governance_job WHERE ran_at > %s", [since]).rowcount, 120)


def torment(
    server: Server, victims: list[str], clients: int, seed: int
) -> tuple[dict[str, int], dict[str, list[float]]]:
    """The counts, and for each kind of victim the seconds until writes were acknowledged again."""
    chance, outages, together = random.Random(seed), defaultdict(list), threading.Barrier(2)
    server.command("user", "create", "lead", "--role", "reviewer", "--password-stdin", stdin=uuid4().hex)
    key, personal = server.key("--any-agent"), server.key("--user", "lead")
    Client(server.url, personal).send("cells", content=STANDING, mandatory=True)
    writers = [Client(server.url, key, number) for number in range(clients)]
    work: list[tuple[Client, Step]] = [(writer, Client.write) for writer in writers]
    work += [(Client(server.url, personal), racing(rule, together)) for rule in OPPOSITES]
    work += [(Client(server.url, key), read_the_rules)]
    calls, customers = StoppedCalls(Client(server.url, personal)), Customers()
    help_desk = Client(server.url, server.key("--any-agent", "--end-users"), clients + 2)
    work += [(Client(server.url, key, clients + 1), calls), (help_desk, customers)]
    probe, seen = Client(server.url, key, clients), set[psutil.Process]()
    with busy(work) as going:
        try:
            for victim in victims:
                before = sum(writer.answers for writer in writers)
                wait_for(lambda: sum(writer.answers for writer in writers) > before + clients or not going(), 300)  # noqa: B023
                time.sleep(chance.uniform(0.5, 3))
                seen.update(family_of(server))
                start = time.monotonic()
                if victim == "launcher":
                    server.stop(signal.SIGKILL)
                    server.start()  # At once, as a service manager would.
                elif process := wait_for(lambda: choose(server, victim, chance)):  # noqa: B023
                    process.kill()
                    time.sleep(0.05)
                probe.write()
                outages[victim].append(time.monotonic() - start)
        finally:
            together.abort()
    counts = account(database_url(server), [*writers, probe]) | count_races(database_url(server))
    counts |= calls.account(database_url(server)) | customers.account(database_url(server))
    counts["faults in verify"] = server.command("verify").returncode
    await_the_worker(database_url(server), probe)
    seen.update(family_of(server))
    server.stop(signal.SIGKILL)
    with suppress(AssertionError):
        wait_for(lambda: not alive(list(seen)), 40)
    return counts | {"orphans": len(alive(list(seen)))}, outages


@click.command(help=__doc__)
@click.option("--kills", default=50, show_default=True)
@click.option("--clients", default=32, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kills: int, clients: int, seed: int) -> None:
    victims = (list(VICTIMS) * kills)[:kills]
    random.Random(seed).shuffle(victims)
    with serving() as server:
        counts, outages = torment(server, victims, clients, seed)
    table(list(counts), [list(counts.values())])
    rows = [
        [name, len(gaps), f"{statistics.median(gaps):.1f} s", f"{max(gaps):.1f} s"] for name, gaps in outages.items()
    ]
    table(["Killed", "Times", "Until the next write", "Longest"], sorted(rows, key=str))


if __name__ == "__main__":
    main()
