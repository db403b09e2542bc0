"""How a host's module says what connects it. `openmemo.hosts` makes the changes, undoes them and checks them."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

TIMEOUT = 20  # Seconds. The hook gives up on the server long before.
# Given more arguments, it returns the shell command for this host's hook.
HookCommand = Callable[..., str]


class Hooks(NamedTuple):
    path: Path
    by_event: dict[str, list[dict[str, Any]]]
    grouped: bool = True  # Whether an event has groups of hooks, as in Claude Code, or else a plain list and a version.


class McpEntry(NamedTuple):
    path: Path
    section: str
    fields: dict[str, Any] = {}
    arguments: Sequence[str] = ()


class Plugin(NamedTuple):
    path: Path
    source: str  # Its name in `openmemo/plugins`.


Setting = Hooks | McpEntry | Plugin


class Setup(NamedTuple):
    title: str
    programs: Sequence[str]  # Finding one of them, or the folder of its settings, means that it is installed.
    settings: Callable[[HookCommand, Path | None], list[Setting]]  # For a project, or else for the user.
    next_step: str
    first_event: str = "SessionStart"
    obstacles: Callable[[Path], Iterable[str]] = lambda folder: ()  # What would keep its hooks from running there.
    written: Callable[[], Iterable[Path]] = tuple  # The files that its hooks have put in checkouts.
    only_at_the_top: bool = False  # Whether it misses a project's settings when it starts in a folder below.


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def settings_folder() -> Path:
    if sys.platform == "win32":
        return home("APPDATA", "~/AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return home("XDG_CONFIG_HOME", "~/.config")


def setting_in(paths: Iterable[Path], *keys: str) -> tuple[Path, Any] | None:
    """Return the first of these JSON files that sets something, with its value."""
    from openmemo import jsonc

    for path in paths:
        try:
            if (value := jsonc.value_at(path.read_text("utf-8-sig"), keys)) is not None:
                return path, value
        except (OSError, ValueError, RecursionError):
            continue
    return None
