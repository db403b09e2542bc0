"""Where `import-rules` and `export-rules` work: on a server that a key is for, or on this machine's own store."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

from openmemo import credentials, files
from openmemo.cli import output
from openmemo.cli.options import personal_connection
from openmemo.memory import Memory


class Remote:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def preview(self, **sources: Any) -> Any:
        """The server checks some entries on each request, and says where to go on."""
        page = planned = self.memory.ask_patiently("rules/preview", None, sources | {"start": 0})
        while page.get("next"):
            page = self.memory.ask_patiently("rules/preview", None, sources | {"start": page["next"]})
            for entry, again in zip(planned["entries"], page["entries"], strict=True):
                entry |= {name: again[name] for name in ("findings", "flags") if again[name]}
            for name in ("conflicts", "duplicates", "flagged"):
                planned[name] += [found for found in page[name] if found not in planned[name]]
            # The last note of an unfinished reply says that it is.
            planned["notes"] = list(dict.fromkeys([*planned["notes"][:-1], *page["notes"]]))
        return planned | {"next": None}

    def start(self, **sources: Any) -> Any:
        return self.memory.ask_patiently("rules/imports", None, sources)

    def progress(self, import_id: str) -> Any:
        time.sleep(0.5)
        return self.memory.fetch(f"rules/imports/{import_id}")

    def accept(self, import_id: str, choices: list[dict[str, Any]]) -> Any:
        return self.memory.ask(f"rules/imports/{import_id}/accept", choices=choices)

    def export(self, scope: dict[str, list[str]], format: str) -> dict[str, str]:
        exported = self.memory.ask("rules/export", tags=scope, format=format)
        for warning in exported.get("warnings", []):
            output.warn(warning)
        return exported["files"]


@contextmanager
def rule_store() -> Iterator[Remote]:
    """The key that `serve` leaves is an agent's, which cannot import. Its machine's shell is an admin, and can."""
    named = os.environ.get("OPENMEMO_URL") or os.environ.get("OPENMEMO_API_KEY")
    personal = credentials.load(files.client_folder() / credentials.PERSONAL)
    saved = personal or [key for key in credentials.enrolled() if not credentials.is_loopback(key.url)]
    if not (named or saved) and (local := next(iter(entry_points(group="openmemo.local", name="instructions")), None)):
        with local.load()() as store:
            yield store
    else:
        with personal_connection() as memory:
            yield Remote(memory)
