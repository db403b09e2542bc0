from datetime import UTC, datetime, timedelta

import click

from openmemo_site.commands.session import operator_session


@click.group()
def key() -> None:
    """Manage API keys."""


@key.command()
@click.option("--agent", metavar="NAME", help="A key for this one agent, which is created if it is new.")
@click.option("--any-agent", is_flag=True, help="A key for a backend that names its agent in each request.")
@click.option("--user", metavar="NAME", help="A personal key, with that person's role.")
@click.option("--sync", metavar="PROJECT", help="A key for CI, which can only run sync-rules and check-rules there.")
@click.option("--label", default="", help="A note on where the key is used.")
@click.option("--project", "projects", multiple=True, help="Limit the key to this project. Repeatable.")
@click.option("--tag", "tags", multiple=True, metavar="DIMENSION:VALUE", help="Add to every context. Repeatable.")
@click.option("--visibility", type=click.Choice(["private", "shared"]), help="The default for its writes.")
@click.option("--end-users", is_flag=True, help="Let this agent's key export and erase end users.")
@click.option("--expires-in", type=click.IntRange(1, 36500), metavar="DAYS")
def create(
    agent: str | None,
    any_agent: bool,
    user: str | None,
    sync: str | None,
    label: str,
    projects: tuple[str, ...],
    tags: tuple[str, ...],
    visibility: str | None,
    end_users: bool,
    expires_in: int | None,
) -> None:
    """Create a key and print it. It is shown only this once."""
    if [agent is not None, any_agent, user is not None, sync is not None].count(True) != 1:
        raise click.UsageError("Give exactly one of --agent NAME, --any-agent, --user NAME and --sync PROJECT.")
    with operator_session() as actor:
        from governance import keys, people

        _, secret = keys.create_key(
            actor=actor,
            agent_name=agent,
            person=None if user is None else people.find_person(user),
            sync=sync,
            label=label,
            projects=projects,
            fixed_tags=tags,
            manages_end_users=end_users,
            default_visibility=visibility or "",
            expires_at=datetime.now(UTC) + timedelta(days=expires_in) if expires_in else None,
        )
    click.echo(secret)


@key.command("list")
def list_keys() -> None:
    """List keys by their first characters."""
    with operator_session():
        from governance.models import Key

        for row in Key.objects.select_related("principal").order_by("created_at"):
            right = ", with end users" if row.manages_end_users else ""
            click.echo(f"{row.prefix}  {row.state:<8} {row.holder}{right}  {row.label}".rstrip())


@key.command()
@click.argument("prefix")
def revoke(prefix: str) -> None:
    """Revoke a key, given whole or by the characters that `key list` shows."""
    with operator_session() as actor:
        from governance import keys

        found = keys.find_key(prefix)
        keys.revoke_key(actor=actor, key=found)
    click.echo(f"Revoked {found.prefix}.", err=True)
