import uuid

import pytest

GUARD = {"command": "terraform destroy", "action": "deny"}


@pytest.fixture
def guarded(reviewer):
    return reviewer.rule("Never run terraform destroy", {"project": ["shop"]}, guards=[GUARD])


@pytest.fixture
def report(owner, guarded):
    """Call it to report a call as a hook does."""

    def send(detail="terraform destroy", expect=None, by=owner, rules=(guarded,), **fields):
        met = [{"rule_id": r["id"], "version": r["version"], "guard": r["guards"][0], "action": "deny"} for r in rules]
        call = {
            "id": str(uuid.uuid4()),
            "outcome": "denied",
            "digest": detail[:64],
            "session_id": "s",
            "project": "shop",
        }
        return by.post("violations", expect, **call | {"detail": detail, "matches": met} | fields)

    return send


@pytest.fixture
def ask(owner, report):
    def send(call=None, expect=None, by=owner):
        return by.post(f"violations/{(call or report())['id']}/exception", expect, reason="It is half made")

    return send


@pytest.fixture
def use(owner, guarded):
    def send(by=owner, rules=(guarded,)):
        call = {"id": str(uuid.uuid4()), "digest": "terraform destroy", "session_id": "s"}
        return call | by.post("exceptions/use", **call, rules=[rule["id"] for rule in rules])

    return send
