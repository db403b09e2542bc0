import time
from dataclasses import asdict

import click

from openmemo.cli import output
from openmemo.cli.options import json_option
from openmemo_site.commands.session import operator_session, say_json


@click.group()
def encryption() -> None:
    """Encrypt collections at rest. If a command is cut short, `resume` or the worker finishes it."""


@encryption.command()
@click.argument("collections", nargs=-1, required=True)
def enable(collections: tuple[str, ...]) -> None:
    """Encrypt these collections, with their history."""
    _switch(collections, on=True)


@encryption.command()
@click.argument("collections", nargs=-1, required=True)
def disable(collections: tuple[str, ...]) -> None:
    """Decrypt these collections."""
    _switch(collections, on=False)


def _switch(collections: tuple[str, ...], *, on: bool) -> None:
    with operator_session() as actor:
        from memory.encryption import switch

        for name in collections:
            switch(actor=actor, collection=name, on=on)
        _finish()


@encryption.command("new-key")
def new_key() -> None:
    """Add a key to the file, and print its id. Copy the file to every server before you rotate to it."""
    with operator_session():
        from governance import ciphers

        click.echo(ciphers.new_key().id)


@encryption.command("rotate")
@click.option("--to", metavar="ID", default="", help="A key in the file. By default, a new one.")
def rotate_key(to: str) -> None:
    """Encrypt everything again under another key."""
    with operator_session() as actor:
        from memory.encryption import rotate

        rotate(actor=actor, to=to)
        _finish()


@encryption.command()
def resume() -> None:
    """Finish a change that was cut short."""
    with operator_session():
        _finish()


@encryption.command("status")
@json_option
def show_status() -> None:
    """Say what is encrypted, and which keys are needed. Exits 1 if one is missing."""
    with operator_session():
        _say_status()


def _finish() -> None:
    from memory.encryption import step, waiting

    reported_at = time.monotonic()
    while step():
        if time.monotonic() > reported_at + 5:
            output.say(f"{waiting():,} cells are left.", err=True)
            reported_at = time.monotonic()
    _say_status()


def _say_status() -> None:
    from governance.ciphers import key_file
    from memory.encryption import status

    now = status()
    if output.wants_json():
        say_json(asdict(now) | {"missing": now.missing, "unused": now.unused, "key_file": key_file()})
    else:
        lines = [f"Encrypted: {', '.join(now.collections) or 'nothing'}."]
        if now.waiting:
            lines.append(f"{now.waiting:,} cells have yet to change over.")
        if now.key:
            lines.append(f"The key is {now.key}. Keep a copy of {key_file()} elsewhere: without it, this data is lost.")
        lines += [f"The key {key} is still needed." for key in now.needed if key != now.key]
        lines += [f"The key {key} is no longer used here. Older backups may need it." for key in now.unused]
        output.say("\n".join(lines))
    if now.problem:
        raise click.ClickException(now.problem)
