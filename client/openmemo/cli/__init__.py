"""The `openmemo` command. The server adds its own commands as plugins."""

from importlib import import_module
from typing import Any

import click

from openmemo.errors import OpenMemoError, RulesUnknown, Unreachable
from openmemo.version import __version__

PLUGINS = "openmemo.commands"
MODULES = {
    "writing": ("add", "edit", "remove", "request-exception", "feedback"),
    "reading": ("list", "history", "stats"),
    "searching": ("search", "detect", "context"),
    "keys": ("login", "logout", "enrol"),
    "spool": ("drain",),
    "serving": ("mcp", "hook"),
    "connecting": ("connect", "disconnect"),
    "code": ("code",),
    "documents": ("ingest", "document"),
    "instructions": ("import-rules", "export-rules"),
    "end_users": ("end-user", "import-mem0"),
    "checking": ("check-rules",),
    "syncing": ("sync-rules",),
}
MODULE_OF = {command: module for module, commands in MODULES.items() for command in commands}
UNREACHABLE = 3


class LazyGroup(click.Group):
    """Loads a command only when it is asked for, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*MODULE_OF, *plugins().names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in MODULE_OF:
            module = import_module(f"openmemo.cli.{MODULE_OF[cmd_name]}")
            return getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return next((plugin.load() for plugin in plugins().select(name=cmd_name)), None)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OpenMemoError as error:
            from openmemo.cli.output import fail

            fail(ctx, error, UNREACHABLE if isinstance(error, Unreachable | RulesUnknown) else 1)


def plugins() -> Any:
    from importlib.metadata import entry_points

    return entry_points(group=PLUGINS)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="openmemo")
def main() -> None:
    """Governed memory for AI agents."""
