"""Each integration that builds a prompt, driven through its real library or plugin, with a model that only listens.

A driver takes what the user says, and returns what the model was given for that turn.
"""

import asyncio
import json
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.server import OPENMEMO
from openmemo.hosts.plans import Launch
from openmemo.hosts.plugins import copies

Driver = Callable[[str], str]
# What OpenClaw gives a plugin, with one event on each line.
OPENCLAW = """
import { createInterface } from "node:readline";
const hooks = {}, context = { sessionId: "openclaw", workspaceDir: process.cwd() };
(await import(process.argv[1])).default.register({
  on: (name, handler) => { hooks[name] = handler; },
  registerTool: (make, { name }) => { hooks[name] = (input) => make(context).execute("id", input); },
  logger: { warn() {} },
});
for await (const line of createInterface({ input: process.stdin })) {
  const [name, event] = JSON.parse(line);
  console.log(JSON.stringify((await hooks[name](event, context)) ?? {}));
}
"""


def claude_code() -> Driver:
    """The host keeps what earlier turns were given. What a notice has withdrawn no longer counts."""
    earlier: list[str] = []

    def turn(prompt: str) -> str:
        event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "claude-code", "prompt": prompt})
        said = ""
        for part in ("1/3", "2/3", "3/3"):
            reply = subprocess.check_output([OPENMEMO, "hook", "claude-code", "--part", part], input=event, text=True)
            said += json.loads(reply).get("hookSpecificOutput", {}).get("additionalContext", "")
        withdrawn = re.findall(r'no longer binds you: "(.{1,200})', said.replace('"\n', "\n"))
        earlier[:] = [line for line in earlier if not any(text in line for text in withdrawn)]
        whole = "\n".join([*earlier, said])
        earlier.extend(line for line in said.splitlines() if line.startswith("- "))
        return whole

    return turn


def hermes() -> Driver:
    from openmemo.adapters.hermes import OpenMemoProvider

    provider = OpenMemoProvider()
    provider.initialize("hermes", hermes_home=Path.cwd())
    return provider.prefetch


@contextmanager
def openclaw(folder: Path) -> Iterator[Callable[[str, Any], Any]]:
    for change in copies("openclaw", folder, Launch([OPENMEMO], [])):
        change.save()
    command = [shutil.which("node") or "node", "--input-type=module", "-e", OPENCLAW, (folder / "index.js").as_uri()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:

        def send(name: str, event: Any) -> Any:
            assert node.stdout
            print(json.dumps([name, event]), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield send


def listening_model(heard: list[str]) -> Any:
    from langchain_core.language_models import SimpleChatModel

    class Listener(SimpleChatModel):
        _llm_type = "listener"

        def _call(self, messages: Any, *others: Any, **options: Any) -> str:
            heard.append(messages[0].text)
            return "OK"

    return Listener()


def langchain_agent(**options: Any) -> Driver:
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from openmemo.adapters.langchain_agents import OpenMemoMiddleware

    heard: list[str] = []
    middleware = [OpenMemoMiddleware(**options)]
    agent = create_agent(
        listening_model(heard), system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver()
    )

    def turn(prompt: str) -> str:
        agent.invoke({"messages": [("user", prompt)]}, {"configurable": {"thread_id": "one"}})
        return heard.pop()

    return turn


def langchain_chain(**options: Any) -> Driver:
    from langchain_classic.chains import ConversationChain

    from openmemo.adapters.langchain import OpenMemoMemory

    heard: list[str] = []
    with warnings.catch_warnings(action="ignore"):  # Chains are deprecated, and they are what takes a memory.
        chain = ConversationChain(llm=listening_model(heard), memory=OpenMemoMemory(**options))

    def turn(prompt: str) -> str:
        chain.invoke({"input": prompt})
        return heard.pop()

    return turn


def autogen(**options: Any) -> Driver:
    from autogen_agentchat.agents import AssistantAgent
    from autogen_core.models import CreateResult, RequestUsage

    from openmemo.adapters.autogen import OpenMemoMemory

    heard: list[str] = []

    class Listener:
        model_info = {"vision": False, "function_calling": False, "family": "unknown"}

        async def create(self, messages: Any, **options: Any) -> Any:
            heard.append("\n".join(message.content for message in messages if message.type == "SystemMessage"))
            return CreateResult(finish_reason="stop", content="OK", usage=RequestUsage(0, 0), cached=False)

    agent = AssistantAgent("assistant", Listener(), memory=[OpenMemoMemory(**options)])

    def turn(prompt: str) -> str:
        asyncio.run(agent.run(task=prompt))
        return heard.pop()

    return turn
