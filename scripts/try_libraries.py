"""Run the adapters for libraries that cannot be installed beside the server, and MCP on the SDK that they require.

try_installs.sh runs this in the client's environment, with a server that has a rule about deploying, and a guard.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.anthropic import AnthropicChatCompletionClient
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from langchain_mcp_adapters.client import MultiServerMCPClient

from bench.scripted_model import ScriptedModel
from openmemo.adapters.autogen import OpenMemoMemory
from openmemo.adapters.crewai import OpenMemoHooks

RULE = "Never run rm -rf in production"


def try_crewai(model: ScriptedModel) -> None:
    ran = []

    @tool("shell")
    def shell(command: str) -> str:
        """Run a command."""
        ran.append(command)
        return "It ran."

    llm = LLM(model="openai/gpt-4o", base_url=f"{model.url}/v1", api_key="none")
    agent = Agent(role="Editor", goal="Keep the site tidy", backstory="You are careful.", llm=llm, tools=[shell])
    task = Task(description="Fix the wording", expected_output="A word", agent=agent)
    model.script, model.heard = (
        [("shell", {"command": "terraform apply"}), ("shell", {"command": "terraform apply -a"})],
        [],
    )
    with OpenMemoHooks():
        Crew(agents=[agent], tasks=[task]).kickoff()
    assert ran == ["terraform apply -a"], ran
    # Once in the system message, and once in the denial.
    assert [prompt.count(RULE) for prompt in model.heard] == [0, 2, 2], model.heard
    ran.clear()
    model.script, model.heard = [("shell", {"command": f"sudo dropdb shop{n}"}) for n in "12"], []
    with OpenMemoHooks():
        Crew(agents=[agent], tasks=[task]).kickoff()
    assert not ran, ran
    assert model.heard[-1].count("A rule stopped this call") == 2, model.heard


async def try_autogen(model: ScriptedModel) -> None:
    client = AnthropicChatCompletionClient(model="claude-sonnet-4-20250514", base_url=model.url, api_key="none")
    agent = AssistantAgent("assistant", client, memory=[OpenMemoMemory()])
    for task in ("Deploy the changes", "Go ahead"):
        await agent.run(task=task)
        assert model.requests[-1]["system"].count(RULE) == 1, model.requests[-1]


async def try_mcp() -> None:
    launch = {"command": str(Path(sys.executable).with_name("openmemo")), "args": ["mcp"], "env": dict(os.environ)}
    tools = await MultiServerMCPClient({"openmemo": launch | {"transport": "stdio"}}).get_tools()
    rules = next(found for found in tools if found.name == "memory_rules")
    assert RULE in json.dumps(await rules.ainvoke({"text": "Deploy the changes"}))


if __name__ == "__main__":
    with ScriptedModel() as scripted:
        try_crewai(scripted)
        asyncio.run(try_autogen(scripted))
    asyncio.run(try_mcp())
    print("CrewAI, AutoGen with Anthropic's client, and MCP on its first SDK work.")
