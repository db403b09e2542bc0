import sys
from collections.abc import Mapping
from typing import Any

import click

from openmemo.cli import output
from openmemo.cli.options import PRIORITY, Command, for_end_user, project_option, tags_option
from openmemo.errors import invalid
from openmemo.guards.form import EXAMPLE, from_line
from openmemo.memory import Memory
from openmemo.project import find_project


def _parsed_guards(context: click.Context, option: click.Parameter, lines: tuple[str, ...]) -> Any:
    try:
        return [from_line(line) for line in lines if line.strip()] if lines else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def cell_options(command: Command) -> Command:
    options = [
        click.option("--content", help="The text, or - to read it from standard input."),
        click.option("--collection", help="Such as fact, decision, learning, preference or rule."),
        tags_option,
        click.option("--path", "paths", multiple=True, metavar="GLOB", help="Files that trigger it. Repeatable."),
        click.option("--anchor", "anchors", multiple=True, metavar="PATH::SYMBOL", help="Code that it is about."),
        click.option(
            "--guard",
            "guards",
            multiple=True,
            callback=_parsed_guards,
            help=f"For a rule: such as '{EXAMPLE}'. Repeatable. Empty for none.",
        ),
        click.option("--overrides", multiple=True, metavar="ID", help="Ask that it be an exception to this rule."),
        click.option("--owner", "owners", multiple=True, metavar="NAME", help="Who may change this rule. Repeatable."),
        click.option("--scene"),
        click.option("--observed-at", metavar="TIME", help="When it became true, such as 2025-03-12T15:00Z."),
        click.option("--mandatory/--no-mandatory", default=None, help="A rule. An agent's waits for a person."),
        click.option("--priority", type=PRIORITY),
        click.option("--protected/--no-protected", default=None, help="Only a person may change it."),
        click.option("--visibility", type=click.Choice(["private", "shared", "restricted"])),
        click.option("--reason", help="Why. It is kept in the history."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def fields_from(options: Mapping[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    if fields.get("content") == "-":
        raw = sys.stdin.buffer.read()
        try:
            fields["content"] = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").rstrip()
        except UnicodeDecodeError:
            raise invalid("content", "Standard input is not UTF-8 text.") from None
    return fields


def report(reply: Mapping[str, Any], *, failed: bool = False) -> None:
    if output.wants_json():
        output.as_json(reply)
    else:
        if reply["id"]:
            output.say(reply["id"])
        if reply.get("review_status") == "open":
            output.say(reply["review_url"])
        output.say(f"{reply['outcome'].capitalize()}. {reply.get('message', '')}".strip(), err=True)
        for other in reply.get("conflicts", []):
            output.say(f"It conflicts with: {other['content']}", err=True)
        for warning in reply.get("warnings", []):
            output.warn(warning)
    if failed or reply.get("review_status") == "rejected":
        raise click.exceptions.Exit(1)


@click.command("add")
@click.argument("text", required=False)
@cell_options
@click.option("--dedupe", is_flag=True, help="If it is already stored, print that id and exit 0.")
@project_option
@for_end_user
def add_command(memory: Memory, text: str | None, dedupe: bool, project: str | None, **options: Any) -> None:
    """Store a memory or a rule, and print its id.

    A memory belongs to this folder's project. A rule binds every project, unless --project or --tags names one.
    """
    if (text is None) == (options["content"] is None):
        raise click.UsageError("Give the text once: with --content, or as the argument.")
    fields = fields_from(options | {"content": options["content"] if text is None else text})
    if project is None and not options["mandatory"]:
        project = find_project().name
    reply = memory.using(project=project).write(**fields)
    report(reply, failed=reply["outcome"] == "filtered" or (reply["outcome"] == "duplicate" and not dedupe))


@click.command("edit")
@click.argument("cell_id", metavar="ID")
@cell_options
@click.option("--version", type=int, help="Refuse if the entry is no longer at this version.")
@click.option("--propose", is_flag=True, help="Ask a person to make the change. It needs --reason.")
@for_end_user
def edit_command(memory: Memory, cell_id: str, version: int | None, propose: bool, **options: Any) -> None:
    """Change an entry. --tags replaces all its tags, and --guard all its guards."""
    if not (changes := fields_from(options)).keys() - {"reason"}:
        raise click.UsageError("Give something to change, such as --content.")
    report(memory.propose(cell_id, **changes) if propose else memory.update(cell_id, version=version, **changes))


@click.command("remove")
@click.argument("cell_id", metavar="ID")
@click.option("--reason", default="", help="Why. It is kept in the history.")
@click.option("--propose", is_flag=True, help="Ask a person to delete it. It needs --reason.")
@for_end_user
def remove_command(memory: Memory, cell_id: str, reason: str, propose: bool) -> None:
    """Delete an entry. Its history stays."""
    report(memory.propose(cell_id, delete=True, reason=reason) if propose else memory.remove(cell_id, reason=reason))


@click.command("request-exception")
@click.argument("violation_id", metavar="ID")
@click.option("--reason", required=True, help="Why this very call is needed.")
@for_end_user
def request_exception_command(memory: Memory, violation_id: str, reason: str) -> None:
    """Ask a person to allow, once, a call that a guard stopped. The denial gives its ID."""
    report(memory.request_exception(violation_id, reason) | {"id": None})


@click.command("feedback")
@click.argument("outcome", type=click.Choice(["success", "failure"]))
@click.argument("ids", nargs=-1)
@click.option("--task", default="", help="What was to be done.")
@click.option("--step", "steps", multiple=True, help="What was done. Repeat it, in order.")
@click.option("--session", help="An outcome counts once in a session, or without one, once in a day.")
@for_end_user
def feedback_command(memory: Memory, outcome: str, ids: tuple[str, ...], session: str | None, **what: Any) -> None:
    """Report how a task went, for the entries that it used."""
    reply = memory.using(session_id=session, project=find_project().name).feedback(outcome, ids, **what)
    report(reply | {"id": (reply.get("playbook") or {}).get("id")})
