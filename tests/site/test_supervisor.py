import pytest

from bench.server import wait_for
from openmemo_site.errors import LaunchError
from openmemo_site.launcher import supervisor


def fail_often(tmp_path, has_served):
    child = supervisor.Child("worker", ["no_such_module"], tmp_path / "log")
    with supervisor.running([child]):
        wait_for(lambda: child.revive(has_served=has_served) or child.quick_deaths > supervisor.QUICK_DEATHS_ALLOWED)
    return child.log.read_text().count("No module named")


def test_a_child_that_never_worked_stops_the_server(tmp_path):
    with pytest.raises(LaunchError, match="keeps failing"):
        fail_often(tmp_path, has_served=False)


def test_a_server_that_has_worked_outlasts_a_failing_child(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "LONGEST_PAUSE_SECONDS", 0.1)
    assert fail_often(tmp_path, has_served=True) > supervisor.QUICK_DEATHS_ALLOWED
