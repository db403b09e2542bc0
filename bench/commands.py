"""How long client commands take beside a bare Python start, with the server up, hung and down."""

import compileall
import json
import subprocess
import sys
from typing import Any

import openmemo
from bench.harness import Timer, paused, serving, table
from bench.rule_loader import load_rules
from bench.server import OPENMEMO, Server
from bench.texts import texts

ALWAYS = 100  # Of 500 rules. The session holds them, so a tool call brings no new one.
PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "Deploy the shop"}
TOOL = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cd src && pytest -x | tail"}}
# Each with its standard input.
COMMANDS: dict[str, tuple[list[str], object]] = {
    "stats": (["stats"], ""),
    "add": (["add", "--dedupe", "The port is 80"], ""),
    "hook, a prompt": (["hook", "claude-code"], PROMPT),
    "hook, a tool call": (["hook", "claude-code"], TOOL),
}


def timed(server: Server, command: list[str], event: object, times: int) -> tuple[float, float]:
    """In turn with a bare start, so that a busy spell on the machine hits both."""
    own, bare = Timer(), Timer()
    options: dict[str, Any] = {"input": json.dumps(event), "text": True, "capture_output": True, "check": True}
    for timer, argv in [(own, command), (bare, [sys.executable, "-c", "pass"])] * times:
        timer(subprocess.run, argv, env=server.environment, **options)
    return own.median, bare.median


def main() -> None:
    with serving() as server:
        load_rules(
            server,
            [{"content": text, "tags": [f"skill:s{n % 50}x"] * (n >= ALWAYS)} for n, text in enumerate(texts(500))],
        )
        compileall.compile_dir(openmemo.__path__[0], quiet=1)  # As installing it does.
        rows = []

        def measure(state: str, commands: dict[str, tuple[list[str], object]], times: int) -> None:
            for name, (arguments, event) in commands.items():
                took, bare = timed(server, [OPENMEMO, *arguments], event, times)
                rows.append([f"{name}, {state}", f"{took:.0f} ms", f"{bare:.0f} ms", f"{took / bare:.1f}"])

        measure("start only", {"add --help": (["add", "--help"], "")}, 40)
        measure("server up", COMMANDS, 40)
        surviving = {name: COMMANDS[name] for name in ("add", "hook, a tool call")}
        with paused(server, "gunicorn"):
            measure("server hung", surviving, 5)
        server.stop()
        measure("server down", surviving, 20)
    table(["Command", "Median", "Bare start", "Ratio"], rows)


if __name__ == "__main__":
    main()
