import json
import sys
from typing import Any

import click

from openmemo.version import __version__
from openmemo_site.commands.session import operator_session


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON for scripts.")
def doctor(as_json: bool) -> None:
    """Report versions, capabilities and everything that is degraded."""
    report: dict[str, Any]
    try:
        with operator_session():
            from openmemo_site.diagnosis import diagnose

            report = diagnose()
    except click.ClickException as error:
        report = {"usable": False, "versions": {"openmemo": __version__}, "degradations": [error.message]}
    click.echo(json.dumps(report, indent=2) if as_json else _as_text(report))
    sys.exit(0 if report["usable"] else 1)


def _as_text(report: dict[str, Any]) -> str:
    lines = []
    for title, section in report.items():
        if isinstance(section, dict):
            lines += [title.capitalize(), *(f"  {name:<24}{value}" for name, value in section.items())]
    if report["degradations"]:
        return "\n".join([*lines, "Degraded", *(f"  - {problem}" for problem in report["degradations"])])
    return "\n".join([*lines, "Nothing is degraded."])


@click.group()
def store() -> None:
    """Inspect the store."""


store.add_command(doctor, "info")
