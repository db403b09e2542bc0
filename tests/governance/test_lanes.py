import threading
from contextlib import ExitStack

import pytest

from bench.server import wait_for
from governance.errors import Busy
from governance.lanes import Lane, Share, place_in


@pytest.fixture
def lane():
    return Lane("tests", places=Share(5, 3), turns=Share(2, 2), patience=30)


def test_a_caller_past_its_share_gets_429_and_anyone_past_the_whole_gets_503(lane):
    with ExitStack() as stack:
        for caller in "aaabb":
            stack.enter_context(place_in(lane, caller))
        for caller, status in (("a", 429), ("c", 503)):
            with pytest.raises(Busy) as refused:
                stack.enter_context(place_in(lane, caller))
            assert refused.value.status == status
    assert not lane.placed


def test_a_free_turn_goes_to_the_caller_with_fewest_under_way(lane):
    order = []

    def request(caller):
        with place_in(lane, caller) as ticket:
            ticket.wait_for_turn()
            order.append(caller)

    with place_in(lane, "a") as first:
        first.wait_for_turn()
        with place_in(lane, "a") as second:
            second.wait_for_turn()
            for waiting, caller in enumerate("ab", 1):
                threading.Thread(target=request, args=[caller]).start()
                wait_for(lambda waiting=waiting: len(lane.waiting) == waiting)
        wait_for(lambda: len(order) == 2)
    assert order == ["b", "a"]


def test_one_caller_leaves_a_turn_for_others_and_gives_up_after_waiting(lane):
    lane.turns, lane.patience = Share(2, 1), 0.01
    with place_in(lane, "a") as first:
        first.wait_for_turn()
        with pytest.raises(Busy), place_in(lane, "a") as second:
            second.wait_for_turn()
        with place_in(lane, "b") as other:
            other.wait_for_turn()
            assert lane.running == {"a": 1, "b": 1}
    assert (lane.placed, lane.running, lane.waiting) == ({}, {}, [])
