import re
from collections import Counter

from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.notices import webhooks
from memory import jobs
from tests.cast import Caller, Visitor
from tests.site.pages import all_pages


def grow(admin, work, numbers):
    for i in numbers:
        agent, person = Caller.agent(f"agent-{i}"), Caller.person(f"person-{i}", "reviewer")
        webhooks.create(actor=admin.actor, url=f"http://127.0.0.1/{i}", events=["review.opened"])
        person.rule(f"Name the branch after ticket {i}", {"project": [f"p{i}"]})
        person.decide(agent.rule(f"Rule {i}", {"project": [f"q{i}"]}), "reject", note="No")
        agent.rule(f"Rule {i}b", {"project": [f"q{i}"]})
        agent.write_all([f"Charge {i} on the database", f"Returns of day {i}"], visibility="shared")
        agent.write_all([f"Service {i} listens on port {port}" for port in (80, 90)])
        agent.post("context", text="database", session_id=str(i))
        agent.write(f"After {i}", session_id=str(i))
        agent.post(
            "beliefs/believe",
            claim=f"Charge {i} is paid",
            evidence=[{"source_ref": "a", "content": "b", "polarity": "supports"}],
        )
        person.post("documents", name=f"{i}.md", content=f"A label for [[carriers]] {i}")
        person.post("snapshots", label=str(i))
        admin.post("groups", name=f"group-{i}", members=[f"agent-{i}"])
    for job in (jobs.CHECK, jobs.TEND, jobs.SUMMARISE):
        work(job)


def test_no_page_asks_more_queries_for_more_rows(demo, admin, work):
    def count(path):
        desk.get(path)  # Some things are loaded once.
        with CaptureQueriesContext(connection) as queries:
            assert desk.get(path).status_code == 200, path
        return Counter(re.sub(r"\d+|'.*?'|::uuid(, )?", "", query["sql"]) for query in queries)

    grow(admin, work, range(1))
    desk, paths = Visitor(admin), all_pages()
    before = list(map(count, paths))
    grow(admin, work, range(1, 6))
    # One that is left out when there are no rows of its kind may appear, once. The judge has two rounds.
    grown = [
        (path, sql[-200:], times)
        for path, old in zip(paths, before, strict=True)
        for sql, times in count(path).items()
        if times > max(old[sql], 1 + ("memory_pairscore" in sql))
    ]
    assert not grown, "\n".join(map(str, grown))
