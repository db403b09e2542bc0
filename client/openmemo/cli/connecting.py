import difflib
import os
import sys
from pathlib import Path

import click

from openmemo import credentials, files
from openmemo.cli import output
from openmemo.errors import NotConfigured, Refused, Unreachable
from openmemo.hosts import HOSTS
from openmemo.hosts.plans import Launch, Plan
from openmemo.memory import Memory
from openmemo.project import find_project
from openmemo.transport import Request, Transport


@click.command("connect")
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.option("--agent", metavar="NAME", help="An agent enrolled here, or the name to use with an any-agent key.")
@click.option(
    "--scope",
    type=click.Choice(["user", "project"]),
    default="user",
    help="project writes files that a team can commit, which need `openmemo` on each person's PATH.",
)
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
def connect_command(host: str, agent: str | None, scope: str, dry_run: bool) -> None:
    """Add OpenMemo to an agent's host. Its other settings stay as they are, and no key goes into them."""
    found = checked_key(agent)
    memory = found and try_out(found, agent)
    if scope == "project":
        plan = HOSTS[host](Launch(["openmemo"], ["--agent", agent] if agent else []), find_project().root)
    else:
        plan = HOSTS[host](launch(found, agent), None)
    if dry_run:
        return preview(plan)
    if found and found.agent and found not in credentials.enrolled():  # From the environment, which a host may lack.
        found.save(credentials.agent_file(found.agent, found.url))
    for line in plan.carry_out():
        output.say(line)
    if memory:
        copy_rules(memory)


def checked_key(agent: str | None) -> credentials.Credentials | None:
    try:
        found = credentials.find(agent=agent)
    except NotConfigured as error:
        output.warn(str(error))
        return None
    credentials.require_agent_key(found)
    for saved in credentials.saved(personal=False):
        same_agent = saved.agent in (agent or saved.agent, "")
        if saved.key == found.key and credentials.serves(saved, found.url) and same_agent:
            return saved
    try:
        who = Transport(found).attempt(Request("GET", "whoami", query={"agent_id": agent}))
    except Unreachable as error:
        output.warn(f"{error} The key is not stored, so the host needs OPENMEMO_URL and OPENMEMO_API_KEY.")
        return None
    return found._replace(agent=who["name"] or agent or "default")


def launch(found: credentials.Credentials | None, agent: str | None) -> Launch:
    """By its full path: a desktop program has neither the shell's PATH nor its variables."""
    script = Path(sys.executable).with_name("openmemo.exe" if sys.platform == "win32" else "openmemo")
    options = ["--agent", agent] if agent else []
    if found and found.agent:
        options = ["--agent", found.agent, "--url", found.url]
    if os.environ.keys() & {"OPENMEMO_HOME", "XDG_DATA_HOME"}:
        options += ["--home", str(files.home_folder())]
    return Launch([str(script)] if script.exists() else [sys.executable, "-I", "-m", "openmemo"], options)


def preview(plan: Plan) -> None:
    """Without context lines, which might show another server's secret."""
    for change in plan.changes:
        if change.before is None and change.copied:
            output.say(f"Would create {change.path}")
        elif change.before != change.after:
            lines = (change.before or "").splitlines(), change.after.splitlines()
            output.say("\n".join(difflib.unified_diff(*lines, str(change.path), str(change.path), n=0, lineterm="")))
    for command in plan.commands:
        output.say(f"Would run: {plan.spelled(command)}")
    output.say("Nothing was changed.", err=True)


def try_out(found: credentials.Credentials, agent: str | None) -> Memory | None:
    """A refusal stops everything. A server that is away only gets a warning."""
    memory = Memory(agent_id=found.agent or agent, transport=Transport(found))
    try:
        memory.transport.attempt(Request("GET", "scenes", query=memory.identity(None)))
    except Unreachable as error:
        output.warn(str(error))
        return None
    except Refused as error:
        raise NotConfigured(f"{error} Nothing was changed. Put a key that works in OPENMEMO_API_KEY.") from error
    return memory


def copy_rules(memory: Memory) -> None:
    """So that even a first session has them in an outage."""
    memory.rule_cache().keep_up("")
    if book := memory.rule_cache().load():
        url, name = memory.transport.credentials.url, memory.agent_id or "default"
        output.say(f"{url} knows this agent as {name}. Rules in force: {len(book.rules)}.")
