"""Commands that an agent's host runs."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from openmemo import credentials
from openmemo.errors import NotConfigured
from openmemo.hooks import MODULES as HOOKS
from openmemo.hooks import running
from openmemo.memory import Memory
from openmemo.project import branch_of, find_project, root_of, superprojects
from openmemo.transport import Transport


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--home", help="Instead of OPENMEMO_HOME, which some hosts do not pass on."),
        click.option("--url", help="The server, if this machine has keys for several."),
        click.option("--agent", metavar="NAME", help="An agent enrolled here, or a name for an any-agent key."),
    ):
        command = option(command)
    return command


def as_agent(command: Callable[..., None]) -> Callable[..., None]:
    @agent_options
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
@click.option("--user-id", help="Serve only this end user, whatever the model asks for.")
@click.option("--debug", is_flag=True, help="Log everything, to standard error.")
@as_agent
def mcp_command(
    key: Callable[[], credentials.Credentials],
    agent: str | None,
    project: str | None,
    folder: Path | None,
    user_id: str | None,
    debug: bool,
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
        memory = connection(key(), agent).using(
            user_id=user_id, project=name, session_id=session, branch=branch_of(here)
        )
        memory.host, memory.superprojects = "mcp", superprojects(root_of(here) or here) if project is None else {}
        return memory

    serve_stdio(connect)


@click.command("hook")
@click.argument("host", type=click.Choice(list(HOOKS)))
@click.option("--part", metavar="N/M", help="Which of several hooks on one event this is, for a host with a size cap.")
@click.option("--scope", help="Tells these hooks from those in another settings file, so that only one set answers.")
@agent_options
def hook_command(host: str, **options: str | None) -> None:
    """Read one event of an agent's host on standard input, and answer on standard output."""
    running.run(host, **options)
