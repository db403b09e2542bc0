import sys

import click

from openmemo_site.commands.session import operator_session

password_option = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


def _read_password(from_stdin: bool) -> str | None:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return None


@click.group()
def user() -> None:
    """Manage the people who sign in."""


@user.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["member", "viewer", "reviewer", "admin"]))
@password_option
def create(name: str, role: str, password_stdin: bool) -> None:
    """Create a person."""
    password = _read_password(password_stdin)
    with operator_session() as actor:
        from governance import people

        people.create_person(actor=actor, name=name, role=role, password=password)
    click.echo(f"Created {name} as {role}.", err=True)
    if password is None:
        click.echo("They have no password yet. Set one with: openmemo user password NAME", err=True)


@user.command()
@click.argument("name")
@password_option
def password(name: str, password_stdin: bool) -> None:
    """Set a person's password."""
    chosen = _read_password(password_stdin)
    if chosen is None:
        raise click.UsageError("There is no terminal to ask on. Use --password-stdin.")
    with operator_session() as actor:
        from governance import people

        people.set_password(actor=actor, person=people.find_person(name), password=chosen)
    click.echo(f"Set the password of {name}.", err=True)


@user.command()
@click.argument("name")
def reset(name: str) -> None:
    """End a person's password and codes, and print a link to choose another. It works while their name is locked."""
    with operator_session() as actor:
        from governance import absolute_urls, people

        link = absolute_urls.public_url(people.reset_password(actor=actor, person=people.find_person(name)))
    _print_link(link, "three days")


@user.command("sign-in")
@click.argument("name")
def sign_in(name: str) -> None:
    """Print a link that signs a person in once. It works while passwords are off, or the provider is down."""
    with operator_session() as actor:
        from governance import absolute_urls, people

        link = absolute_urls.public_url(people.sign_in_path(actor=actor, person=people.find_person(name)))
    _print_link(link, "15 minutes")


def _print_link(link: str, lifetime: str) -> None:
    click.echo(link)
    where = "Open it at the server's address. " if link.startswith("/") else ""
    click.echo(f"{where}It works once, for {lifetime}.", err=True)
