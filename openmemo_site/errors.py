import click


class LaunchError(click.ClickException):
    """Something stops the server or a command from starting. The message says what to do."""
