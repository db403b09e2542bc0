import click


class LaunchError(click.ClickException):
    """Something stops the server or a command from starting. The message says what to do."""


def database_lost(state: str = "unavailable") -> LaunchError:
    return LaunchError(f"PostgreSQL became {state} while this ran. What was not finished is undone, so run it again.")
