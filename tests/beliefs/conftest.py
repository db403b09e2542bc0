from datetime import UTC, datetime, timedelta

import pytest

from tests.cast import Caller


class Believer(Caller):
    def believe(self, claim, source="s", polarity="supports", expect=None, evidence=None, **fields):
        item = {"source_ref": source, "content": "Seen", "polarity": polarity, "weight": 0.8, "reliability": 0.9}
        return self.post("beliefs/believe", expect, claim=claim, evidence=[item | (evidence or {})], **fields)

    def revise(self, belief, source, polarity="attacks", expect=None, **fields):
        item = {"source_ref": source, "polarity": polarity, "weight": 0.9, "reliability": 0.95} | fields
        return self.post("beliefs/revise", expect, belief_id=belief["id"], evidence=item)

    def retract(self, written, expect=None, **fields):
        return self.post("beliefs/retract", expect, evidence_id=written["evidence_ids"][0], **fields)

    def explain(self, claim, expect=None, **query):
        return self.get("beliefs/explain", expect, claim=claim, **query)

    def belief(self, belief, expect=None, **query):
        return self.get(f"beliefs/beliefs/{belief['id']}", expect, **query)

    def found(self, query, **options):
        return states(self.get("beliefs/search", query=query, **options)["results"])

    def held(self, **query):
        return states(self.get("beliefs/beliefs", **query)["beliefs"])

    @staticmethod
    def in_days(days):
        return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def states(beliefs):
    return {belief["claim"]: belief["truth_state"] for belief in beliefs}


@pytest.fixture
def owner(store):
    return Believer.agent("owner")


@pytest.fixture
def teammate(store):
    return Believer.agent("teammate")


@pytest.fixture
def reviewer(store):
    return Believer.person("reviewer", "reviewer")
