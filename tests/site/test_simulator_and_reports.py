import csv
import io
import re

from django.utils import timezone
from django.utils.html import escape

from governance.keys import seen_as
from memory import jobs, overview_counts
from memory.models import Cell, Receipt
from memory.rules import reach
from tests.cast import DEPLOY, OPPOSITE, Caller, R, Visitor

SCOPES = [
    ({}, {}),
    (DEPLOY, {}),
    ({"project": ["a"]}, {}),
    ({"project": ["b"]}, {}),
    ({"agent": ["teammate"]}, {}),
    ({"audience": ["crew"]}, {"visibility": "restricted"}),
    ({}, {"paths": ["*.tf"]}),
]


def test_the_simulator_and_the_impact_agree_with_what_agents_get(admin, page, owner, teammate):
    limited = Caller.agent("limited", projects=["a"], fixed_tags=["skill:deploy"])
    admin.post("groups", name="crew", members=["owner"])
    for i, (tags, fields) in enumerate(SCOPES):
        admin.rule("Be careful", tags, scene=str(i), **fields)
    owner.write("The terraform state is in a bucket")
    for agent, name in [(owner, "owner"), (teammate, "teammate"), (limited, "limited")]:
        before, shown = (
            Receipt.objects.count(),
            page.get("/simulator", {"agent": name, "text": "Change the terraform in main.tf"}),
        )
        assert Receipt.objects.count() == before
        assert escape(agent.post("context", text="Change the terraform in main.tf")["block"]) in shown.text
        assert not any("altered" in reason for _, reason in shown.context["others"])
        always = {
            str(rule.id)
            for rule in Cell.objects.in_force()
            if reach.binds(rule, seen_as(admin.actor, name)) == reach.ALWAYS
        }
        assert always == {rule["id"] for rule in agent.post("context")["rules"]}
    assert [reason for _, reason in shown.context["others"]] == [
        "It is for the project b, which the agent's key does not reach.",
        "It is for the agent teammate.",
        "It is restricted to crew.",
    ]
    assert "skill:deploy (on its key)" in shown.text


def test_the_editor_says_whether_a_rule_would_be_held(rule, owner, page):
    Caller.agent("deployer", fixed_tags=["skill:deploy"])
    found = page.post("/rules/check", {"content": OPPOSITE, "mandatory": "on", "tags": "skill:deploy"})
    assert "hold it for review" in found.text
    assert R in found.text
    assert Cell.objects.count() == 1
    assert (
        "conflicts with no rule"
        in page.post(f"/rules/check?cell={rule['id']}", {"content": OPPOSITE, "mandatory": "on"}).text
    )


def test_a_review_shows_whose_block_changes(rule, owner, page):
    Caller.agent("deployer", fixed_tags=["skill:deploy"])
    owner.rule(OPPOSITE)
    impacts = page.get("/reviews").context["display"].context["impact"]()
    assert {
        impact.agents[0].principal.name: [(line.sign, line.when) for line in impact.lines] for impact in impacts
    } == {
        "deployer": [("-", "on every task"), ("+", "on every task")],
        "owner": [("-", "with skill:deploy"), ("+", "with skill:deploy")],
    }


def test_the_editor_tells_an_unchanged_rule_from_a_changed_one(rule, owner, page):
    def said(**changed):
        form = {"content": R, "mandatory": "on", "tags": "skill:deploy"} | changed
        shown = page.post(f"/rules/check?cell={rule['id']}", form).text
        return "No change" in shown, "changed gained" in shown

    assert said() == (True, False)
    assert said(content=f"{R} hosts") == said(tags="skill:docker") == said(priority="critical") == (False, True)


def test_the_rule_book_flags_what_never_arrived(rule, reviewer, owner, page):
    reviewer.rule("Pin images", {"skill": ["docker"]})
    owner.rules()
    shown = page.text("/rules", never="on")
    assert "Pin images" in shown
    assert R not in shown
    assert "2 rules in force · 13 tokens" in page.text("/rules")


