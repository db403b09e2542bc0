"""No fault in another feature costs an agent its rules."""

import pytest

from tests.cast import R, contents

AFTER_THE_RULES = [
    "memory.context.extras.load",
    "memory.context.prompt_block.with_conflicts",
    "memory.context.prompt_block.search_in_time",
    "memory.context.prompt_block._anchored_in",
    "memory.context.summaries.covering_summaries",
    "memory.api.retrieval.present_memory",
    "memory.context.receipts.record",
]


@pytest.mark.parametrize("part", AFTER_THE_RULES)
def test_a_part_that_raises_is_logged_and_left_out(rule, owner, monkeypatch, caplog, part):
    def fail(*arguments, **options):
        raise RuntimeError("It broke.")

    owner.write_all([f"Deploy number {number} of the shop took an hour" for number in range(20)])
    monkeypatch.setattr(part, fail)
    reply = owner.post("context", text="Deploy the shop", budget=200)
    assert contents(reply["rules"]) == [R]
    assert R in reply["block"]
    assert reply["degraded"] is True
    assert "It broke." in caplog.text
