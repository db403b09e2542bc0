"""Encryption and erasure, each proved on a dump of the whole database."""

import psycopg
import pytest

from governance.actors import Actor
from memory import encryption, jobs
from memory.domain.passages import text_digest
from memory.domain.search_terms import term_id
from memory.models import Cell, Passage, Vector
from tests.cast import DEPLOY, R, Visitor, at_once

pytestmark = pytest.mark.usefixtures("keys")


def switch(*collections, on=True, finish=True):
    for name in collections:
        encryption.switch(actor=Actor.operator(), collection=name, on=on)
    while finish and encryption.step():
        pass


def busy_life(owner, reviewer, word):
    """The word gets into every place that text can."""
    cell = owner.write(
        f"The {word} lives on port 80",
        metadata={word: [word]},
        reason=word,
        visibility="shared",
        idempotency_key=str(len(word)),
    )
    cell = owner.edit(cell, content=f"The {word} lives on port 81", reason=word)
    owner.write(f"The {word} lives on port 82", visibility="shared")
    reviewer.post("maintain")
    reviewer.decide(owner.propose(cell, content=f"No {word} lives here", reason=word), "reject", note=word)
    owner.post(f"cells/{cell['id']}/flags", reason=word)
    return cell


def test_nothing_plain_is_left_before_or_after_and_readers_notice_nothing(owner, reviewer, dump, faults, work):
    old = busy_life(owner, reviewer, "quokka")
    assert [trace in dump() for trace in ("quokka", str(term_id("quokka")))] == [True, True]
    switch("fact")
    new = busy_life(owner, reviewer, "axolotl")
    work(jobs.EMBED)
    dumped = dump()
    assert [trace for word in ("quokka", "axolotl") for trace in (word, str(term_id(word))) if trace in dumped] == []
    assert [version["content"] for version in owner.versions(old)] == ["The quokka lives on port 80", old["content"]]
    assert "keywords" in owner.post("recall", query="axolotl")["results"][0]["why"][0]
    assert owner.listed(metadata='{"axolotl": ["axolotl"]}') == [new["content"]]
    assert "axolotl" in str(owner.get("summaries"))
    assert new["id"] in Visitor(reviewer).text("/cells", q="axolotl")
    assert faults() == []
    switch("fact", on=False)
    assert "axolotl" in dump()
    assert encryption.status().needed == {}
    assert faults() == []


def test_moving_in_encrypts_the_history_and_only_a_person_moves_out(owner, reviewer, dump):
    switch("contacts")
    cell = owner.edit(owner.write("The quokka's number"), content="A number", collection="contacts")
    assert "quokka" not in dump()
    owner.edit(cell, 403, collection="fact")
    assert reviewer.edit(cell, collection="fact")["outcome"] == "updated"


def test_a_rotation_that_is_cut_short_goes_on(owner, keys, faults, work, monkeypatch):
    monkeypatch.setattr(encryption, "STEP", 50)
    owner.write_all([f"Locker {i} is free" for i in range(120)])
    switch("fact")
    old, new = encryption.current_key(), encryption.rotate(actor=Actor.operator())
    encryption.step()
    assert set(encryption.status().needed) == {old, new}
    assert encryption.waiting() == 70
    assert [owner.recalled(f"locker {i}")[0] for i in (0, 119)] == ["Locker 0 is free", "Locker 119 is free"]
    work(jobs.REKEY)
    assert encryption.status().unused == [old]
    keys.write_text("".join(line for line in keys.read_text().splitlines(True) if old not in line))
    assert len(owner.listed(limit=500)) == 120
    assert faults() == []


def test_no_write_slips_past_the_switch(owner, teammate, dump):
    def write(caller):
        return lambda: [caller.write(f"Quokka number {i}") for i in range(25)]

    at_once(write(owner), write(teammate), lambda: switch("fact"))
    assert "Quokka" not in dump()


