"""Short runs of bench.faults and bench.nodes."""

import os
import shutil

import pytest

from bench import faults, nodes
from bench.cluster import cluster
from bench.crowd import Client
from bench.server import Server

pytestmark = pytest.mark.slow


def test_killing_each_part_loses_and_doubles_nothing(new_home, models):
    with Server(new_home(), OPENMEMO_RATE_LIMIT="off").start() as server:
        counts, _ = faults.torment(server, list(faults.VICTIMS), clients=4, seed=1)
    assert min(counts.pop(name) for name in ("acknowledged", "retries", "races", "exceptions", "end users")) > 0
    assert counts == dict.fromkeys(counts, 0)
    assert {"lost", "doubled", "slipped through", "used twice", "left after erasure", "orphans"} <= counts.keys()


@pytest.mark.skipif(not (os.environ.get("CI") or shutil.which("nginx")), reason="It needs nginx.")
def test_two_nodes_agree_at_once_and_one_carries_on_alone(tmp_path, models):
    with cluster(tmp_path) as site:
        assert nodes.stale_answers(site, nodes.lead_key(site), rounds=2) == 0
        key = site.nodes[0].key("--any-agent")
        counts = nodes.kill_a_node(site, [Client(site.url, key, number, site.trust) for number in range(4)], 2)
    assert counts["lost"] == 0
    assert counts["doubled"] == 0
    assert counts["after the kill"] > 4
