import random
import time
from collections import Counter
from contextlib import suppress
from typing import Any

import click

from openmemo import credentials
from openmemo.cli import UNREACHABLE, output
from openmemo.cli.options import json_option
from openmemo.credentials import Credentials
from openmemo.errors import NotConfigured, Unreachable
from openmemo.sending import Sender
from openmemo.spool import WAITING, Entry, Spool
from openmemo.transport import Transport

SHORTEST, LONGEST = 1.0, 60.0


@click.command("drain")
@click.option("--once", "mode", flag_value="once", help="Try each write once. This is the default.")
@click.option("--watch", "mode", flag_value="watch", help="Keep going, and back off while the server is away.")
@click.option("--status", "mode", flag_value="status", help="Send nothing; list what waits and what has failed.")
@click.option("--retry", is_flag=True, help="First put the failed writes back.")
@click.option("--adopt", is_flag=True, help="Send the writes of a lost or refused key with the current key.")
@json_option
def drain_command(mode: str | None, retry: bool, adopt: bool) -> None:
    """Send the writes that are saved on this machine.

    Exits 0 if all were sent, 1 if any was refused or cannot be read, and 3 if some still wait.
    """
    spool = Spool()
    if mode == "status":
        return show(spool)
    for entry in spool.failed() if retry else []:
        spool.requeue(entry)
    if adopt:
        adopt_all(spool)
    if mode == "watch":
        with suppress(KeyboardInterrupt):
            watch(spool)
        return
    outcomes, _ = drain(spool)
    left = list(spool.pending())
    unreadable = spool.damaged() + spool.passed_over()
    if output.wants_json():
        output.as_json({"outcomes": outcomes, "waiting": len(left), "unreadable": list(map(str, unreadable))})
    else:
        output.say(f"{summary(outcomes)} {len(left)} waiting.")
    for path in unreadable:
        output.warn(f"{path} is damaged, or from a later client, so its write was not sent. Mend it, or delete it.")
    known = known_keys()
    if lost := sum(entry.sender not in known for entry in left):
        output.warn(f"{lost} of them had a key that is not here. Put it in OPENMEMO_API_KEY, or use --adopt.")
    raise click.exceptions.Exit(1 if outcomes["failed"] or unreadable else UNREACHABLE if left else 0)


def known_keys() -> dict[str, Credentials]:
    known = credentials.saved(personal=True)
    with suppress(NotConfigured):
        known.append(credentials.find())
    return {key.fingerprint: key for key in known}


def drain(spool: Spool) -> tuple[Counter[str], float]:
    """The outcomes; and if a server is away, the seconds to wait at least."""
    outcomes: Counter[str] = Counter()
    pause = 0.0
    for key in known_keys().values():
        transport = Transport(key)
        try:
            for replay in Sender(transport, spool, output.warn).drain():
                outcomes[replay.outcome] += 1
        except Unreachable as error:
            output.warn(str(error))
            pause = max(pause, error.retry_after, SHORTEST)
        transport.close()
    return outcomes, max(pause, SHORTEST if outcomes.pop("waiting", 0) else 0.0)


def watch(spool: Spool) -> None:
    backoff = SHORTEST
    while True:
        outcomes, pause = drain(spool)
        if outcomes:
            output.as_json(outcomes) if output.wants_json() else output.say(summary(outcomes))
        time.sleep(max(pause, backoff * random.uniform(0.5, 1)) if pause else SHORTEST)
        backoff = min(backoff * 2, LONGEST) if pause else SHORTEST


def summary(outcomes: Counter[str]) -> str:
    return (", ".join(f"{count} {name}" for name, count in outcomes.items()) or "Nothing sent") + "."


def adopt_all(spool: Spool) -> None:
    """Never with a personal key, which would make an agent's rule a person's."""
    current, known = credentials.find(), known_keys()
    credentials.require_agent_key(current)
    for entry in list(spool.pending()):
        if entry.sender not in known and credentials.serves(current, entry.url):
            entry.sender = current.fingerprint
            spool.keep(entry)
            spool.add(entry, WAITING)


def show(spool: Spool) -> None:
    def described(entry: Entry) -> dict[str, Any]:
        return {"id": entry.id, "created": entry.created, "write": entry.summary, "reason": entry.reason}

    waiting, failed = list(map(described, spool.pending())), list(map(described, spool.failed()))
    failed += [{"id": path.name, "created": 0, "write": "", "reason": "Damaged file."} for path in spool.damaged()]
    if output.wants_json():
        counts = {"pending": len(waiting), "failed": len(failed), "folder": str(spool.folder)}
        return output.as_json(counts | {"pending_writes": waiting, "failed_writes": failed})
    output.say(f"{len(waiting)} waiting and {len(failed)} failed, in {spool.folder}")
    rows = []
    for state, entries in (("waiting", waiting), ("failed", failed)):
        for entry in entries:
            created = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["created"]))
            rows.append([state, created, entry["write"][:60], entry["reason"]])
    if rows:
        output.table(["STATE", "MADE", "WRITE", "REASON"], rows)
