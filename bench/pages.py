"""Each page of the dashboard at two sizes, on the demo with 1,000 open reviews added. Recall is by keywords."""

import re
import subprocess
import sys

import click
import httpx

from bench.harness import Api, Timer, paused, run_sql, serving, table
from bench.server import Server
from bench.texts import texts

PASSWORD = "a long bench password"
CATCH_UP = """from governance.schedules import run_to_the_end
from memory import jobs, overview_counts
run_to_the_end(jobs.PACK)
overview_counts.recount()"""
AGENTS, REVIEWS, RUNS = 50, 1000, 15
PAGES = """
/ /reviews /reviews?status=closed /reviews?q=database /rules /imports /simulator?agent=agent-1&text=Deploy+the+gateway
/cells /cells?q=returns /cells?q=zebra /cells?collection=decision /cells?agent=deploy-bot /cells?stage=mastery
/cells?rules=on /cells?as_of=2999-01-01 /cells/new?rule /recall?agent=agent-1&query=parse+the+file
/search?q=parse+the+file /contradictions /pyramid /products /documents /documents?q=label /beliefs /code /agents
/groups /connect /people /account /audit /audit?about=decisions /audit?refused=on /audit?who=deploy-bot
/undo?agent=deploy-bot /snapshots /maintenance /settings/constitution /settings/notifications
"""
# The first link of this form on a list is its page of detail.
DETAILS = {"/rules": "cells", "/cells": "cells", "/agents": "agents", "/documents": "documents", "/beliefs": "beliefs"}
DETAILS |= {"/imports": "imports", "/pyramid": "pyramid", "/reviews": "reviews"}


def signed_in(server: Server) -> httpx.Client:
    server.command("user", "create", "admin", "--role", "admin", "--password-stdin", stdin=PASSWORD)
    browser = httpx.Client(base_url=server.url, timeout=120, trust_env=False)
    token = browser.get("/login").cookies["openmemo_csrf"]
    browser.post("/login", data={"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token})
    return browser


def fill(api: Api, contents: list[str], start: int, end: int) -> None:
    for first in range(start, end, 500):
        agent = f"agent-{first // 500 % AGENTS}"
        batch = [{"content": f"{contents[i % len(contents)]} ({i})"} for i in range(first, first + 500)]
        api.write_all(batch, agent_id=agent)
        for i in range(10):
            api.post("context", budget=200, agent_id=agent, session_id=f"{first}-{i}")


def open_reviews(api: Api, contents: list[str]) -> None:
    for number in range(AGENTS):
        batch = [{"content": content} for content in contents[number::AGENTS][: REVIEWS // AGENTS]]
        mine = api.write_all(batch, agent_id=f"agent-{number}")
        for cell in (reply for reply in mine if reply["outcome"] == "created"):
            api.post(f"cells/{cell['id']}/flags", reason="It is out of date.", agent_id=f"agent-{number}")


def measure(browser: httpx.Client, path: str) -> float:
    timer = Timer()
    for _ in range(RUNS):
        timer(browser.get, path).raise_for_status()
    return timer.median


@click.command()
@click.option("--cells", default=10_000, help="The smaller size. The larger is ten times that.")
@click.option("--stay", is_flag=True, help="Keep the server up afterwards, to look at it.")
def main(cells: int, stay: bool) -> None:
    contents, times = texts(5000), dict[str, list[float]]()
    with (
        serving(None, "--demo", OPENMEMO_EMBEDDING_MODEL="none", OPENMEMO_SCREENING_MODEL="none") as server,
        paused(server, "qcluster"),
    ):
        api, browser = Api(server), signed_in(server)
        open_reviews(api, contents)
        for start, end in [(0, cells), (cells, 10 * cells)]:
            fill(api, contents, start, end)
            # As if the worker had caught up, which at this size takes it hours.
            run_sql(server, "TRUNCATE governance_tally, memory_unchecked, memory_untended, memory_waitingpassage")
            subprocess.run(
                [sys.executable, "manage.py", "shell", "-v0", "-c", CATCH_UP], env=server.environment, check=True
            )
            run_sql(server, "VACUUM ANALYZE")
            for path in PAGES.split():
                times.setdefault(path, []).append(measure(browser, path))
            for path, part in DETAILS.items():
                link = re.findall(rf'href="(/{part}/[0-9a-f-]{{36}})', browser.get(path).text)[0]
                times.setdefault(f"The first on {path}", []).append(measure(browser, link))
        rows = sorted(times.items(), key=lambda item: -item[1][1] / item[1][0])
        table(
            ["Page", f"{cells:,}", f"{10 * cells:,}", "Ratio"],
            [[p, f"{a:.0f} ms", f"{b:.0f} ms", f"{b / a:.1f}"] for p, (a, b) in rows],
        )
        if stay:
            input(f"{server.url} has its data in {server.home}. Sign in as admin, with “{PASSWORD}”. Enter stops it.")


main()
