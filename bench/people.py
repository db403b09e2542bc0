"""Facts about people: whether changes are followed, and whether recall slows as end users multiply."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import psycopg

from bench.harness import Api, Timer, database_url, paused, run_sql, serving, table
from bench.judge import DATA, share
from bench.server import Server, wait_for

START = datetime(2025, 1, 1, tzinfo=UTC)
FACTS_EACH, QUESTIONS = 5, 300


def people_in(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / "people" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def notes_of(person: dict[str, Any], chance: random.Random) -> Iterator[dict[str, Any]]:
    """Each earlier note is from the first 100 days, and each later one from 20 to 200 days after it."""
    for pair in [*person["changes"], *person["both"], *({"earlier": text} for text in person["other"])]:
        days = chance.uniform(0, 100)
        for side in ("earlier", "later"):
            if side in pair:
                observed = (START + timedelta(days=days)).isoformat()
                yield {"content": pair[side], "user_id": person["user"], "observed_at": observed}
            days += chance.uniform(20, 200)


def settle(server: Server) -> None:
    with psycopg.connect(database_url(server), autocommit=True) as connection:
        wait_for(lambda: not connection.execute("SELECT FROM memory_unchecked WHERE attempts < 3").rowcount, 3600)


def cases_of(person: dict[str, Any], api: Api, admin: Api) -> Iterator[tuple[str, bool, str]]:
    """Each measure's name, whether it is met, and the case in words."""
    exported = admin.client.get(f"end-users/{person['user']}").raise_for_status().json()
    cells = {cell["content"]: cell for cell in exported["cells"]}

    def is_disputed(pair: dict[str, str]) -> bool:
        return any(
            admin.client.get(f"cells/{cells[pair[side]]['id']}").json()["conflicts"] for side in ("earlier", "later")
        )

    def recalled(query: str) -> list[str]:
        return [hit["content"] for hit in api.post("recall", query=query, user_id=person["user"])["results"]]

    for pair in person["changes"]:
        case, hits = f"{pair['earlier']} / {pair['later']}", recalled(pair["question"])
        yield "Present fact first", hits[:1] == [pair["later"]], f"{case} / {pair['question']} / {hits[:1]}"
        yield "Earlier fact ended", bool(cells[pair["earlier"]]["ended_at"]), case
        yield "Changes reviewed", is_disputed(pair), case
        yield "Past found in three", pair["earlier"] in recalled(pair["past_question"])[:3], pair["past_question"]
    for pair in person["both"]:
        case = f"{pair['earlier']} / {pair['later']}"
        yield (
            "Pairs wrongly ended",
            any(cells[pair[side]]["status"] == "superseded" for side in ("earlier", "later")),
            case,
        )
        yield "Pairs reviewed", is_disputed(pair), case
    for text in [*person["other"], *(pair["later"] for pair in person["changes"])]:
        yield "Others wrongly ended", cells[text]["status"] == "superseded", text


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("name", default="test", type=click.Choice(["test", "tuning", "languages"]))
@click.option("--multilingual", is_flag=True)
@click.option("--cases", type=click.Path(path_type=Path), help="A file to write every case to.")
def changes(name: str, multilingual: bool, cases: Path | None) -> None:
    """One agent writes everybody's notes, in a random order."""
    people, chance = people_in(name), random.Random(0)
    notes = [note for person in people for note in notes_of(person, chance)]
    with serving(None, OPENMEMO_MULTILINGUAL="on" if multilingual else "off") as server:
        server.command("user", "create", "admin", "--role", "admin")
        api, admin = Api(server), Api(server, server.key("--user", "admin"))
        api.write_all(chance.sample(notes, len(notes)))
        settle(server)
        found = [case for person in people for case in cases_of(person, api, admin)]
    if cases:
        cases.write_text("".join(f"{measure}\t{is_met}\t{case}\n" for measure, is_met, case in found), encoding="utf-8")
    measures = dict.fromkeys(measure for measure, _, _ in found)
    table(["", name], [[name, share([met for measure, met, _ in found if measure == name])] for name in measures])


@main.command()
def crowd() -> None:
    """One agent with 1,000 end users, and then with 10,000."""
    people, chance, rows = people_in("test"), random.Random(0), []
    pairs = [pair for person in people for pair in person["changes"]]
    with serving() as server, paused(server, "qcluster"):
        api = Api(server)
        facts: dict[str, list[dict[str, str]]] = {}
        for size in (1000, 10_000):
            new = {f"user-{number}": chance.sample(pairs, FACTS_EACH) for number in range(len(facts), size)}
            api.write_all([{"content": pair["later"], "user_id": user} for user in new for pair in new[user]])
            facts |= new
            run_sql(server, "VACUUM ANALYZE")
            timer, found = Timer(), []
            for user in chance.sample(sorted(facts), QUESTIONS):
                pair = chance.choice(facts[user])
                hits = timer(api.post, "recall", query=pair["question"], user_id=user)["results"]
                found.append(pair["later"] in [hit["content"] for hit in hits])
            rows.append([f"{size:,}", timer, share(found)])
    table(["End users", "Recall", "Found"], rows)


if __name__ == "__main__":
    main()
