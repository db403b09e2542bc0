import os
import platform
import sys
from pathlib import Path

import click

from openmemo import credentials, files
from openmemo.cli import output
from openmemo.credentials import Credentials
from openmemo.errors import NotConfigured
from openmemo.transport import Request, Transport


def authority() -> str:
    return str(Path(named).absolute()) if (named := os.environ.get("OPENMEMO_CA_FILE")) else ""


def warn_if_exposed(url: str) -> None:
    if url.startswith("http:") and not credentials.is_loopback(url):
        output.warn(f"{url} is not HTTPS, so anyone on the network between can read the key.")


@click.command("login")
@click.option("--url", help="The server. By default, the one that this machine already uses.")
@click.option("--key", help="Leave it out to be asked, or to pipe it in: a command line is no secret.")
def login_command(url: str | None, key: str | None) -> None:
    """Store a personal key, so that commands act as you. Hooks and MCP never use it."""
    if key is None:
        key = click.prompt("Personal key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not (key or "").strip():
        raise NotConfigured("No key was given. An admin makes one with `openmemo key create --user NAME`.")
    found = credentials.find(url, key, personal=True)
    warn_if_exposed(found.url)
    who = Transport(found).call(Request("GET", "whoami"))
    if who["kind"] != "personal":
        raise NotConfigured("That is an agent's key. Put it in OPENMEMO_API_KEY, or use `openmemo connect`.")
    path = files.client_folder() / credentials.PERSONAL
    found._replace(ca_file=authority() or found.ca_file).save(path)
    output.say(f"Logged in to {found.url} as {who['name']} ({who['role']}).")
    output.warn(
        f"The key is in {path}. An agent with a shell on this account could read it, or run these commands, "
        "and so act as you. `openmemo logout` removes it."
    )


@click.command("logout")
def logout_command() -> None:
    """Remove the personal key from this machine."""
    (files.client_folder() / credentials.PERSONAL).unlink(missing_ok=True)
    output.say("No personal key is stored here now.")


@click.command("enrol")
@click.argument("url")
@click.argument("token")
def enrol_command(url: str, token: str) -> None:
    """Exchange a token from the Connect page for an agent's key, and store it outside any repository."""
    server = Credentials(credentials.checked_url(url), "", ca_file=authority())
    warn_if_exposed(server.url)
    files.make_folder(files.client_folder())  # Before the token is spent.
    reply = Transport(server).call(Request("POST", "enrol", {"token": token, "machine": platform.node()}))
    path = credentials.agent_file(reply["agent"], server.url)
    server._replace(key=reply["key"], agent=reply["agent"]).save(path)
    output.say(f"Enrolled {reply['agent']}, with {reply['responsible']} responsible. Its key is in {path}.")