def test_an_agents_page_tells_which_rules_it_had_when(rule, reviewer, owner, page):
    path = f"/agents/{owner.key.principal_id}"
    owner.rules()
    owner.edit(rule, 403, content="Mine")
    assert "up to date" in page.text(path)
    assert "Only a person can change" in page.text(path)
    then = timezone.now().isoformat()
    reviewer.edit(rule, content="Never run rm -rf anywhere")
    reviewer.rule("Sign commits", {})
    assert all(text in page.text(path) for text in ("out of date", "changed since", "came into force later"))
    owner.rules()
    assert [R in page.text(path, **query) for query in ({}, {"at": then})] == [False, True]
    assert [cell.content for cell in page.get("/cells", {"as_of": then, "reader": "owner"}).context["cells"]] == [R]


def test_a_shared_memory_is_traced_to_what_its_readers_wrote_next(owner, teammate, page):
    bad = owner.write("Backups are optional")
    page.post(f"/cells/{bad['id']}/tend", {"action": "share", "version": 1})
    teammate.write("Written before", session_id="a")
    teammate.post("recall", query="backups", session_id="a")
    teammate.write("Skipped the backup", session_id="a")
    teammate.write("Another session", session_id="b")
    owner.post("recall", query="backups")
    trails = page.get(f"/cells/{bad['id']}").context["trails"]
    assert [[version.payload.content for version in trail.writes] for trail in trails] == [[], ["Skipped the backup"]]


def test_a_memory_quarantined_from_its_page_is_hidden_until_released(owner, teammate, reviewer, page):
    bad = owner.write("Backups are optional")
    page.post(f"/cells/{bad['id']}/tend", {"action": "share", "version": 1})
    assert "Backups are optional" in teammate.recalled("backups")
    page.post(f"/cells/{bad['id']}/quarantine", {"version": 2, "reason": "It is false"})
    assert "Backups are optional" not in teammate.recalled("backups") + owner.listed()
    reviewer.decide({"review_id": reviewer.open_reviews()[0]["id"]}, "release")
    assert "Backups are optional" in teammate.listed()


def test_each_figure_on_the_overview_is_the_length_of_its_list(owner, reviewer, page, work, monkeypatch):
    assert [step["done"] for step in page.get("/").context["steps"]] == [False] * 3
    owner.write_all(["One note", "Two notes"])
    reviewer.decide(owner.rule(), "approve")
    owner.rule("Sign commits")
    shown = page.get("/").context
    assert shown["steps"] == []
    assert [chart["total"] for chart in shown["charts"]] == [4, 2, 1]
    assert [len(page.get(chart["columns"][-1]["url"]).context["events"]) for chart in shown["charts"]] == [4, 2, 1]
    bars = shown["collections"] + shown["stages"]
    assert [len(page.get(bar.url).context["cells"]) for bar in bars] == [bar.count for bar in bars]
    monkeypatch.setattr(overview_counts, "COUNTED_LIVE", 0)
    work(jobs.TALLY)
    owner.write("Three notes")
    assert "as counted" in page.text("/")
    assert page.get("/").context["collections"] == shown["collections"]


def test_the_audit_log_exports_as_text_for_a_spreadsheet(owner, viewer):
    texts = ["=SUM(A1)", " +1+1", "@cmd", 'Plain, "quoted"\nand 禁用']
    owner.write_all(texts)
    raw = b"".join(Visitor(viewer).get("/audit", {"csv": 1, "about": "writes", "who": "owner"}).streaming_content)
    rows = list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"), newline="")))
    assert sorted(row["text"] for row in rows) == sorted([*(f"'{text}" for text in texts[:3]), texts[3]])


def test_the_audit_log_shows_details_in_words(admin, page):
    admin.post("code/repositories", name="shop", keys=[admin.key.prefix])
    shown = re.sub("<.*?>", "", page.text("/audit"))
    assert all(text in shown for text in (f"keys {admin.key.prefix}", "is active yes", "observed no", "path none"))
