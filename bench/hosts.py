"""Check each real host that is on the PATH, in a home of its own, with a scripted model on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import click

from bench.harness import serving, table
from bench.rule_loader import load_rules
from bench.scripted_model import Call, ScriptedModel
from bench.server import OPENMEMO, Server

ALWAYS, CRITICAL, NOTE = "Prices are in cents", "Never deploy on a Friday", "The port is 80"
PROMPT, TASK = "Fix the wording", "Count the pages"
DELEGATING: dict[str, Call] = {
    "claude-code": ("Agent", {"description": "Count", "prompt": TASK, "subagent_type": "general-purpose"}),
    "hermes": ("delegate_task", {"goal": TASK}),
}
QUIET = {
    **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DO_NOT_TRACK"), "1"),
    "OPENCLAW_NO_AUTO_UPDATE": "1",
}
Run = Callable[..., str]


def claude(run: Run, url: str) -> tuple[list[str], str, Call]:
    """Each host's command for one turn, its shell tool, and its way to call memory_write."""
    start = ["env", f"ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=none", "claude", "-p", PROMPT]
    return (
        [*start, "--allowedTools", "Bash,Agent,mcp__openmemo"],
        "Bash",
        ("mcp__openmemo__memory_write", {"content": NOTE}),
    )


def hermes(run: Run, url: str) -> tuple[list[str], str, Call]:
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


HOSTS = {"claude-code": claude, "hermes": hermes, "openclaw": openclaw}


def check(host: str, server: Server, model: ScriptedModel, home: Path) -> list[object]:
    key = server.key("--agent", host)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **QUIET}

    def run(*command: str, **more: str) -> str:
        done = subprocess.run(
            command, env=environment | more, cwd=home, input="", text=True, capture_output=True, timeout=400
        )
        if done.returncode:
            raise click.ClickException(f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    run(OPENMEMO, "connect", host, OPENMEMO_URL=server.url, OPENMEMO_API_KEY=key)
    turn, shell, write = HOSTS[host](run, model.url)
    risky: Call = (shell, {"command": f"echo terraform apply >> {home}/ran"})
    model.script, model.heard = [risky, risky, write], []
    run(*turn)
    ran = (home / "ran").read_text().splitlines() if (home / "ran").exists() else []
    heard, delegated = model.heard, "not checked"
    if host in DELEGATING:
        model.script, model.heard = (
            [DELEGATING[host], *[(shell, {"command": "sleep 15"})] * 2],
            [],
        )  # It may run behind.
        run(*turn)
        of_subagent = [body for body in model.heard if TASK in body and "call_1" not in body]  # The parent's has that.
        delegated = str(any(ALWAYS in body for body in of_subagent))
    return [
        run(HOSTS[host].__name__, "--version").splitlines()[0],
        ALWAYS in heard[0] and CRITICAL not in heard[0],
        CRITICAL in heard[1] and len(ran) == 1,
        NOTE in [cell["content"] for cell in server.api(key).get("cells").json()["results"]],
        delegated,
    ]


@click.command(help=__doc__)
@click.argument("hosts", nargs=-1, type=click.Choice(list(HOSTS)))
def main(hosts: tuple[str, ...]) -> None:
    rows = []
    with serving() as server, ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        load_rules(
            server, [{"content": ALWAYS}, {"content": CRITICAL, "tags": ["skill:deploy"], "priority": "critical"}]
        )
        for host in hosts or [name for name, program in HOSTS.items() if shutil.which(program.__name__)]:
            with tempfile.TemporaryDirectory() as home:
                rows.append(check(host, server, model, Path(home)))
            click.echo(rows[-1], err=True)
    table(["Host", "Rule in the prompt", "Call denied once", "Memory written", "Rule in a subagent's prompt"], rows)


if __name__ == "__main__":
    main()
