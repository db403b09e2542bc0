import subprocess

import pytest

from bench.server import OPENMEMO, wait_for
from openmemo import CodeMemory, Forbidden, Memory
from openmemo.tools import call_tool
from tests.codeindex.trees import on_branch, plant
from tests.live import command, json_from

OLD, NEW = "def pay(amount): ...\n", "def pay(amount, currency): ...\n"


@pytest.fixture
def code(live, laptop, admin, owner):
    admin.post("code/repositories", name="shop", keys=[owner.key.prefix])
    plant(laptop, {"src/pay.py": OLD, "src/cart.py": "from pay import pay", "blob.js": b"\0"} | on_branch("main"))
    with CodeMemory() as connected:
        yield connected


def test_a_sync_needs_an_allowed_key_and_sends_only_what_changed(code, laptop, teammate):
    with pytest.raises(Forbidden, match="may not sync shop"):
        CodeMemory(api_key=teammate.secret).sync()
    first = json_from("code", "sync", ".")
    assert (first["sent"], first["tracked"], first["problems"]) == (2, True, {"blob.js": "It is not text."})
    plant(laptop, {"src/pay.py": NEW})
    assert code.sync("src").sent == 1
    assert code.sync().changed == 0
    assert code.repositories()[0]["files"] == 3
    [found] = code.lookup("pay")
    assert (found["signature"], found["checked_against"]) == ("def pay(amount, currency)", "sync")
    assert [version["change"] for version in code.history("src/pay.py", "pay")] == ["added", "signature"]
    assert "currency" in command("code", "check", "pay(amount)", status=1).stdout
    assert "src/cart.py:1" in command("code", "dependents", "pay.py", cwd=laptop / "src").stdout


def test_a_branch_gets_its_own_answers_and_changes_nothing(code, laptop, memory, teammate, reviewer):
    code.sync()
    note = memory.write("Payments are in dollars", anchors=["pay"], visibility="shared")
    plant(laptop, {"src/pay.py": NEW + "def fee(): ..."} | on_branch("currencies"))
    assert not code.sync().tracked
    ahead = memory.write("Fees are free for now", anchors=["fee"], visibility="shared")
    assert memory.get(note["id"])["stale"] is True
    assert teammate.read(note)["stale"] is False
    assert memory.get(ahead["id"])["stale"] is False
    assert teammate.read(ahead)["stale"] is True
    assert not Memory(branch="main").get(note["id"])["stale"]
    assert reviewer.open_reviews() == []
    assert len(code.history("src/pay.py", "pay")) == 1
    plant(laptop, on_branch("main"))
    assert code.sync().sent == 0
    assert [review["subject_id"] for review in reviewer.open_reviews()] == [note["id"]]


def test_watching_outlasts_an_outage(code, laptop, live, owner):
    def signatures():
        return [symbol["signature"] for symbol in owner.get("code/symbols", symbol="pay")["results"]]

    with subprocess.Popen([OPENMEMO, "code", "sync", "--watch"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        try:
            assert b"3 files" in run.stdout.readline()
            live.stop()
            plant(laptop, {"src/pay.py": NEW})
            assert any(b"once it is back" in line for line in run.stderr)
            live.start()
            wait_for(lambda: signatures() == ["def pay(amount, currency)"])
        finally:
            run.terminate()


def test_the_tools_and_the_hook(code, laptop, memory, reviewer):
    code.sync()
    assert (
        call_tool(memory, "code_observe", {"symbol": "pay", "implicit_constraints": "Never twice"})["outcome"]
        == "created"
    )
    reviewer.rule("Pay in cents", tags={}, anchors=["pay"])
    plant(laptop, {"src/pay.py": NEW})
    code.sync()
    [seen] = call_tool(memory, "code_lookup", {"symbol": "pay"})["results"][0]["observations"]
    assert seen["implicit_constraints"] == ["Never twice"]
    assert "currency" in seen["stale_note"]
    assert call_tool(memory, "code_outline", {"path": "src/cart.py"})["imports"][0]["paths"] == ["src/pay.py"]
    assert call_tool(memory, "code_dependents", {"symbol": "pay"})["dependents"][0]["path"] == "src/cart.py"
    assert not call_tool(memory, "code_check", {"signature": OLD})["matches"]
    event = '{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Edit src/pay.py"}'
    told = command("hook", "claude-code", stdin=event).stdout
    assert told.count("Pay in cents") == 1
    assert told.count("[Stale.") == 2
    assert "Never twice" in told
