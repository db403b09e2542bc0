"""What a hook remembers between events, since each runs in a new process."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from openmemo import files
from openmemo.rulebook import Rule

FORMAT = 1
RECENT_TURNS, MOST_FILES, MOST_TAGS = 5, 200, 90
INHERITED = ("folder", "turn", "tags", "files")
KEPT_FOR = 30 * 24 * 3600


class Session:
    """Losing it is safe: rules are given again, and a call may be denied a second time."""

    def __init__(self, name: str, parent: str = "") -> None:
        self.path = path_of(name)
        stored = read(self.path)
        self.is_new = not stored
        if self.is_new and parent:  # It takes over the work, with an empty prompt.
            stored = {part: value for part, value in read(path_of(parent)).items() if part in INHERITED}
        self.folder: str = stored.get("folder", "")
        self.projects: dict[str, str] = stored.get("projects", {})  # By root, in case git fails to answer later.
        self.turn: int = stored.get("turn", 0)
        self.given: dict[str, str] = stored.get("given", {})  # The text of each rule that the agent was ever given.
        self.stale: dict[str, str] = stored.get("stale", {})  # The notes that came with them.
        self.in_view: set[str] = set(stored.get("in_view", ()))  # Those that its prompt still holds.
        self.tags: dict[str, int] = stored.get("tags", {})  # The turn in which each last came up.
        self.files: dict[str, int] = stored.get("files", {})
        self.warned: dict[str, int] = stored.get("warned", {})

    def save(self) -> None:
        state = {name: getattr(self, name) for name in ("folder", "projects", "turn", "given", "stale", "warned")}
        state |= {"tags": self.recent(self.tags, MOST_TAGS), "files": self.recent(self.files, MOST_FILES)}
        with suppress(OSError):
            files.write_json(self.path, state | {"format": FORMAT, "in_view": sorted(self.in_view)})

    def recent(self, turns: dict[str, int], most: int) -> dict[str, int]:
        latest = sorted(turns.items(), key=lambda item: item[1])[-most:]
        return {name: turn for name, turn in latest if self.turn - turn <= RECENT_TURNS}

    def came_up(self, tags: Iterable[str], paths: Iterable[str]) -> None:
        self.tags |= dict.fromkeys(tags, self.turn)
        self.files |= dict.fromkeys(paths, self.turn)

    def holds(self, rule: Rule) -> bool:
        held = self.given.get(rule.id), self.stale.get(rule.id, "")
        return rule.id in self.in_view and held == (rule.content, rule.stale_note)

    def give(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self.given[rule.id], self.stale[rule.id] = rule.content, rule.stale_note
            self.in_view.add(rule.id)


def path_of(name: str) -> Path:
    return files.client_folder() / "sessions" / f"{files.name_for(name)}.json"


def read(path: Path) -> dict[str, Any]:
    stored = files.read_json(path)
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else {}


def forget_old_sessions() -> None:
    for path in path_of("").parent.glob("*.json"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_FOR:
                path.unlink()
