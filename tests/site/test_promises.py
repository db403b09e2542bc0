"""The seven promises, as a state machine. After each step, every agent must see just what a simple model says."""

import os
import uuid
from dataclasses import dataclass, replace

import pytest
from django.db import connection
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from governance import constitution
from governance.actors import Actor
from memory.contradictions import checks
from memory.judge import Judgement
from memory.models import Cell, CellVersion, Contradiction
from memory.storage.integrity import verify
from tests.cast import Caller, Visitor, amend, contents, values

pytestmark = pytest.mark.slow

AGENTS = ("ann", "bob")
# Each pair contradicts, and no two pairs do.
RULES = [
    ("Never run rm -rf in production", "Always run rm -rf in production"),
    ("Always sign your commits", "Never sign your commits"),
]
agents, picks = st.sampled_from(AGENTS), st.integers(0, 50)
texts = st.sampled_from([text for pair in RULES for text in pair])
projects = st.sampled_from(["", "a", "b"])


@dataclass(frozen=True)
class Entry:
    content: str
    owner: str
    mandatory: bool = False
    shared: bool = True
    project: str = ""
    active: bool = True
    overrides: frozenset = frozenset()


def clash(a, b):
    return {a.content, b.content} in map(set, RULES) and (a.project == b.project or "" in (a.project, b.project))


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.callers = {name: Caller.agent(name) for name in AGENTS}
        self.admin = Caller.person("admin", "admin")
        self.desk = Visitor(self.admin)
        amend(conflicts={"supersede_weaker": False, "fold_duplicates": False})
        self.model, self.waiting, self.history, self.snapshots, self.sent = {}, {}, {}, [], []
        self.versions = set()

    def pick(self, number, among):
        return list(among)[number % len(among)]

    def rivals(self, id, entry):
        return [
            key
            for key, other in self.model.items()
            if key != id and other.mandatory and other.active and (clash(other, entry) or key in entry.overrides)
            if id not in other.overrides
        ]

    def settle(self, reply, entry, *, must_wait=False):
        """The model, not the reply, says whether it takes effect."""
        if must_wait or (entry.mandatory and self.rivals(reply["id"], entry)):
            assert reply["outcome"] in ("held", "duplicate"), reply
            if reply.get("review_status") == "open":
                self.waiting[reply["review_id"]] = reply["id"], entry
        elif reply["outcome"] != "duplicate":
            assert reply["outcome"] in ("created", "updated", "unchanged"), reply
            self.model[reply["id"]] = entry
            self.history.setdefault(reply["id"], {})[reply["version"]] = entry

    def active(self):
        return [id for id, entry in self.model.items() if entry.active]

    @rule(name=agents, shared=st.booleans())
    def an_agent_writes(self, name, shared):
        text = f"Ticket {uuid.uuid4().hex[:6]} is filed"
        fields = {"visibility": "shared" if shared else "private", "idempotency_key": text}
        self.settle(reply := self.callers[name].write(text, **fields), Entry(text, name, shared=shared))
        self.sent.append((name, text, fields, reply["id"]))

    @rule(name=agents)
    def an_agent_happens_on_the_words_of_anothers_secret(self, name):
        known = {entry.content for entry in self.model.values() if entry.owner == name}
        for entry in [other for other in self.model.values() if not other.shared and other.content not in known][:1]:
            reply = self.callers[name].write(entry.content)
            assert reply["outcome"] == "created"
            assert reply["id"] not in self.model
            self.settle(reply, Entry(entry.content, name, shared=False))

    @precondition(lambda self: self.sent)
    @rule(number=picks)
    def a_write_is_retried(self, number):
        name, text, fields, id = self.pick(number, self.sent)
        assert self.callers[name].write(text, **fields)["id"] == id

    @rule(name=st.sampled_from([*AGENTS, "admin", "admin"]), text=texts, project=projects)
    def a_rule_is_written(self, name, text, project):
        caller, tags = self.callers.get(name, self.admin), {"project": [project]} if project else {}
        reply = caller.rule(text, tags, scene=uuid.uuid4().hex[:6])
        self.settle(reply, Entry(text, name, True, project=project), must_wait=name != "admin")

    @precondition(active)
    @rule(name=agents, number=picks, deleting=st.booleans())
    def an_agent_changes_an_entry(self, name, number, deleting):
        entry = self.model[id := self.pick(number, self.active())]
        caller, cell, text = self.callers[name], self.admin.read({"id": id}), f"Ticket {uuid.uuid4().hex[:6]} is closed"
        status = (
            404 if entry.owner != name and not entry.shared else 403 if entry.mandatory or entry.owner != name else 200
        )
        reply = caller.delete(cell, status) if deleting else caller.edit(cell, status, content=text)
        if status == 200 and deleting:
            self.model[id] = replace(entry, active=False)
        elif status == 200:
            self.settle(reply, replace(entry, content=text))

    @precondition(active)
    @rule(number=picks, text=texts)
    def a_reviewer_edits_a_rule_or_deletes_a_memory(self, number, text):
        entry = self.model[id := self.pick(number, self.active())]
        if not entry.mandatory:
            self.admin.delete({"id": id})
            self.model[id] = replace(entry, active=False)
        elif text != entry.content and id not in dict(self.waiting.values()):
            self.settle(self.admin.edit(self.admin.read({"id": id}), content=text), replace(entry, content=text))

    @precondition(lambda self: self.history)
    @rule(number=picks, other=picks)
    def a_reviewer_reverts(self, number, other):
        if (id := self.pick(number, self.history)) not in dict(self.waiting.values()):
            version = self.pick(other, self.history[id])
            self.settle(self.admin.revert({"id": id}, version), self.history[id][version])

    @precondition(lambda self: self.waiting)
    @rule(number=picks, accepting=st.booleans(), name=agents)
    def a_review_is_decided(self, number, accepting, name):
        id, entry = self.waiting.pop(review := self.pick(number, self.waiting))
        shown, rivals = self.admin.review(held := {"review_id": review}), self.rivals(id, entry)
        self.callers[name].decide(held, "approve", 403, token="any")
        if shown["status"] != "open":
            return
        covers = all(entry.project in ("", self.model[rival].project) for rival in rivals)
        general = frozenset(rival for rival in rivals if entry.project and not self.model[rival].project)
        narrower = all(rival in general or self.model[rival].overrides for rival in rivals)
        wanted = "approve" if not rivals else "replace" if covers else "override" if narrower else "reject"
        assert wanted in shown["actions"]
        self.admin.decide(held, action := wanted if accepting else "reject", note="Why")
        if action != "reject":
            carried = [key for key in self.active() if self.model[key].overrides & {*rivals} - general and key != id]
            carried = [key for key in carried if not entry.project]
            self.model |= {key: replace(self.model[key], active=False) for key in {*rivals} - general - {*carried}}
            self.model |= {key: replace(self.model[key], overrides=self.model[key].overrides | {id}) for key in carried}
            self.model[id] = replace(entry, overrides=general)

    @rule(number=picks, project=st.sampled_from("ab"), name=agents)
    def an_exception_is_asked_for_and_granted(self, number, project, name):
        general = [entry for entry in self.model.values() if entry.active and entry.mandatory and not entry.project]
        if general:
            text = self.pick(number, general).content
            self.a_rule_is_written(name, next(a for pair in RULES if text in pair for a in pair if a != text), project)
            self.a_review_is_decided(len(self.waiting) - 1, True, name)

    @precondition(lambda self: self.waiting)
    @rule(number=picks, text=texts)
    def a_ticked_review_is_rewritten_before_the_bulk_rejection(self, number, text):
        id, entry = self.waiting[review := self.pick(number, self.waiting)]
        tickets = [ticket for ticket in values(self.desk.text("/reviews"), "chosen") if ticket.startswith(review)]
        cell = self.admin.read({"id": id})
        if tickets and cell["status"] == "held" and text != entry.content:
            self.admin.edit(cell, content=text)
            self.waiting[review] = id, replace(entry, content=text)
            self.desk.refused("/reviews/reject", chosen=tickets)
            assert self.admin.review({"review_id": review})["status"] == "open"

    @precondition(lambda self: self.snapshots)
    @rule(number=picks, name=agents)
    def a_write_lands_between_a_restores_preview_and_its_button(self, number, name):
        path = f"snapshots/{self.pick(number, self.snapshots)[0]}/restore"
        token = self.admin.post(path)["token"]
        self.an_agent_writes(name, shared=False)
        self.admin.post(path, 409, confirm=True, token=token)

    @rule(older=st.booleans(), newer=st.booleans(), number=picks)
    def a_contradiction_is_decided_and_nobody_is_left_with_neither(self, older, newer, number):
        service, cells = uuid.uuid4().hex[:6], {}
        for port, shared in [(80, older), (90, newer)]:
            text = f"Service {service} listens on port {port}"
            reply = self.callers["ann"].write(text, visibility="shared" if shared else "private")
            self.settle(reply, Entry(text, "ann", shared=shared))
            cells[reply["id"]] = Cell.objects.get(pk=reply["id"])
        checks.record(Actor.maintenance(), *cells.values(), Judgement("conflict", 1, []), constitution.current())
        held = {"review_id": Contradiction.objects.get(newer=reply["id"]).review_id}
        action = self.pick(number, [name for name in self.admin.review(held)["actions"] if name != "merge"])
        self.admin.decide(held, action)
        if gone := dict(zip(("keep_newer", "keep_older"), cells, strict=True)).get(action):
            self.model[gone] = replace(self.model[gone], active=False)
        assert any(service in text for text in self.callers["bob"].listed()) == (older or newer)

    @precondition(active)
    @rule(number=picks)
    def a_name_is_erased_in_another_unicode_form(self, number):
        entry = self.model[id := self.pick(number, self.active())]
        if not entry.mandatory:
            self.admin.edit(self.admin.read({"id": id}), metadata={"for": "Jose\u0301"})
            self.admin.post(f"cells/{id}/erase", text="JOSÉ", reason="They asked")
            assert "Jose" not in str(self.admin.versions({"id": id}))

    @rule()
    def a_snapshot_is_taken(self):
        self.snapshots.append((self.admin.post("snapshots", label="now")["id"], dict(self.model)))

    @precondition(lambda self: self.snapshots)
    @rule(number=picks)
    def a_snapshot_is_restored(self, number):
        id, then = self.pick(number, self.snapshots)
        self.admin.post(f"snapshots/{id}/restore", confirm=True)
        self.model = {key: replace(entry, active=False) for key, entry in self.model.items()} | then

    @rule()
    def maintenance_runs(self):
        assert not any(run["error"] for run in self.admin.post("maintain")["runs"])

    @invariant()
    def each_agent_sees_what_the_model_says(self):
        live = [entry for entry in self.model.values() if entry.active]
        for name, caller in self.callers.items():
            assert sorted(caller.listed()) == sorted(
                entry.content for entry in live if entry.shared or entry.owner == name
            )
            for project in "ab":
                rules = caller.post("context", tags={"project": [project]}, budget=0)["rules"]
                there = {id: self.model[id] for id in self.active() if self.model[id].project in ("", project)}
                set_aside = {id for entry in there.values() for id in entry.overrides}
                assert {rule["id"] for rule in rules} == {id for id in there.keys() - set_aside if there[id].mandatory}
                # Nobody keeps both here, so no agent may get two that conflict.
                assert not any({*pair} <= {*contents(rules)} for pair in RULES)

    @invariant()
    def history_only_grows(self):
        now = set(CellVersion.objects.values_list("pk", "hash"))
        assert self.versions <= now
        assert list(verify(Cell.objects.all())) == []
        self.versions = now


def test_agents_see_what_the_model_says_whatever_happens(store, cluster):
    def fresh():
        connection.close()
        cluster.execute(f"DROP DATABASE {store} WITH (FORCE)")
        cluster.execute(f"CREATE DATABASE {store} TEMPLATE openmemo STRATEGY FILE_COPY")
        return Machine()

    runs = int(os.environ.get("PROMISE_RUNS", "4"))
    run_state_machine_as_test(
        fresh, settings=settings(max_examples=runs, stateful_step_count=30, suppress_health_check=list(HealthCheck))
    )
