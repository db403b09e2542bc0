"""This machine's copy of the rule book, from which rules are matched while the server cannot be asked."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from openmemo import files
from openmemo.errors import OpenMemoError, Unreachable
from openmemo.rules import overrides, tags
from openmemo.rules.block import PRIORITIES as PRIORITIES
from openmemo.rules.block import by_priority
from openmemo.rules.outline import Layout
from openmemo.transport import Request, Transport

FORMAT = 1
MOST_DEPARTED = 1000


class Rule(NamedTuple):
    id: str
    version: int
    content: str
    priority: str
    tags: Collection[str] = ()
    paths: Collection[str] = ()
    stale_note: str = ""
    layout: Layout | None = None
    guards: Sequence[Mapping[str, str]] = ()
    overrides: Sequence[str] = ()
    scope_note: str = ""

    @classmethod
    def of(cls, cell: Any) -> "Rule":
        carried = [f"{name}:{value}" for name, values in cell["tags"].items() for value in values]
        more = cell.get("stale_note", ""), Layout.of(cell.get("layout")), cell.get("guards") or ()
        own = cell["id"], cell["version"], cell["content"], cell["priority"], carried, cell["paths"]
        return cls(*own, *more, cell.get("overrides") or (), cell.get("scope_note", ""))

    def as_cell(self) -> dict[str, Any]:
        layout = self.layout and self.layout._asdict()
        placed = {
            "section": list(self.layout.section) if self.layout else [],
            "layout": layout,
            "guards": [*self.guards],
            "overrides": [*self.overrides],
        }
        return self._asdict() | {"tags": tags.to_mapping(self.tags), "mandatory": True} | placed


class Book(NamedTuple):
    rules: list[Rule]
    vocabulary: list[dict[str, Any]]
    key_tags: list[str]
    key_projects: list[str]
    revision: str
    checked: float  # When the server last said that it was current.
    whole: bool  # False if the rules that name this agent are missing.
    retired: Sequence[dict[str, Any]] = ()  # Fingerprints of what rules once said.

    def stated(self, given: Iterable[str]) -> set[str]:
        """As the server has it: a key that is limited to projects names them all, unless the context names one."""
        stated = {tags.fold(name) + ":" + tags.fold(value) for name, _, value in (tag.partition(":") for tag in given)}
        stated |= set(self.key_tags)
        return stated if tags.within(stated, "project") else stated | {f"project:{name}" for name in self.key_projects}

    def match(self, text: str, paths: Iterable[str], given: Iterable[str]) -> tuple[list[Rule], set[str]]:
        """The rules that apply, and the tags that were detected."""
        from openmemo.rules import globs
        from openmemo.rules.detection import Cue, Detector
        from openmemo.rules.paths import paths_in

        named = {*paths, *paths_in(text)}
        cues = [Cue(cue["tag"], cue["words"], tuple(cue["paths"])) for cue in self.vocabulary]
        cues += map(Cue, tags.within({tag for rule in self.rules for tag in rule.tags}, *tags.TRIGGERING))
        detected = Detector(cues).detect(text, globs.spellings(named))
        found = overrides.for_task(self.rules, self.stated(given) | detected, named)
        return [rule._replace(scope_note=note) for rule, note in found], detected


class RuleCache:
    """One file for all the agents of a key, and a small one for each agent."""

    def __init__(self, transport: Transport, agent: str | None) -> None:
        self.transport, self.agent = transport, agent
        credentials, self.folder = transport.credentials, files.client_folder() / "rules"
        self.common = self.folder / f"{credentials.fingerprint}.json"
        self.own = self.folder / credentials.fingerprint / f"{files.name_for(agent or '')}.json"

    def keep_up(self, revision: str, seconds: float = 30) -> None:
        """Bring the copy up to `revision`. Failing leaves the older copy, and the next call tries again."""
        with suppress(OpenMemoError, OSError):
            if (read(self.own) or {}).get("revision") == revision and self.common.exists():
                self.own.touch()
            else:
                self.refresh(seconds)

    def refresh(self, seconds: float) -> None:
        """Ask the server for what has changed. Raises OpenMemoError or OSError."""
        before, before_own = read(self.common) or {}, read(self.own) or {}
        copy = self._ask(before.get("revision") or None, seconds)
        texts = [*before.get("rules", ()), *before_own.get("rules", ())]
        own = {name: copy[name] for name in ("format", "tags", "projects")}
        own |= _readable(copy["own_rules"], texts, copy["revision"])
        if copy["rules"] is not None:
            common = {name: copy.get(name) or [] for name in ("format", "vocabulary", "retired")}
            common |= _readable(copy["rules"], texts, copy["revision"]) | {"departed": _departed(before, copy)}
            files.write_json(self.common, common | {"url": self.transport.credentials.url})
            own["revision"] = own["revision"] and common["revision"]
        files.write_json(self.own, own | {"fetched": time.time()})

    def fetch_guarded(self, seconds: float) -> Book:
        """Return the rules that have guards straight from the server, for where no copy can be kept."""
        copy = self._ask(None, seconds)
        rules = [Rule.of(rule) for rule in (*copy["own_rules"], *copy["rules"]) if _bears_on_guards(rule)]
        return Book(rules, [], copy["tags"], copy["projects"], copy["revision"], time.time(), whole=True)

    def _ask(self, known: str | None, seconds: float) -> dict[str, Any]:
        request = Request("GET", "rulebook", query={"revision": known, "agent_id": self.agent})
        if "own_rules" not in (copy := self.transport.attempt(request, seconds)):
            raise Unreachable(f"{self.transport.credentials.url} did not answer as OpenMemo does.")
        return copy | {"format": FORMAT}

    def key_projects(self) -> list[str]:
        return (read(self.own) or {}).get("projects", [])

    def load(self, *, guarded: bool = False) -> Book | None:
        """Return the copy, or None. A key that was never accepted gets another key's rules for every agent.

        With `guarded`, it has only the rules with guards, and the exceptions, which may lift those.
        """
        common, path = _guarded_part(self.common) if guarded else read(self.common), self.common
        own = read(self.own) if common else None
        if not common:
            others = ((read(file), file) for file in sorted(self.folder.glob("*.json"), key=changed, reverse=True))
            url = self.transport.credentials.url
            common, path = next((pair for pair in others if pair[0] and pair[0]["url"] == url), (None, path))
        if not common:
            return None
        stored = common["rules"]
        if own:  # Another agent of the key may have fetched a newer book, in which a rule names this agent.
            since = own.get("fetched", 0) if own["revision"] != common["revision"] else float("inf")
            stored = [*own["rules"], *(rule for rule in common.get("departed", ()) if rule["left"] > since), *stored]
        stored = sorted({rule["id"]: rule for rule in stored}.values(), key=lambda rule: rule["sequence"])
        active = [rule for rule in stored if not _has_lapsed(rule) and (_bears_on_guards(rule) or not guarded)]
        return Book(
            rules=by_priority(map(Rule.of, active)),
            vocabulary=common["vocabulary"],
            key_tags=own["tags"] if own else [],
            key_projects=own["projects"] if own else [],
            revision=(own or common)["revision"],
            checked=changed(self.own if own else path),
            whole=bool(own),
            retired=common.get("retired", ()),
        )


def _bears_on_guards(rule: dict[str, Any]) -> bool:
    return bool(rule.get("guards") or rule.get("overrides"))


def _has_lapsed(rule: dict[str, Any]) -> bool:
    if not rule["expires_at"]:
        return False
    from datetime import datetime  # Not at the top, for a hook's sake.

    return datetime.fromisoformat(rule["expires_at"]).timestamp() <= time.time()


def _guarded_part(common: Path) -> dict[str, Any] | None:
    """Every tool call reads this, so it is kept apart from the whole book, and made again when that has changed."""
    try:
        found = common.stat()
    except OSError:
        return None
    path, source = common.with_suffix(".guards"), [found.st_mtime_ns, found.st_size, found.st_ino]
    if (part := read(path)) and part["source"] == source:
        return part
    if part := read(common):
        part |= {name: list(filter(_bears_on_guards, part.get(name, ()))) for name in ("rules", "departed")}
        part |= {"vocabulary": [], "retired": [], "source": source}
        with suppress(OSError):
            files.write_json(path, part)
    return part


def _readable(rules: list[dict[str, Any]], earlier: list[dict[str, Any]], revision: str) -> dict[str, Any]:
    """A rule that the server cannot decrypt keeps the text that it had here. Without one, the copy is not current."""
    texts = {(rule["id"], rule["version"]): rule for rule in earlier}
    rules = [texts.get((rule["id"], rule["version"]), rule) if "unreadable" in rule else rule for rule in rules]
    return {"rules": rules, "revision": "" if any("unreadable" in rule for rule in rules) else revision}


def _departed(before: dict[str, Any], copy: dict[str, Any]) -> list[dict[str, Any]]:
    """The rules that were once for every agent of the key, and may now be for some."""
    withdrawn = {old["id"] for old in copy.get("retired") or () if not old["replaced"]}
    accounted_for = withdrawn | {rule["id"] for rule in copy["rules"]}
    earlier = [*before.get("departed", ()), *(rule | {"left": time.time()} for rule in before.get("rules", ()))]
    return [rule for rule in earlier if rule["id"] not in accounted_for][-MOST_DEPARTED:]


def read(path: Path) -> dict[str, Any] | None:
    stored = files.read_json(path)
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else None


def changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return time.time()
