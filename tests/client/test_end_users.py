"""End users through the SDK, the command, MCP and the adapters."""

import httpx
import pytest

from openmemo import BeliefMemory, Invalid, Memory
from openmemo.adapters.langchain import OpenMemoMemory
from openmemo.adapters.langgraph import OpenMemoStore
from openmemo.adapters.mcp import OpenMemoMCPServer
from tests.cast import Caller, contents
from tests.live import command, json_from

ZOE, MAX = "Zoe takes her coffee black.", "Max takes his coffee with milk."


def test_the_sdk_names_a_user_once_or_on_each_call(memory):
    zoe = memory.using(user_id="zoe")
    written = [zoe.add(ZOE), memory.add(MAX, user_id=7)]
    assert contents(zoe.search("coffee")) == contents(memory.list(user_id="zoe")) == [ZOE]
    assert memory.recall_context("coffee", user_id="7")["context"] == [MAX]
    assert (memory.search("coffee"), zoe.delete(written[1]), memory.delete(written[1], user_id="7")) == (
        [],
        False,
        True,
    )
    assert BeliefMemory.beside(zoe).believe("Zoe is vegan", {"source_ref": "chat"}).user_id == "zoe"


def test_a_blank_id_is_refused(memory):
    for call in (memory.add, memory.search, memory.context):
        with pytest.raises(Invalid, match="user_id"):
            call(ZOE, user_id="")


def test_a_spooled_write_keeps_its_user_and_an_erasure_drops_it(live):
    backend = Memory(api_key=Caller.agent(None, manages_end_users=True).secret)
    backend.add("Likes tea.", user_id="max")
    live.stop()
    handle, _ = backend.add(ZOE, user_id="zoe"), backend.add(MAX, user_id="max")
    live.start()
    assert backend.erase_user("max")["cells"] == 1
    assert backend.drain() == {"created": 1}
    assert backend.get(handle, user_id="zoe")["content"] == ZOE
    assert [row["user_id"] for row in backend.end_users()] == ["zoe"]


def test_the_command_writes_exports_and_erases(live, monkeypatch):
    command("add", ZOE, "--user-id", "shop/zoë")
    assert contents(json_from("list", "--user-id", "shop/zoë")) == [ZOE]
    assert "--end-users" in command("end-user", "export", "shop/zoë", status=1).stderr
    monkeypatch.setenv("OPENMEMO_API_KEY", Caller.agent(None, manages_end_users=True).secret)
    assert contents(json_from("end-user", "export", "shop/zoë")["cells"]) == [ZOE]
    assert "Entries: 1." in command("end-user", "erase", "shop/zoë", stdin="y\n").stdout


def test_a_model_cannot_leave_the_user_that_its_connection_serves(memory):
    open_to_all, bound = OpenMemoMCPServer(memory), OpenMemoMCPServer(memory, user_id="zoe")
    open_to_all.handle_tool("memory_write", {"content": MAX, "user_id": "max"})
    bound.handle_tool("memory_write", {"content": ZOE})
    assert contents(bound.handle_tool("memory_search", {"query": "coffee"})["results"]) == [ZOE]
    assert "another end user" in bound.handle_tool("memory_search", {"query": "coffee", "user_id": "max"})["error"]
    assert "takes none" in open_to_all.handle_tool("memory_stats", {"user_id": "max"})["error"]
    assert "blank" in open_to_all.handle_tool("memory_write", {"content": MAX, "user_id": ""})["error"]


def test_mcp_over_http_is_bound_by_its_address(live, owner):
    owner.write(ZOE, user_id="zoe"), owner.write(MAX, user_id="max")
    call = {"name": "memory_search", "arguments": {"query": "coffee"}}
    reply = httpx.post(
        f"{live.url}/mcp?user_id=zoe",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Authorization": f"Bearer {owner.secret}", "Accept": "application/json, text/event-stream"},
        trust_env=False,
    )
    assert (ZOE in reply.text, MAX in reply.text) == (True, False)


def test_adapters_take_a_user_beside_a_connection(memory):
    OpenMemoMemory(memory=memory, user_id="zoe").save_context({"input": ZOE}, {"output": ""})
    assert ZOE not in OpenMemoMemory(memory=memory, user_id="max").load_memory_variables({"input": "coffee"})["history"]
    stores = [OpenMemoStore(memory=memory, user_id=user) for user in (None, "zoe", "max")]
    for number, store in enumerate(stores[:2]):
        store.put(("notes",), "drink", {"cups": number})
    assert [[item.value for item in store.search(("notes",))] for store in stores] == [[{"cups": 0}], [{"cups": 1}], []]


def test_langchains_middleware_reads_the_user_from_the_context(memory):
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_model_call
    from langchain_core.language_models import FakeListChatModel

    from openmemo.adapters.langchain_agents import OpenMemoMiddleware

    memory.add(ZOE, user_id="zoe"), memory.add(MAX, user_id="max")
    heard = []
    listener = wrap_model_call(
        lambda request, handler: heard.append(request.system_message.content) or handler(request)
    )
    agent = create_agent(
        FakeListChatModel(responses=["Done"]), middleware=[OpenMemoMiddleware(memory=memory), listener]
    )
    agent.invoke({"messages": ["How do I take my coffee?"]}, context={"user_id": "max"})
    assert (ZOE in heard[0], MAX in heard[0]) == (False, True)
