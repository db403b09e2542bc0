import difflib
import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from openmemo import credentials, files
from openmemo.cli import output
from openmemo.errors import NotConfigured, Refused, Unreachable
from openmemo.hosts import checking
from openmemo.hosts.catalog import CATALOG, ONLY_FOR_USERS
from openmemo.hosts.plans import Launch, Plan
from openmemo.memory import Memory
from openmemo.project import find_project
from openmemo.transport import Request, Transport

host_argument = click.argument("host", type=click.Choice(list(CATALOG)), required=False)
scope_option = click.option(
    "--scope",
    type=click.Choice(["user", "project"]),
    default="user",
    help="project is for files that a team can commit, which need `openmemo` on each person's PATH.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command("connect")
@host_argument
@click.option("--agent", metavar="NAME", help="An agent enrolled here, or the name to use with an any-agent key.")
@scope_option
@dry_run_option
@click.option("--yes", "-y", is_flag=True, help="With no host, connect all that are installed without asking.")
@click.option("--check", is_flag=True, help="Change nothing, and say for each connected host whether rules arrive.")
def connect_command(host: str | None, agent: str | None, scope: str, dry_run: bool, yes: bool, check: bool) -> None:
    """Add OpenMemo to an agent's host, or offer those that are installed.

    Its other settings stay as they are, and no key goes into them.
    """
    if check:
        return check_hosts(host)
    root = find_project().root if scope == "project" else None
    names = [host] if host else chosen_hosts(root, ask=not (yes or dry_run))
    if not names:
        return output.say("Nothing was changed.")
    found = checked_key(agent)
    memory = found and try_out(found, agent)
    how = Launch(["openmemo"], ["--agent", agent] if agent else []) if root else launch(found, agent)
    plans = [CATALOG[name].plan(how, root) for name in names]
    if dry_run:
        return preview(Plan.of_all(plans))
    if found and found.agent and found not in credentials.enrolled():  # From the environment, which a host may lack.
        found.save(credentials.agent_file(found.agent, found.url))
    for line in (line for plan in plans for line in plan.carry_out()):
        output.say(line)
    if memory:
        copy_rules(memory)


@click.command("disconnect")
@host_argument
@scope_option
@dry_run_option
def disconnect_command(host: str | None, scope: str, dry_run: bool) -> None:
    """Take OpenMemo out of an agent's host, or out of all. This machine keeps its keys."""
    root = find_project().root if scope == "project" else None
    plans, failed = [], False
    for name in [host] if host else hosts_for(root):
        try:
            plans += [plan] if (plan := CATALOG[name].removal(root)).changes else []
        except NotConfigured as error:  # One host's broken file must not keep the others connected.
            failed = True
            output.say(f"{CATALOG[name].title}: {error}", err=True)
    if dry_run:
        return preview(Plan.of_all(plans))
    for line in (line for plan in plans for line in plan.carry_out()):
        output.say(line)
    if failed:
        raise click.exceptions.Exit(1)
    output.say("Disconnected. Restart any session that is open." if plans else "Nothing was connected.")
    here = find_project().root
    if not root and (left := [name for name in hosts_for(here) if host in (name, None) and is_connected(name, here)]):
        output.warn(f"This project's own files still connect {', '.join(left)}. --scope project takes them out.")


def hosts_for(project: Path | None) -> list[str]:
    return [name for name in CATALOG if not (project and name in ONLY_FOR_USERS)]


def is_connected(name: str, project: Path) -> bool:
    with suppress(NotConfigured):
        return project != Path.home() and bool(CATALOG[name].connected(project))
    return False


def chosen_hosts(project: Path | None, *, ask: bool) -> list[str]:
    if not (installed := [name for name in hosts_for(project) if CATALOG[name].is_installed()]):
        raise NotConfigured(f"No host was found on this machine. Name one of: {', '.join(hosts_for(project))}.")
    output.say(f"Found: {', '.join(CATALOG[name].title for name in installed)}.")
    try:
        return [name for name in installed if not ask or click.confirm(f"Connect {CATALOG[name].title}?", True)]
    except click.Abort:
        raise NotConfigured("No answer came, so nothing was changed. Name a host, or add --yes for all.") from None


def check_hosts(host: str | None) -> None:
    project, findings = find_project(), []
    for name in [host] if host else list(CATALOG):
        if finding := checking.finding_for(name, project):
            findings.append(finding)
            output.say(f"{CATALOG[name].title}: {finding.text}")
        elif host or CATALOG[name].is_installed():
            output.say(f"{CATALOG[name].title}: Not connected. `openmemo connect {name}` connects it.")
    if not findings and not host:
        output.say("No host is connected.")
    if not (findings and all(finding.arrives for finding in findings)):
        raise click.exceptions.Exit(1)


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
    for change in (change for change in plan.changes if change.differs):
        if not change.after or (change.before is None and (change.copied or change.path.suffix == ".js")):
            output.say(f"Would {'create' if change.after else 'delete'} {change.path}")
        else:
            lines = (change.before or "").splitlines(), change.after.splitlines()
            output.say("\n".join(difflib.unified_diff(*lines, str(change.path), str(change.path), n=0, lineterm="")))
    for command in plan.commands:
        output.say(f"Would run: {Plan.spelled(command)}")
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