@pytest.mark.parametrize("content", ["", "QUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUE=\n"])
def test_a_missing_or_wrong_key_is_an_error_and_costs_no_plain_rule(owner, reviewer, rule, keys, content):
    cell = owner.write("The deploy needs a quokka")
    switch("fact")
    right = keys.read_text()
    keys.write_text(content)
    for refused in (
        owner.read(cell, 503),
        owner.write("Another", 503),
        owner.post("recall", 503, query="deploy quokka"),
    ):
        assert refused["code"] == "encryption_key"
        assert encryption.current_key() in refused["error"]
    context = owner.post("context", tags=DEPLOY, text="The deploy needs a quokka")
    assert context["rules"][0]["content"] == R
    assert context["degraded"] is True
    assert "encryption key" in context["warnings"][0]
    keys.write_text(right)
    switch("rule")
    keys.write_text(content)
    assert owner.post("context", 503, tags=DEPLOY)["code"] == "encryption_key"
    assert "lost the key" in owner.get("rulebook")["rules"][0]["content"]
    assert "lacks the encryption key" in Visitor(reviewer).text("/maintenance")


def test_altered_ciphertext_is_an_alteration(owner, rule, sql):
    switch("rule")
    sql.execute("UPDATE memory_cell SET ciphertext = reverse(ciphertext)")
    assert owner.rules() == [R]
    assert Cell.objects.get().withheld is True


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_text_is_erased_everywhere_and_the_cell_goes_on(admin, owner, reviewer, dump, faults, encrypted):
    switch("fact", on=encrypted)
    cell = busy_life(owner, reviewer, "quokka")
    evidence = {"source_ref": "memory", "content": "The quokka was seen", "cell_id": cell["id"]}
    owner.post("beliefs/believe", claim="There is wildlife", evidence=[evidence])
    snapshot = admin.post("snapshots", label="then")["id"]
    [other] = admin.post(f"cells/{cell['id']}/erase", reason="Personal data", text="quokka")["elsewhere"]
    admin.post(f"cells/{other.split('/')[-1]}/erase", reason="Personal data", text="quokka")
    admin.post(f"snapshots/{snapshot}/restore", confirm=True)
    switch("fact", on=False)
    assert [trace in dump() for trace in ("quokka", str(term_id("quokka")))] == [False, False]
    assert owner.read(cell)["content"] == "The [erased] lives on port 81"
    assert faults() == []
    assert "Personal data" in Visitor(reviewer).text(f"/cells/{cell['id']}")
    assert len(owner.recalled("lives on port")) == 2


def test_a_whole_cell_is_erased_with_its_vectors_and_stays_so(admin, owner, dump, faults, work):
    cell = owner.write("The quokka lives at 12 Elm Street", idempotency_key="k")
    work(jobs.EMBED)
    digest, snapshot = Passage.objects.get().digest, admin.post("snapshots", label="then")["id"]
    admin.post(f"cells/{cell['id']}/erase", reason="A first try", text="12 Elm")
    Visitor(admin).post(f"/cells/{cell['id']}/erase", {"extent": "all", "reason": "They asked"})
    assert admin.post(f"snapshots/{snapshot}/restore", confirm=True)["counts"] == {"skipped": 1}
    assert owner.write(cell["content"], idempotency_key="k")["content"] == "[erased]"
    assert "quokka" not in dump()
    assert cell["content_hash"] not in dump()
    assert Vector.objects.filter(digest=digest).count() == 0
    assert owner.listed() == []
    assert faults() == []


def test_an_erasure_needs_an_admin_and_a_fit_request(admin, reviewer, owner):
    cell = owner.write("The quokka lives here")
    path = f"cells/{cell['id']}/erase"
    for caller, status, reason in [(reviewer, 403, "Why"), (owner, 403, "Why"), (admin, 400, " ")]:
        caller.post(path, status, reason=reason, everything=True)
    admin.post(path, 409, reason="Why", text="wombat")
    admin.post(path, 400, reason="The quokka", text="quokka")


def test_an_erasure_is_no_way_round_history(admin, owner, sql, faults):
    cell = owner.write("The quokka lives here")
    path = f"cells/{cell['id']}/erase"
    admin.post(path, reason="Why", text="quokka")
    for statement in ("UPDATE governance_payload SET content = 'x'", "DELETE FROM governance_erasure"):
        with pytest.raises(psycopg.errors.RaiseException):
            sql.execute(statement)
    sql.execute("SET openmemo.rewriting = on")
    sql.execute("UPDATE governance_payload SET content = 'x' WHERE erasure_id IS NOT NULL")
    assert "version 1 is missing or altered" in faults()[0]


def test_a_slip_erases_nothing(admin, owner):
    cell = owner.write("QUOKKA rang. Quokka wants a **refund**. It is late.")
    path = f"cells/{cell['id']}/erase"
    for slip in ({"txt": "Quokka"}, {"text": None}, {"text": "Quokka", "everything": True}):
        admin.post(path, 400, reason="Personal data", **slip)
    assert owner.listed() == [cell["content"]]


