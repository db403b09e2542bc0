"""Commands that an agent's host runs."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from openmemo import credentials
from openmemo.errors import NotConfigured, OpenMemoError, invalid
from openmemo.memory import Memory
from openmemo.project import branch_of, find_project
from openmemo.transport import Transport


def as_agent(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--agent", metavar="NAME", help="An agent enrolled here, or the name to use with an any-agent key.")
    @click.option("--url", help="The server, if this machine has keys for several.")
    @click.option("--home", help="Instead of OPENMEMO_HOME, which some hosts do not pass on.")
    @wraps(command)
    def run(agent: str | None, url: str | None, home: str | None, **options: Any) -> None:
        def key() -> credentials.Credentials:
            return credentials.find(url, agent=agent)

        os.environ.update({"OPENMEMO_HOME": home} if home else {})
        command(key, agent, **options)

    return run


def connection(key: credentials.Credentials, agent: str | None) -> Memory:
    credentials.require_agent_key(key)
    memory = Memory(agent_id=agent, transport=Transport(key))
    memory.quiet = True
    return memory


@click.command("mcp")
@click.option("--project", help="Instead of the folder's.")
@click.option("--folder", type=Path, help="Where to look for the project. By default, the current folder.")
@click.option("--debug", is_flag=True, help="Log everything, to standard error.")
@as_agent
def mcp_command(
    key: Callable[[], credentials.Credentials], agent: str | None, project: str | None, folder: Path | None, debug: bool
) -> None:
    """Serve MCP on standard input and output."""
    import logging

    from openmemo.mcp_server import serve_stdio

    found = None
    with suppress(NotConfigured):  # Each tool call says so, and works once there is a key.
        found = key()
    if found:
        credentials.require_agent_key(found)
    logging.basicConfig(stream=sys.stderr, level=logging.DEBUG if debug else logging.WARNING)
    session = f"mcp-{os.urandom(6).hex()}"

    def connect() -> Memory:
        here = (folder if folder and folder.is_dir() else Path()).absolute()
        name = find_project(here).name if project is None else project
        return connection(key(), agent).using(project=name, session_id=session, branch=branch_of(here))

    serve_stdio(connect)


# Each of these modules has `answer`. They are imported late, since a hook starts anew for every event.
HOOKS = {"claude-code": "openmemo.hooks.claude_code", "json": "openmemo.hooks.bridge"}


@click.command("hook")
@click.argument("host", type=click.Choice(list(HOOKS)))
@as_agent
def hook_command(key: Callable[[], credentials.Credentials], agent: str | None, host: str) -> None:
    """Read one event of an agent's host on standard input, and answer on standard output."""
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise invalid("event", f"Standard input is not JSON: {error}") from error
    if not isinstance(event, dict):
        raise invalid("event", "Standard input must be a JSON object.")
    try:
        reply = import_module(HOOKS[host]).answer(event, lambda: connection(key(), agent))
    except OpenMemoError:
        raise
    except Exception as error:  # The host shows the first line to the person, and a traceback's says nothing.
        raise OpenMemoError(f"OpenMemo's hook failed, so the agent has not had its rules: {error!r}") from error
    click.echo(json.dumps(reply))
