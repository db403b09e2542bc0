"""Rules and memories for each event of a session, and the check before a tool call."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from openmemo.briefing import TRIAL, changes, tool_calls
from openmemo.briefing.changes import QUOTED as QUOTED
from openmemo.briefing.changes import quoted as quoted
from openmemo.briefing.composing import Composed, compose, compose_parts, fitting, how_to_fetch, size
from openmemo.briefing.guarding import Verdict, inspect
from openmemo.briefing.hook_verdicts import decide_once, guarded_rules
from openmemo.briefing.loaded import Loaded
from openmemo.briefing.place import MOST_OUTSIDE as MOST_OUTSIDE
from openmemo.briefing.place import Place
from openmemo.briefing.session import Session, forget_old_sessions
from openmemo.errors import OpenMemoError
from openmemo.governed import NOT_THE_SAME_AS_NONE, Governed, notice, sendable
from openmemo.rulebook import Rule
from openmemo.rules.block import memories_section, rules_section
from openmemo.spool import Spool, listing
from openmemo.tagging import tag_list
from openmemo.transport import Request

if TYPE_CHECKING:
    from openmemo.replies import Context

GUIDANCE = notice(
    "Save decisions, lasting facts and corrections with memory_write; mandatory=true proposes a rule. "
    "Report a wrong rule with memory_flag. Leave unfinished work with memory_handoff."
)
DENIAL = notice(
    "This call was stopped once, so that you read these rules first. If they allow it, make it again. "
    "If not, find another way, or ask the user."
)
ROOM_FOR_A_NOTICE, MOST_CAUTIONS = 500, 5
RESERVED = 1500  # Characters of a cap that memories leave for notices and guidance.
# Some hosts put a briefing in front of the next prompt, where each rule's words would trigger others.
OWN_WORDS = re.compile(
    r"(?:<|&lt;)(rules|memories)(?:>|&gt;)\n(?:Your team's rules|Quoted from memory)\. "
    r"(?:(?!(?:<|&lt;)/?\1(?:>|&gt;)\n).)*(?:<|&lt;)/\1(?:>|&gt;)\n?|\[OpenMemo\] [^\n]*\n?",
    re.S,
)
# Given the rules that an event brings, it notes in the session the files that the host loads for that event.
Loads = Callable[[list[Rule]], None]


class Host(NamedTuple):
    cap: int | None = None  # Characters in one value.
    keeps_turns: bool = False  # Whether a briefing stays in the prompt after its turn.
    hears_tools: bool = False  # Whether a tool call that is allowed can bring a briefing.
    name: str = ""
    values: int = 1  # How many it takes for this event.
    denial_cap: int | None = None  # If it is given, rules that overflow `cap` on a tool call come in a denial.
    has_model_hook: bool = False  # Whether `model_call` may be asked.
    rebuilds: bool = False  # Whether `model_call` puts the rules in every prompt, so that no briefing has to.
    can_ask: bool = False  # Whether a hook can have it put a tool call to the person.


class Briefing(NamedTuple):
    context: str = ""
    warning: str = ""  # For the person.
    denial: str = ""
    question: str = ""  # The call may be made only if the person agrees to this.


class Briefer:
    """For one event. Whatever fails, it warns: silence would be taken for "no rules"."""

    def __init__(
        self, connect: Callable[[], Governed], host: Host, folder: str, session: str, parent: str = ""
    ) -> None:
        self.connect, self.host, self.session_id = connect, host, sendable(session)[-200:]
        self.is_trial = session.startswith(TRIAL)
        self.session = Session(session, parent)
        if self.session.is_new:
            forget_old_sessions()
        self.folder = Path(sendable(folder) or self.session.folder).absolute()
        self.session.folder = str(self.folder)
        self.place = Place(self.folder, self.session.projects)
        self.project = self.place.project
        self.warnings: list[str] = []
        self.verdict: Verdict | None = None
        self.parts: list[Composed] = []  # Of the briefing, whose `context` is the first.

    @cached_property
    def memory(self) -> Governed:
        memory = self.place.connected(self.connect().using(session_id=self.session_id))
        memory.host = "" if self.is_trial else self.host.name
        return memory

    def start(self) -> Briefing:
        """A session or a subagent begins, or was compacted. It gets the rules of the work that is under way."""
        self.session.forget()
        self.session.warned.clear()
        briefing = self.brief("")
        self.session.from_start = self.session.in_view - self.session.in_file
        self.session.save()
        return briefing

    def prompt(self, text: str, loads: Loads | None = None) -> Briefing:
        self.session.turn += 1
        if self.host.rebuilds:  # They were in each model call of the last turn.
            self.session.cautions = []
        if not self.host.keeps_turns:
            self.session.forget()
        return self.brief(OWN_WORDS.sub("", text), loads)

    def overhear(self, text: str) -> Briefing:
        """A prompt, on a host that lets nothing be added to it. Its rules come with the next tool call."""
        self.session.turn += 1
        found = self.fetch(text, [], budget=0, carry=True)
        self.unseen(found)
        self.session.behind |= bool(self.warnings)  # So that an outage is said then too.
        return self.finished(found, Briefing())

    def lose_prompt(self) -> Briefing:
        """A compaction that nothing can be added to. What the next event brings comes after its summary."""
        self.session.forget()
        self.session.save()
        return Briefing()

    def tool(self, name: str, arguments: Any, loads: Loads | None = None) -> Briefing:
        try:
            return self._before_tool(name, arguments, loads)
        except Exception as error:  # A hook that fails lets the call through.
            if (verdict := self.verdict or self.verdict_on(name, arguments, {"stale": True})).may_run:
                raise
            return self.guarded(verdict)._replace(warning=f"OpenMemo's hook failed, but for its guards: {error!r}")

    def _before_tool(self, name: str, arguments: Any, loads: Loads | None) -> Briefing:
        if tool_calls.is_ours(name):
            return self.finished({}, self.guarded(self.verdict_on(name, arguments, {})))
        text, paths = tool_calls.describe(name, arguments, self.folder, self.project.root)
        found = self.fetch(text, paths, budget=0, carry=self.session.behind and self.host.keeps_turns)
        unseen, outage = self.unseen(found), self.notices_of_outage(found)
        # A file that comes with the call's result is too late for a critical rule.
        unseen = unseen if any(map(stops_once, unseen)) else self.after_loading(found, unseen, loads)
        stopping = self.stopping(unseen)
        verdict = self.verdict_on(name, arguments, found, held_back=bool(stopping))
        if stopping and not verdict.message:
            told, outage = Briefing(denial=self.denial(found, stopping, outage)), []
        else:
            told, stopping = self.guarded(verdict), []
        beside = [rule for rule in unseen if rule not in stopping and not self.session.holds(rule)]
        if self.host.rebuilds:
            self.give(beside)
        elif self.host.hears_tools and (beside or not told.denial):
            told = told._replace(context=self.composed(found, beside, [], outage if self.warnings else []))
        return self.finished(found, told)

    def verdict_on(self, name: str, arguments: Any, found: Context, *, held_back: bool = False) -> Verdict:
        """A call that is `held_back` meets only `deny` now, and the other guards when it is made again."""
        try:
            book = guarded_rules(self.memory.rule_cache(), found, self.warnings.append)
        except OpenMemoError:  # There is no key, which the briefing says.
            return Verdict()
        inspection = inspect(self.memory, self.place, book, name, arguments)
        if not inspection or (held_back and inspection.action != "deny"):
            return Verdict()
        self.verdict = decide_once(inspection, self.session, can_ask=self.host.can_ask, online=not found.get("stale"))
        return self.verdict

    def guarded(self, verdict: Verdict) -> Briefing:
        """A verdict that lets the call through goes into the next thing that the agent is told."""
        if verdict.outcome == "asked":
            return Briefing(question=verdict.message)
        if verdict.outcome == "denied":
            self.give(verdict.rules)
            return Briefing(denial=verdict.message)
        if verdict.outcome == "warned":
            self.warnings.append(f"A call went against the rule {quoted(verdict.rules[0].content)}")
        self.session.cautions = [*self.session.cautions, *filter(None, [verdict.message])][-MOST_CAUTIONS:]
        return Briefing()

    def stopping(self, unseen: list[Rule]) -> list[Rule]:
        """Return the rules that deny a call, and come in the denial."""
        critical = list(filter(stops_once, unseen))
        if self.host.denial_cap and self.host.cap:  # Also those that one value cannot hold.
            others = [rule for rule in unseen if rule not in critical]
            fit = compose([], others, [], self.host.cap - ROOM_FOR_A_NOTICE).rules
            return [rule for rule in unseen if rule not in fit]
        return unseen if critical and not self.host.rebuilds else critical

    def narrow(self) -> None:
        """A prompt that is rebuilt was compacted, so from now on it holds only the rules of the work under way."""
        kept = self.session.cells
        self.session.forget()
        self.session.cells = {}
        self.give(self.unseen(found := self.fetch("", [], budget=0, carry=True)))
        self.session.cells = self.session.cells if "tags" in found else kept
        self.finished(found, Briefing())

    def model_call(self, loaded: Mapping[str, str]) -> str:
        """Return the rules of this session's work that a model call lacks, given the instruction files in it."""
        files, notices = Loaded(loaded), self.session.outdated
        if loaded != self.session.loaded or not self.session.checked:
            with suppress(OpenMemoError):
                if book := self.connect().rule_cache().load():
                    stated = book.stated([f"project:{self.project.name}"])
                    notices = dict(changes.outdated_in_files(files, book, stated, self.session.folder))
        outdated = set(notices.values())
        rules = [Rule.of(cell) for id, cell in self.session.cells.items() if id in self.session.given]
        lacking = [rule for rule in rules if rule.id in outdated or not files.has(rule)]
        return "".join([*notices, rules_section(lacking), *self.session.cautions])

    def brief(self, text: str, loads: Loads | None = None, *, carry: bool = True, guide: bool = True) -> Briefing:
        """Whatever the prompt lacks of the rules for a text and the last turns' work, and memories that bear on it."""
        budget = self.host.cap and max(self.host.cap - RESERVED, 0) // 4
        found = self.fetch(text, [], budget, carry=carry)
        rules = self.after_loading(found, self.unseen(found), loads)
        marks, memories = self.new_memories(found)
        guidance = GUIDANCE if guide and not self.session.guided else ""
        context = self.composed(found, rules, [memories, guidance], self.notices_of_outage(found))
        said = "".join(part.text for part in self.parts)
        self.session.memories.update(marks if memories in said else ())
        self.session.guided |= GUIDANCE in said
        return self.finished(found, Briefing(context))

    def fetch(self, text: str, paths: list[str], budget: int | None, *, carry: bool = False) -> Context:
        named = [*paths, *self.place.from_inner_roots(paths), *self.place.paths_in(text)]
        self.paths = [*named, *(self.session.files if carry else ())]
        # A memory that stays in the prompt is paid for on every later turn.
        options = {"held": self.session.held(), "focused": self.host.keeps_turns or self.host.has_model_hook}
        options |= {} if budget is None else {"budget": budget}
        try:
            projects = self.projects_of(paths)
            tags = [*(self.session.tags if carry else ()), *(f"project:{name}" for name in projects)]
            found = self.memory.governed("context", text, self.paths, tags, None, options)
            self.hear_of_changes(found)
        except OpenMemoError as error:
            found, projects = {"stale": True, "warning": f"{error} {NOT_THE_SAME_AS_NONE}"}, set()
        others = (f"project:{name}" for name in projects - {self.project.name})
        self.session.came_up([*tag_list(found.get("detected")), *others], named)
        self.session.behind &= not carry
        if found["stale"] and self.session.warned.get("outage") != self.session.turn:
            self.warn("outage", found["warning"])
        about = f"project {self.project.root}"
        if "tags" in found and "project" not in found["tags"] and about not in self.session.warned:
            self.warn(about, self.place.problem)
        if (failed := len(listing(Spool().failed_folder))) > self.session.warned.get("failed", 0):
            self.warnings.append(f"Refused writes from an outage: {failed}. `openmemo drain --status` says why.")
        self.session.warned["failed"] = failed
        return found

    def hear_of_changes(self, found: Context) -> None:
        """Compare what the agent has read with the rule book, if either has changed."""
        revision = found.get("revision", "unknown")
        if "tags" in found and revision != self.session.checked and (book := self.memory.rule_cache().load()):
            current = book.whole and book.revision == revision
            changes.catch_up(self.session, book, tag_list(found["tags"]), current=current)
            self.session.checked = revision if current or found["stale"] else ""

    def unseen(self, found: Context) -> list[Rule]:
        """Return the rules that the prompt lacks. Those in the host's own files count as given, except in a trial."""
        loaded = Loaded({} if self.is_trial else self.session.loaded)
        outdated, rules = set(self.session.outdated.values()), rules_of(found)
        self.give([rule for rule in rules if self.session.holds(rule)])  # Only its version is new.
        rules = [rule for rule in rules if not self.session.holds(rule)]
        self.give([rule for rule in rules if rule.id not in outdated and loaded.has(rule)], in_file=True)
        return [rule for rule in rules if not self.session.holds(rule)]

    def after_loading(self, found: Context, unseen: list[Rule], loads: Loads | None) -> list[Rule]:
        if not (unseen and loads):
            return unseen
        loads(unseen)
        self.hear_of_changes(found)
        return self.unseen(found)

    def give(self, rules: Sequence[Rule], *, in_file: bool = False) -> None:
        self.session.give(rules, in_file=in_file)
        self.session.cells |= {rule.id: rule.as_cell() for rule in rules if self.host.has_model_hook}

    def new_memories(self, found: Context) -> tuple[list[str], str]:
        """Return the marks and the section of the memories that the host's own files do not say."""
        loaded, new = Loaded(self.session.loaded), []
        for entry in found.get("entries", []):
            if loaded.says(entry["as_written"]):
                self.session.memories.update(entry["marks"])
            elif not self.session.memories.issuperset(entry["marks"]):
                new.append(entry)
        room = self.host.cap - size(memories_section([""])) if self.host.cap else float("inf")
        new = fitting(new, room, lambda entry: entry["text"])
        return [mark for entry in new for mark in entry["marks"]], memories_section([entry["text"] for entry in new])

    def projects_of(self, paths: list[str]) -> set[str]:
        return self.place.projects_of(paths, self.memory)

    def withdrawn(self, found: Context) -> dict[str, str]:
        """Return the notices that wait to be told, each with its rule's id where it is about a file."""
        self.hear_of_changes(found)
        return {line: self.session.outdated.get(line, "") for line in self.session.untold}

    def warn(self, about: str, text: str) -> None:
        self.session.warned[about] = self.session.turn
        self.warnings.append(text)

    def notices_of_outage(self, found: Context) -> list[str]:
        return [notice(found["warning"])] if found["stale"] else []

    def denial(self, found: Context, rules: list[Rule], outage: list[str]) -> str:
        head = [DENIAL + "".join(outage)]
        composed = compose(head, rules, [], self.host.denial_cap or self.host.cap, self.how_to_fetch(found, rules))
        if rules[0] not in composed.rules:  # Too long for any cap, and it must not deny the call for ever.
            composed = compose(head, rules[:1], [], None)
        self.give(composed.rules)
        return composed.text

    def composed(self, found: Context, rules: Sequence[Rule], extras: list[str], outage: list[str]) -> str:
        if self.host.rebuilds:
            self.give(rules)
            self.session.untold = [line for line in self.session.untold if line not in self.session.outdated]
            rules = []
        notices, how = [*outage, *self.session.cautions, *self.withdrawn(found)], self.how_to_fetch(found, rules)
        self.parts = compose_parts(notices, rules, extras, self.host.cap, self.host.values, how)
        told = {line for part in self.parts for line in part.notices}
        self.session.untold = [line for line in self.session.untold if line not in told]
        self.session.cautions = [line for line in self.session.cautions if line not in told]
        sent = {rule.id for part in self.parts for rule in part.rules}
        self.give([rule for rule in rules if rule.id in sent])
        if missing := len(rules) - len(sent):
            self.warnings.append(f"{missing} of the rules that apply did not fit. The agent was told to fetch them.")
        return self.parts[0].text

    def how_to_fetch(self, found: Context, rules: Sequence[Rule]) -> str:
        if not rules:
            return ""
        known = self.memory.agent_id or self.memory.transport.credentials.agent
        agent = known or found["tags"].get("agent", ["default"])[0]
        tags = [tag for tag in tag_list(found["tags"]) if not tag.startswith("agent:")]
        return how_to_fetch(agent, tags, self.paths if any(rule.paths for rule in rules) else [])

    def finished(self, found: Context, briefing: Briefing) -> Briefing:
        cut = [rule.id for rule in rules_of(found) if not self.session.holds(rule)]
        in_file = [rule.id for rule in rules_of(found) if rule.id in self.session.in_file]
        self.session.behind |= bool(cut)
        self.session.save()
        if (cut or in_file) and found.get("receipt_id"):
            with suppress(OpenMemoError):
                report = self.memory.identity(None) | {"rules": cut, "in_file": in_file}
                self.memory.transport.attempt(Request("POST", f"receipts/{found['receipt_id']}/cut", report), 1)
        return briefing._replace(warning="OpenMemo: " + " ".join(self.warnings) if self.warnings else "")


def is_critical(rule: Rule) -> bool:
    return rule.priority == "critical"


def stops_once(rule: Rule) -> bool:
    """Whether a call that brings it is denied so that it is read first. A guard stops just the calls that break it."""
    return is_critical(rule) and all(guard["action"] == "warn" for guard in rule.guards)


def rules_of(found: Context) -> list[Rule]:
    return list(map(Rule.of, found.get("rules", [])))


def memories_of(found: Context) -> str:
    return "" if found["stale"] else found["block"].removeprefix(rules_section(rules_of(found)))
