"""What a hook remembers between events, since each runs in a new process."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from openmemo import files
from openmemo.rulebook import Rule
from openmemo.rules.block import notes_of

FORMAT = 1
RECENT_TURNS, MOST_FILES, MOST_TAGS = 5, 200, 90
INHERITED = ("folder", "projects", "turn", "tags", "files")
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
        self.projects: dict[str, str] = stored.get("projects", {})  # By root, since asking git is slow, and can fail.
        self.turn: int = stored.get("turn", 0)
        self.tags: dict[str, int] = stored.get("tags", {})  # The turn in which each last came up.
        self.files: dict[str, int] = stored.get("files", {})
        self.warned: dict[str, int] = stored.get("warned", {})

        self.given: dict[str, str] = stored.get("given", {})  # The text of each rule that the agent was ever given.
        self.stale: dict[str, str] = stored.get("stale", {})  # The notes that came with them.
        self.versions: dict[str, int] = stored.get("versions", {})
        self.cells: dict[str, Any] = stored.get("cells", {})  # All of each, from which a prompt can be rebuilt.
        self.in_view: set[str] = set(stored.get("in_view", ()))  # Those that its prompt still holds.
        self.in_file: set[str] = set(stored.get("in_file", ()))  # Those of them that the host loaded by itself.
        self.from_start: set[str] = set(stored.get("from_start", ()))  # And those that came before any prompt.
        self.memories: set[str] = set(stored.get("memories", ()))  # The marks of those in the prompt.
        self.guided: bool = stored.get("guided", False)
        self.behind: bool = stored.get("behind", False)  # Whether it lacks rules of the work that is under way.

        self.loaded: dict[str, str] = stored.get("loaded", {})  # The instruction files in the prompt, by name.
        self.checked: str = stored.get("checked", "")  # The revision that they and `given` were compared with.
        self.outdated: dict[str, str] = stored.get("outdated", {})  # A notice, and its rule, for what they get wrong.
        self.untold: list[str] = stored.get("untold", [])  # Notices that wait for a briefing.
        self.cautions: list[str] = stored.get("cautions", [])  # What guards said of calls that they let through.
        self.verdicts: dict[str, Any] = stored.get("verdicts", {})  # The guards' last few, by their call.
        self.host: dict[str, Any] = stored.get("host", {})  # Whatever else its host's hook keeps.

    def save(self) -> None:
        state = {name: sorted(value) if isinstance(value, set) else value for name, value in vars(self).items()}
        state |= {"tags": self.recent(self.tags, MOST_TAGS), "files": self.recent(self.files, MOST_FILES)}
        del state["path"], state["is_new"]
        with suppress(OSError):
            files.write_json(self.path, state | {"format": FORMAT})

    def recent(self, turns: dict[str, int], most: int) -> dict[str, int]:
        latest = sorted(turns.items(), key=lambda item: item[1])[-most:]
        return {name: turn for name, turn in latest if self.turn - turn <= RECENT_TURNS}

    def came_up(self, tags: Iterable[str], paths: Iterable[str]) -> None:
        self.tags |= dict.fromkeys(tags, self.turn)
        self.files |= dict.fromkeys(paths, self.turn)

    def holds(self, rule: Rule) -> bool:
        held = self.given.get(rule.id), self.stale.get(rule.id, "")
        return rule.id in self.in_view and held == (rule.content, notes_of(rule))

    def give(self, rules: Iterable[Rule], *, in_file: bool = False) -> None:
        for rule in rules:
            if not self.holds(rule):
                self.take_back([rule.id])
                self.in_file |= {rule.id} if in_file else set()
            self.given[rule.id], self.stale[rule.id] = rule.content, notes_of(rule)
            self.versions[rule.id] = rule.version
            self.in_view.add(rule.id)

    def take_back(self, ids: Iterable[str]) -> None:
        """The prompt does not hold these rules after all."""
        gone = set(ids)
        for held in (self.in_view, self.in_file, self.from_start):
            held -= gone

    def held(self) -> dict[str, list[str]]:
        """What the server need not send. A rule with a note is asked for, to see if that still holds."""
        marks = {id: f"{id}:{self.versions.get(id)}" for id in self.in_view if not self.stale.get(id)}
        earlier = [mark for id, mark in marks.items() if id not in self.in_file]
        return {"earlier": [*earlier, *self.memories], "file": [marks[id] for id in marks.keys() & self.in_file]}

    def forget(self, *, keep_start: bool = False) -> None:
        """The prompt has lost what was said in it: all of it, or all but how the session began."""
        self.take_back(self.in_view - (self.from_start if keep_start else set()))
        self.memories, self.outdated, self.checked, self.behind = set(), {}, "", True
        self.guided &= keep_start

    def load(self, texts: Mapping[str, str]) -> None:
        """These are now all the instruction files in the prompt."""
        if any(texts.get(name) != text for name, text in self.loaded.items()):
            self.behind |= bool(self.in_file)
            self.take_back(self.in_file)
        if texts != self.loaded:
            self.loaded, self.checked = dict(texts), ""


def path_of(name: str) -> Path:
    return files.client_folder() / "sessions" / f"{files.name_for(name)}.json"


def read(path: Path) -> dict[str, Any]:
    stored = files.read_json(path)
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else {}


def forget_old_sessions() -> None:
    for path in path_of("").parent.glob("*.*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_FOR:
                path.unlink()
