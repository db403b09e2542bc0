from importlib.metadata import entry_points

import click

from openmemo import __version__

PLUGINS = "openmemo.commands"


class PluginGroup(click.Group):
    """Loads a plugin's command only when it is asked for, so that the others start quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*super().list_commands(ctx), *entry_points(group=PLUGINS).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if command := super().get_command(ctx, cmd_name):
            return command
        return next((plugin.load() for plugin in entry_points(group=PLUGINS, name=cmd_name)), None)


@click.group(cls=PluginGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="openmemo")
def main() -> None:
    """Governed memory for AI agents."""
