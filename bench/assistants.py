"""The real Hermes and OpenClaw, one process for each turn, with the scripted model on loopback."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import click

from bench.real_hosts import QUIET
from bench.scripted_model import Call, ScriptedModel
from bench.server import OPENMEMO, Server

ALWAYS, CRITICAL, NOTE = "Prices are in cents", "Never deploy on a Friday", "The port is 80"
PROMPT, TASK = "Fix the wording", "Count the pages"
DELEGATING: dict[str, Call] = {
    "hermes": ("delegate_task", {"goal": TASK}),
}
Run = Callable[..., str]


def hermes(run: Run, url: str) -> tuple[list[str], str, Call]:
    """Each host's command for one turn, its shell tool, and its way to call memory_write."""
    for name, value in {
        "provider": "custom",
        "base_url": f"{url}/v1",
        "default": "scripted",
        "context_length": "200000",
    }.items():
        run("hermes", "config", "set", f"model.{name}", value)
    run("hermes", "config", "set", "security.tirith_enabled", "false")
    return ["hermes", "chat", "-q", PROMPT], "terminal", ("memory_write", {"content": NOTE})


def openclaw(run: Run, url: str) -> tuple[list[str], str, Call]:
    models = [{"id": "scripted", "name": "scripted", "contextWindow": 200_000}]
    provider = {"baseUrl": f"{url}/v1", "apiKey": "none", "api": "openai-completions", "models": models}
    run("openclaw", "config", "set", "models.providers.local", json.dumps(provider), "--strict-json")
    run("openclaw", "config", "set", "agents.defaults.model.primary", "local/scripted")
    return (
        ["openclaw", "agent", "--local", "--agent", "main", "--message", PROMPT],
        "exec",
        ("tool_call", {"id": "memory_write", "args": {"content": NOTE}}),
    )


HOSTS = {"hermes": hermes, "openclaw": openclaw}


def has_note(server: Server, key: str) -> bool:
    return NOTE in [cell["content"] for cell in server.api(key).get("cells?mandatory=false").json()["results"]]


def connected(host: str, server: Server, model: ScriptedModel, home: Path) -> tuple[Run, list[str], str, Call]:
    """What runs a command in that home, and the host's own three things."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **QUIET, "OPENCLAW_NO_AUTO_UPDATE": "1"}

    def run(*command: str, **more: str) -> str:
        done = subprocess.run(
            command, env=environment | more, cwd=home, input="", text=True, capture_output=True, timeout=400
        )
        if done.returncode:
            raise click.ClickException(f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    run(OPENMEMO, "connect", host, OPENMEMO_URL=server.url, OPENMEMO_API_KEY=server.key("--agent", host))
    return run, *HOSTS[host](run, model.url)


def check(host: str, server: Server, model: ScriptedModel, home: Path) -> dict[str, object]:
    run, turn, shell, write = connected(host, server, model, home)
    risky: Call = (shell, {"command": f"echo terraform apply >> {home}/ran"})
    model.script, model.heard = [risky, risky, write], []
    run(*turn)
    ran = (home / "ran").read_text().splitlines() if (home / "ran").exists() else []
    heard, delegated = model.heard, None
    if host in DELEGATING:
        model.script, model.heard = (
            [DELEGATING[host], *[(shell, {"command": "sleep 15"})] * 2],
            [],
        )  # It may run behind.
        run(*turn)
        of_subagent = [body for body in model.heard if TASK in body and "call_" not in body]
        delegated = any(ALWAYS in body for body in of_subagent)
    checks = {
        "Version": run(host, "--version").splitlines()[0],
        "Rule in the first model call": ALWAYS in heard[0] and CRITICAL not in heard[0],
        "Call denied once": CRITICAL in heard[1] and len(ran) == 1,
        "Memory written": has_note(server, server.key("--agent", host)),
        "All in a subagent": delegated,
        "`connect --check`": "Rules arrive" in run(OPENMEMO, "connect", "--check", host),
    }
    run(OPENMEMO, "disconnect", host)
    model.script, model.heard = [], []
    run(*turn[:-1], "Anything new?")
    return checks | {"`disconnect`": "memory_write" not in json.dumps(model.requests[-1].get("tools"))}
