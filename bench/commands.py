"""How long client commands take beside a bare Python start, with the server up, hung and down."""

import compileall
import json
import subprocess
import sys

import openmemo
from bench.harness import Timer, paused, serving, table
from bench.rule_loader import load_rules
from bench.server import OPENMEMO, Server
from bench.texts import texts

EVENT = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "Deploy the shop"})
COMMANDS = {"stats": ["stats"], "add": ["add", "--dedupe", "The port is 80"], "hook": ["hook", "claude-code"]}


def timed(server: Server, command: list[str], times: int) -> tuple[float, float]:
    """In turn with a bare start, so that a busy spell on the machine hits both."""
    own, bare = Timer(), Timer()
    for timer, argv in [(own, command), (bare, [sys.executable, "-c", "pass"])] * times:
        timer(subprocess.run, argv, input=EVENT, text=True, env=server.environment, capture_output=True, check=True)
    return own.median, bare.median


def main() -> None:
    with serving() as server:
        load_rules(server, [{"content": text, "tags": [f"skill:s{n % 50}x"]} for n, text in enumerate(texts(500))])
        compileall.compile_dir(openmemo.__path__[0], quiet=1)  # As installing it does.
        rows = []

        def measure(state: str, commands: dict[str, list[str]], times: int) -> None:
            for name, arguments in commands.items():
                took, bare = timed(server, [OPENMEMO, *arguments], times)
                rows.append([f"{name}, {state}", f"{took:.0f} ms", f"{bare:.0f} ms", f"{took / bare:.1f}"])

        measure("start only", {"add --help": ["add", "--help"]}, 40)
        measure("server up", COMMANDS, 40)
        surviving = {name: COMMANDS[name] for name in ("add", "hook")}
        with paused(server, "gunicorn"):
            measure("server hung", surviving, 5)
        server.stop()
        measure("server down", surviving, 20)
    table(["Command", "Median", "Bare start", "Ratio"], rows)


if __name__ == "__main__":
    main()
