"""The packed index only nominates, so whatever has changed since packing must show at once."""

from importlib import import_module

import numpy as np
import pytest
from django.db.models import Q

from memory import encryption, jobs
from memory.domain.packed_passages import PackedPassages
from memory.domain.search_terms import term_id
from memory.models import Cell, IndexEntry, Segment
from memory.recall import candidates
from memory.recall.nomination import Nominator
from memory.recall.scope import Scope
from memory.storage import segments

SECRET = "The vault opens with the word quokka"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(candidates, "ALWAYS_EXACT", 0)
    monkeypatch.setattr(segments, "FEWEST_PACKED", 1)


def filler(count, topic="Invoice"):
    return [f"{topic} {number} is overdue" for number in range(count)]


def is_packed(term):
    stored = Segment.objects.exclude(data=None).values_list("data", flat=True)
    return any(term_id(term) in PackedPassages.from_bytes(bytes(data)).terms for data in stored)


def test_a_reader_searches_only_its_own_partitions(owner, teammate, work):
    (
        owner.write_all(filler(3)),
        teammate.write_all(filler(40)),
        teammate.write_all(filler(2, "Bill"), visibility="shared"),
    )
    owner.write_all(filler(5), user_id="ana")
    work(jobs.PACK)
    assert not IndexEntry.objects.filter(packed=False)
    assert len(Nominator(Scope(owner.actor, Q()))) == 3 + 2


def test_a_change_of_who_may_read_shows_before_and_after_packing(owner, teammate, work):
    cell = owner.write(SECRET)
    owner.write_all(filler(5), visibility="shared")
    for visibility, found in (("shared", [SECRET]), ("private", [])):
        work(jobs.PACK)
        cell = owner.edit(cell, visibility=visibility)
        assert teammate.recalled("quokka") == found
        work(jobs.PACK)
        assert teammate.recalled("quokka") == found
        assert owner.recalled("quokka") == [SECRET]
    assert sum(Segment.objects.values_list("size", flat=True)) == 6


def test_a_cell_that_moves_to_another_project_is_found_there(owner, work):
    cell = owner.write(SECRET, tags={"project": ["bank"]})
    work(jobs.PACK)
    assert owner.recalled("quokka", project="shop") == []
    owner.edit(cell, tags={"project": ["shop"]})
    assert owner.recalled("quokka", project="shop") == [SECRET]
    work(jobs.PACK)
    assert owner.recalled("quokka", project="shop") == [SECRET]


def test_a_restricted_cell_changes_no_score_of_those_who_cannot_read_it(owner, teammate, work):
    teammate.write_all([*filler(20), "A quokka lives in the lobby"], visibility="shared")
    work(jobs.PACK)
    before = teammate.post("recall", query="quokka lobby")["results"]
    owner.write(SECRET, visibility="restricted", tags={"audience": ["owner"]})
    work(jobs.PACK)
    after = teammate.post("recall", query="quokka lobby")["results"]
    assert [hit["score"] for hit in after] == pytest.approx([hit["score"] for hit in before], abs=1e-3)


@pytest.mark.parametrize("way", ["erasure", "erasure of an end user", "encryption"])
def test_no_segment_keeps_terms_that_had_to_go(way, owner, admin, work):
    cell = owner.write(SECRET, user_id="ana")
    owner.write("Ana has a parrot", user_id="ana"), owner.write_all(filler(3))
    work(jobs.PACK)
    assert is_packed("quokka")
    if way == "erasure":
        admin.post(f"cells/{cell['id']}/erase", everything=True, reason="It is a secret.")
    elif way == "encryption":
        encryption.switch(actor=admin.actor, collection="fact", on=True), work(jobs.REKEY)
    else:
        admin.call("DELETE", "end-users/ana", None, None, 200)
    for _ in ("before packing", "after it"):
        assert not is_packed("quokka")
        assert len(owner.recalled("overdue invoice")) == 3
        assert ("Ana has a parrot" in owner.recalled("parrot", user_id="ana")) == (way != "erasure of an end user")
        work(jobs.PACK)
    assert not Segment.objects.filter(data=None)


def test_packing_starts_afresh_if_a_passage_is_erased_meanwhile(owner, admin, work, monkeypatch):
    cell, read = owner.write(SECRET), segments._packed

    def read_and_then_erase(*given):
        packed = read(*given)
        monkeypatch.setattr(segments, "_packed", read)
        admin.post(f"cells/{cell['id']}/erase", everything=True, reason="It is a secret.")
        return packed

    monkeypatch.setattr(segments, "_packed", read_and_then_erase)
    assert segments.pack() == 0
    work(jobs.PACK)
    assert not is_packed("quokka")


def test_segments_are_merged_so_that_a_bucket_has_few(owner, work, without):
    without("embedder")
    for number in range(40):
        owner.write(f"Invoice {number} is overdue"), work(jobs.PACK)
    sizes = list(Segment.objects.values_list("size", flat=True))
    assert sum(sizes) == 40
    assert len(sizes) <= 3


def test_a_passage_that_is_embedded_after_packing_is_then_found_by_meaning(owner, work, settings, without):
    models = settings.MODELS
    without("embedder")
    owner.write("The customer is allergic to peanuts"), work(jobs.PACK)
    settings.MODELS = models
    work(jobs.EMBED), work(jobs.PACK)
    [data] = Segment.objects.values_list("data", flat=True)
    assert not np.isnan(PackedPassages.from_bytes(bytes(data)).along).any()
    assert owner.recalled("food intolerances") == ["The customer is allergic to peanuts"]


def test_a_narrow_scope_in_a_large_partition_is_found_whole(owner, work, without):
    without("embedder")
    owner.write_all([{"content": "An overdue invoice, overdue again", "scene": str(n)} for n in range(300)])
    owner.write_all([f"Last spring the invoice of customer {n} came late" for n in range(3)], scene="late")
    work(jobs.PACK)
    assert len(owner.recalled("overdue invoice", scene="late")) == 3


def test_loose_passages_in_a_narrow_scope_do_not_hide_its_packed_ones(owner, work, without):
    without("embedder")
    owner.write_all([{"content": "An overdue invoice, overdue again", "scene": str(n)} for n in range(300)])
    owner.write(wanted := "Last spring an overdue invoice came from the printers", scene="late")
    work(jobs.PACK)
    owner.write_all([f"Reminder {n} has been sent" for n in range(50)], scene="late")
    assert owner.recalled("overdue invoice", scene="late")[0] == wanted


def test_the_migration_gives_each_passage_the_partition_that_a_write_does(owner, sql):
    for visibility in ("private", "shared"):
        owner.write(f"A {visibility} note", visibility=visibility)
        owner.write(f"A {visibility} note on Ana", visibility=visibility, user_id="ana")
    IndexEntry.objects.all().delete()
    sql.execute(import_module("memory.migrations.0019_segments").ENTER_PASSAGES)
    entered = dict(IndexEntry.objects.values_list("passage__cell", "partition"))
    assert entered == {cell.id: cell.partition for cell in Cell.objects.all()}
