"""What every registered kind of review must refuse. A new kind is tested here as soon as it is registered."""

import pytest
from django.db import transaction
from django.db.models import F

from beliefs.models import BeliefVersion
from governance import reviews
from governance.extensions import REVIEW_KINDS, ExtensionPoint
from governance.models import AuditEvent, Review
from memory.models import CellVersion
from tests.every_review import open_every_kind


def test_every_kind_refuses_an_agent_an_unknown_action_and_a_stale_decision(demo, owner, reviewer, rule, sql):
    answers = {}
    for kind, review in open_every_kind(owner, reviewer, sql).items():
        shown, path = reviewer.get(f"reviews/{review.id}"), f"reviews/{review.id}/decide"
        decisions = [{"action": action, "token": shown["token"]} for action in shown["actions"]]
        by_an_agent = {owner.send("POST", path, decision).status_code for decision in decisions}
        unknown = reviewer.send("POST", path, {"action": "shred", "token": shown["token"]}).status_code
        # As if its entries had changed after the token was confirmed, and before they were locked.
        earlier = {id: version - 1 for id, version in reviews.close_if_moot_and_show(review).versions.items()}
        with transaction.atomic():
            locks_what_has_changed = REVIEW_KINDS[kind].lock_entries(review, earlier)
        Review.objects.filter(pk=review.pk).update(revision=F("revision") + 1)
        stale = {reviewer.post(path, 409, **decision)["code"] for decision in decisions}
        review.refresh_from_db()
        answers[kind] = (by_an_agent, unknown, locks_what_has_changed, stale, review.status)
    assert answers == dict.fromkeys(REVIEW_KINDS, ({403}, 400, False, {"stale"}, "open"))


def test_no_kind_changes_anything_before_it_has_its_locks(demo, owner, admin, reviewer, rule, sql, monkeypatch):
    def history():
        return CellVersion.objects.count(), BeliefVersion.objects.count(), AuditEvent.objects.filter(refusal="").count()

    for kind, review in open_every_kind(owner, reviewer, sql).items():
        monkeypatch.setattr(REVIEW_KINDS[kind], "lock_entries", lambda review, versions: False)
        shown, before = admin.get(f"reviews/{review.id}"), history()
        for action in shown["actions"]:
            text = {"content": "A text of the reviewer's own"} if action in ("correct", "edit", "merge") else {}
            refusal = admin.post(f"reviews/{review.id}/decide", 409, action=action, token=shown["token"], **text)
            assert "kept changing" in refusal["error"], (kind, action)
            assert history() == before, (kind, action)


@pytest.mark.parametrize("kind", REVIEW_KINDS)
def test_no_kind_has_a_way_of_its_own_to_decide(kind):
    assert type(REVIEW_KINDS[kind]).decide is reviews.ReviewKind.decide


def test_a_correction_that_changes_only_spacing_closes_the_flag(owner, reviewer):
    cell = owner.write("The office opens at nine", visibility="shared")
    flagged = owner.post(f"cells/{cell['id']}/flags", reason="It is wrong.")
    assert reviewer.decide(flagged, "correct", content="The office opens at nine ")["status"] == "approved"


def test_an_extension_cannot_take_the_name_of_another():
    point = ExtensionPoint()
    point.register("first", 1)
    with pytest.raises(ValueError, match="first"):
        point.register("first", 2)
    assert dict(point) == {"first": 1}
