"""Exceptions in the outage copy, the guards and a session."""

import json

import pytest

from openmemo import Memory
from tests.cast import contents
from tests.live import command

UV, PIP = "Never install packages with pip", "Always install packages with pip"
NO_PIP, NO_UV = ({"command": program, "action": "deny"} for program in ("pip install", "uv"))
LOCKED = {"path": "*.lock", "action": "deny"}


@pytest.fixture
def general(reviewer):
    return reviewer.rule(UV, {}, guards=[NO_PIP, LOCKED])


def test_the_outage_copy_gives_the_same_block(memory, live, reviewer, general):
    reviewer.grant(PIP, {"project": ["shop"]}, paths=["old/**"])
    cases = [("shop", ["old/a.py"]), ("shop", ["old/a.py", "b.py"]), ("shop", []), ("blog", ["old/a.py"])]
    tasks = [{"tags": {"project": [project]}, "files": files} for project, files in cases]
    online = [memory.context(**task) for task in tasks]
    live.stop()
    offline = [memory.context(**task) for task in tasks]
    assert [contents(found["rules"]) for found in offline] == [[PIP], [UV, PIP], [UV], [UV]]
    assert [found["rules_hash"] for found in offline] == [found["rules_hash"] for found in online]


def test_the_general_rules_guards_are_lifted_in_that_project_alone(memory, reviewer, general):
    reviewer.grant(PIP, {"project": ["shop"]})
    assert memory.check_command("pip install x").outcome == "clear"
    assert Memory(project="blog").check_command("pip install x").outcome == "denied"


def test_by_path_each_rules_guards_hold_on_its_own_side(memory, reviewer, general):
    reviewer.grant(PIP, {}, paths=["old/**"], guards=[NO_UV])
    passing = ["cd old && pip install x", "uv sync", "touch old/a.lock"]
    stopped = ["pip install x", "cd old/app && uv sync", "cd old && cd .. && pip install x", "touch old/a.lock b.lock"]
    assert [memory.check_command(line).may_run for line in passing + stopped] == [True] * 3 + [False] * 4


def test_a_session_hears_that_the_general_rule_has_gone_and_that_it_is_back(live, laptop, reviewer, general):
    def prompt():
        event = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on", "session_id": "s", "cwd": str(laptop)}
        return command("hook", "claude-code", stdin=json.dumps(event)).stdout

    assert UV in prompt()
    exception = reviewer.grant(PIP, {"project": ["shop"]})
    assert f'no longer binds you: \\"{UV}' in (told := prompt())
    assert f"- {PIP}" in told
    assert PIP not in prompt()
    reviewer.delete(exception)
    assert f"- {UV}" in prompt()
