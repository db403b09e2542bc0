import json
from pathlib import Path

import click

from openmemo import credentials
from openmemo.cli import output
from openmemo.cli.options import json_option, with_memory
from openmemo.decoding import NOT_UTF8, text_of
from openmemo.errors import invalid
from openmemo.mem0 import import_memories
from openmemo.memory import Memory
from openmemo.transport import Transport

LARGEST = 200 * 2**20
OUTCOMES = {
    "created": "added",
    "updated": "updated",
    "present": "already here",
    "quarantined": "quarantined, until a person releases them",
    "held": "waiting for review",
    "filtered": "left out as small talk",
    "erased": "left out, since their end user has been erased",
}


@click.group("end-user")
def end_user_command() -> None:
    """List, export or erase the people whom agents remember."""


@end_user_command.command("list")
@with_memory
def list_command(memory: Memory) -> None:
    """List end users, oldest first."""
    found = memory.end_users()
    if output.wants_json():
        return output.as_json(found)
    output.table(["SINCE", "USER ID"], ([row["created_at"][:10], row["user_id"]] for row in found), "There are none.")


@end_user_command.command("export")
@click.argument("end_user", metavar="USER_ID")
@with_memory
def export_command(memory: Memory, end_user: str) -> None:
    """Print all that is stored about an end user, as JSON."""
    output.as_json(memory.export_user(end_user))


@end_user_command.command("erase")
@click.argument("end_user", metavar="USER_ID")
@click.option("--reason", default="", help="Why. It is kept in the audit log, so leave their name out.")
@click.confirmation_option(prompt="This cannot be undone. Erase them?")
@with_memory
def erase_command(memory: Memory, end_user: str, reason: str) -> None:
    """Erase an end user, with their id and all that is about them."""
    erased = memory.erase_user(end_user, reason=reason)
    if output.wants_json():
        return output.as_json(erased)
    output.say(f"Erased. Entries: {erased['cells']:,}. Beliefs: {erased['beliefs']:,}. Older backups still have them.")
    for path in erased["elsewhere"]:
        output.warn(f"The id is also in {path}, which was not stored as theirs.")


@click.command("import-mem0")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--agent", metavar="NAME", help="The agent that gets them. By default, the key's.")
@click.option("--project", help="The project that they belong to. By default, none.")
@json_option
def import_mem0_command(file: Path, agent: str | None, project: str | None) -> None:
    """Import what Mem0's get_all returns, saved as JSON. Running it again makes no copies."""
    if file.stat().st_size > LARGEST:
        raise invalid("file", f"It is larger than {LARGEST >> 20} MB. Save fewer users in each file.")
    if (text := text_of(file.read_bytes())) is None:
        raise invalid("file", NOT_UTF8)
    try:
        exported = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise invalid("file", f"It is not JSON, as json.dump writes it. {error}.") from None
    key = credentials.find(agent=agent)
    credentials.require_agent_key(key)  # A person's entries would reach every agent, and never end by themselves.
    with Memory(agent_id=agent, project=project, offline=False, transport=Transport(key)) as memory:
        done = import_memories(memory, exported)
    if output.wants_json():
        output.as_json({"counts": done.counts, "problems": done.problems})
    else:
        counts = [f"{count:,} {OUTCOMES.get(name, name)}" for name, count in done.counts.items()]
        counts += [f"{len(done.problems):,} refused"] if done.problems else []
        output.say(f"Memories: {'; '.join(counts) or 'the file has none'}.")
        for problem in done.problems:
            output.say(problem, err=True)
    if done.problems:
        raise click.exceptions.Exit(1)
