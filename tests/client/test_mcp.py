import json
import os
import subprocess
from contextlib import asynccontextmanager

import anyio
import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bench.server import OPENMEMO
from memory.models import Signal
from openmemo.adapters.mcp import OpenMemoMCPServer
from tests.cast import R, contents

HANDOFF = {"progress": "Half", "decisions": '["Keep it"]', "references": ["a.py"], "next_steps": ["Finish"]}


@asynccontextmanager
async def connected(over, live, key, **options):
    if over == "stdio":
        environment = os.environ | {"OPENMEMO_API_KEY": key}
        async with Client(StdioServerParameters(command=OPENMEMO, args=["mcp"], env=environment), **options) as client:
            yield client
    else:
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{live.url}/mcp?project=shop", http_client=http), **options) as client,
        ):
            yield client


async def call(client, name, failing=False, **arguments):
    result = await client.call_tool(f"memory_{name}", arguments)
    assert result.is_error == failing, result
    return json.loads(result.content[0].text)


@pytest.mark.parametrize(("over", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")])
def test_every_tool_through_the_sdks_client(live, rule, owner, teammate, reviewer, over, mode):
    async def session():
        async with connected(over, live, owner.secret, mode=mode) as client:
            assert len((await client.list_tools()).tools) == 25
            cell = await call(client, "write", content="The port is 80", scene="ops", tags='{"skill": ["deploy"]}')
            await call(client, "update", id=cell["id"], content="The port is 81", version="1")
            [hit] = (await call(client, "search", query="port"))["results"]
            assert (hit["content"], hit["tags"]) == ("The port is 81", {"project": ["shop"], "skill": ["deploy"]})
            recalled = await call(client, "recall", query="the port to deploy on")
            assert contents(recalled["rules"]) == [R]
            assert contents(recalled["memories"]) == ["The port is 81"]
            await call(client, "feedback", outcome="success", ids=[cell["id"]])
            assert R in (await call(client, "context", files='["deploy/run.sh"]'))["block"]
            held = (await call(client, "rules", text="deploy"))["rules_hash"]
            assert (await call(client, "guardrail", text="deploy", rules_hash=held))["status"] == "ok"
            proposed = await call(client, "update", id=rule["id"], content="Never delete data", reason="Wider")
            assert proposed["review_url"].startswith(f"{live.url}/reviews/")
            assert (await call(client, "delete", id=rule["id"], reason="Obsolete"))["outcome"] == "held"
            assert contents((await call(client, "rules", task="deploy"))["rules"]) == [R]
            assert (await call(client, "flag", id=rule["id"], reason="Too narrow"))["outcome"] == "flagged"
            assert await call(client, "scenes") == {"scenes": ["ops"]}
            assert (await call(client, "stats"))["rules"] == 1
            assert (await call(client, "get", True, document="guide"))["code"] == "not_found"
            await call(client, "handoff", **HANDOFF, destination="teammate")
            assert "content" in (await call(client, "write", True))["error"]
            assert "integer" in (await call(client, "list", True, limit="many"))["error"]
            async with connected("http", live, teammate.secret) as other:
                assert (await call(other, "list", scene="ops"))["results"] == []
                assert (await call(other, "delete", True, id=cell["id"]))["code"] == "not_found"
                assert (await call(other, "handoff"))["handoffs"][0]["decisions"] == ["Keep it"]
            assert (await call(client, "delete", id=cell["id"]))["outcome"] == "deleted"

    anyio.run(session)
    assert len(reviewer.open_reviews()) == 3
    assert owner.rules() == [R]
    assert Signal.objects.filter(kind="success").count() == 1
    sessions = {receipt["session_id"] for receipt in owner.get("receipts")["results"]} - {None}
    assert len(sessions) == ((over, mode) != ("http", "auto"))


def test_with_debug_logging_and_a_hung_server_stdout_has_only_json_rpc_and_the_tools(live):
    live.hang()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": {"name": "memory_write", "arguments": {"content": "Port 80"}}},
        {"id": 4, "method": "tools/call", "params": {"name": "memory_rules"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([OPENMEMO, "mcp", "--debug"], text=True, **pipes) as server:
        print(
            *(json.dumps({"jsonrpc": "2.0"} | message) for message in messages), sep="\n", file=server.stdin, flush=True
        )
        replies = {(reply := json.loads(server.stdout.readline()))["id"]: reply["result"] for _ in range(4)}
        rest, logged = server.communicate()
    assert rest == ""
    assert "DEBUG" in logged
    assert len(replies[2]["tools"]) == 25
    assert '"outcome": "spooled"' in replies[3]["content"][0]["text"]
    assert replies[4]["isError"] is True
    assert "unknown" in replies[4]["content"][0]["text"]


def test_http_refuses_no_key_a_personal_key_and_another_origin(live, owner, reviewer):
    def status(key, **headers):
        headers |= {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return httpx2.post(f"{live.url}/mcp", json=ping, headers=headers, trust_env=False, timeout=60).status_code

    assert [status(key) for key in (owner.secret, "om_wrong", reviewer.secret)] == [200, 401, 403]
    assert [status(owner.secret, Origin=origin) for origin in (live.url, "https://other.example")] == [200, 403]


def test_schemas_are_plain_and_the_tools_work_without_a_transport(memory):
    server = OpenMemoMCPServer(memory)
    for tool in server.get_tools():
        jsonschema.Draft202012Validator.check_schema(schema := tool["inputSchema"])
        assert "anyOf" not in json.dumps(schema)
        assert all(isinstance(field["type"], str) for field in schema["properties"].values())
        assert all(field["description"] for field in schema["properties"].values())
    server.handle_tool("memory_write", '{"content": "The port is 80"}')
    assert contents(server.handle_tool("memory_recall", {"query": "port"})["memories"]) == ["The port is 80"]


def test_only_tools_that_can_change_or_remove_something_are_destructive(live, owner):
    async def hints():
        async with connected("http", live, owner.secret) as client:
            return {tool.name: tool.annotations.destructive_hint for tool in (await client.list_tools()).tools}

    destructive = {name for name, hint in anyio.run(hints).items() if hint is not False}
    assert destructive == {"memory_update", "memory_delete", "memory_retract"}