def test_a_name_is_erased_in_any_case_with_the_vectors_of_its_sentences(admin, owner):
    cell = owner.write("QUOKKA rang. Quokka wants a **refund**. It is late.")
    path = f"cells/{cell['id']}/erase"
    owner.post("compare", a=cell["content"], b="Nobody wants a refund.")
    sentence = Vector.objects.filter(digest=text_digest("Quokka wants a refund."))
    assert sentence.exists()
    admin.post(path, reason="Personal data", text="quokka")
    assert owner.listed() == ["[erased] rang. [erased] wants a **refund**. It is late."]
    assert sentence.exists() is False


def test_an_erased_cell_cannot_be_reverted(admin, owner, reviewer):
    cell = owner.write("QUOKKA rang. Quokka wants a **refund**. It is late.")
    path = f"cells/{cell['id']}/erase"
    admin.post(path, reason="Personal data", text="quokka")
    admin.post(path, reason="They asked", everything=True)
    assert reviewer.revert(cell, 1, 409)["code"] == "erased"


def test_an_erasure_says_what_it_had_to_leave(admin, owner):
    cell = owner.write("Quokka rang about Elm Street", scene="Call from QUOKKA", tags={"person": ["quokka", "wombat"]})
    owner.edit(cell, tags={"skill": ["support"]})
    path = f"cells/{cell['id']}/erase"
    assert admin.post(path, reason="Personal data", text="Elm Street")["remains_in"] == []
    assert admin.post(path, reason="Personal data", text="Quokka")["remains_in"] == ["tags", "scene"]
    assert "only in this entry's tags," in admin.post(path, 409, reason="Personal data", text="wombat")["error"]
    shown = Visitor(admin).post(f"/{path}", {"extent": "all", "reason": "Asked"}, follow=True)
    assert "remains in its tags and scene" in shown.text


def test_an_erasure_finds_what_it_left_in_a_folded_tag_and_in_a_proposed_edit(admin, owner, reviewer):
    rule = reviewer.rule("Deliver to Hauptstraße before noon", {"situation": ["Hauptstraße"]})
    owner.propose(rule, content="Deliver to Quokka before noon", paths=["quokka/**"])
    path = f"cells/{rule['id']}/erase"
    left = [admin.post(path, reason="Personal data", text=text)["remains_in"] for text in ("Hauptstraße", "Quokka")]
    assert left == [["tags"], ["paths"]]


def test_nothing_is_decrypted_by_a_restore_or_a_playbook(admin, owner, keys, dump):
    cell = owner.write("A note")
    admin.post("snapshots", label="plain")
    switch("contacts")
    owner.edit(cell, collection="contacts", content="Ring the quokka")
    for session in "ab":
        steps = ["Dial the quokka", "Order lunch"]
        owner.post("feedback", outcome="success", cell_ids=[cell["id"]], steps=steps, session_id=session)
    assert admin.post("snapshots/plain/restore", confirm=True)["counts"] == {"skipped": 1, "removed": 1}
    assert owner.post("feedback", outcome="success", cell_ids=[cell["id"]], steps=steps, session_id="c")["playbook"]
    assert "quokka" not in dump()


def test_a_critical_memory_without_its_key_costs_no_rule(admin, owner, rule, keys):
    switch("contacts")
    admin.write("Ring the quokka", collection="contacts", priority="critical")
    keys.unlink()
    context = owner.post("context", tags={"skill": ["deploy"]}, budget=0)
    assert len(context["rules"]) == 1
    assert "encryption key" in context["warnings"][0]
    assert admin.get("export", 503)["code"] == "encryption_key"


def test_a_rule_whose_key_is_gone_costs_only_the_tasks_that_it_applies_to(reviewer, owner, rule, keys):
    reviewer.rule("Never export the customer list", {}, paths=["crm/**"], collection="decision")
    encryption.switch(actor=Actor.operator(), collection="decision", on=True)
    while encryption.step():
        pass
    keys.unlink()
    assert owner.rules(text="Deploy it, and fix README.md") == [rule["content"]]
    owner.post("context", 503, files=["crm/list.py"])
    copied = {tuple(found["paths"]): found["content"] for found in owner.get("rulebook")["rules"]}
    assert copied[()] == rule["content"]
    assert "lost the key" in copied["crm/**",]
