"""Rules and memories for each event of a session, and the check before a tool call."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from openmemo.briefing import tool_calls
from openmemo.briefing.composing import compose
from openmemo.briefing.session import Session, forget_old_sessions
from openmemo.errors import NotConfigured, OpenMemoError
from openmemo.governed import NOT_THE_SAME_AS_NONE, Governed, notice, sendable
from openmemo.project import UNKNOWN, Project, find_project
from openmemo.replies import Context
from openmemo.rulebook import Rule
from openmemo.rules.block import rules_section
from openmemo.rules.paths import paths_in
from openmemo.tagging import tag_list
from openmemo.transport import Request

GUIDANCE = notice(
    "When you settle a decision, learn a lasting fact or a preference, or are corrected, save it with memory_write. "
    "If it should bind every agent, propose it with mandatory=true. If a rule is wrong, use memory_flag. A person "
    "decides both. Before you leave work unfinished, use memory_handoff."
)
DENIAL = notice(
    "This call was stopped once, so that you read these rules first. If they allow it, make it again. "
    "If not, find another way, or ask the user."
)
RESERVED = 1500  # Characters of a cap that memories leave for notices and guidance.
QUOTED = 300


class Host(NamedTuple):
    cap: int | None = None  # Characters.
    keeps_turns: bool = False  # Whether a briefing stays in the prompt after its turn.
    hears_tools: bool = False  # Whether a tool call that is allowed can bring a briefing.


class Briefing(NamedTuple):
    context: str = ""
    warning: str = ""  # For the person.
    denial: str = ""


class Briefer:
    """For one event. Whatever fails, it warns: silence would be taken for "no rules"."""

    def __init__(
        self, connect: Callable[[], Governed], host: Host, folder: str, session: str, parent: str = ""
    ) -> None:
        self.connect, self.host, self.session_id = connect, host, sendable(session)[-200:]
        self.session = Session(session, parent)
        if self.session.is_new:
            forget_old_sessions()
        self.folder = Path(folder or self.session.folder).absolute()
        self.session.folder = str(self.folder)
        self.warnings: list[str] = []
        self.project_problem = UNKNOWN
        try:
            self.project = find_project(self.folder)
        except NotConfigured as error:
            self.project, self.project_problem = Project("", self.folder), f"{error} Its project's rules are missing."

    def start(self) -> Briefing:
        """A session or a subagent begins, or was compacted. It gets the rules of the work that is under way."""
        self.session.in_view.clear()
        self.session.warned.clear()
        return self.brief("", carry=True, guide=True)

    def prompt(self, text: str) -> Briefing:
        self.session.turn += 1
        if self.host.keeps_turns:
            return self.brief(text, carry=False, guide=self.session.is_new)
        self.session.in_view.clear()  # So "go ahead" must bring the rules of what is going ahead.
        return self.brief(text, carry=True, guide=True)

    def tool(self, name: str, arguments: Any) -> Briefing:
        if tool_calls.is_ours(name):
            return Briefing()
        text, paths = tool_calls.describe(name, arguments, self.folder, self.project.root)
        found = self.fetch(text, paths, budget=0)
        unseen = [rule for rule in rules_of(found) if not self.session.holds(rule)]
        context = denial = ""
        if any(rule.priority == "critical" for rule in unseen):
            denial = "".join([DENIAL, *self.notices_of_outage(found), rules_section(unseen)])
            self.session.give(unseen)
        elif self.host.hears_tools:
            context = self.composed(found, unseen, [], outage=self.notices_of_outage(found) if self.warnings else [])
        return self.finished(found, Briefing(context, denial=denial))

    def brief(self, text: str, *, carry: bool, guide: bool) -> Briefing:
        budget = self.host.cap and max(self.host.cap - RESERVED, 0) // 4
        found = self.fetch(text, [], budget, carry=carry)
        # What the prompt already holds is the first to go if room is short.
        rules = sorted(rules_of(found), key=lambda rule: (rule.priority != "critical", self.session.holds(rule)))
        if self.host.cap is None or len(found.get("block", "")) <= self.host.cap - RESERVED:
            rules = rules_of(found)
        context = self.composed(found, rules, [memories_of(found), GUIDANCE * guide], self.notices_of_outage(found))
        return self.finished(found, Briefing(context))

    def fetch(self, text: str, paths: list[str], budget: int | None, *, carry: bool = False) -> Context:
        tags, files = (self.session.recent(each) if carry else {} for each in (self.session.tags, self.session.files))
        try:
            self.memory = self.connect().using(project=self.project.name, session_id=self.session_id)
            found = self.memory.context(text, files=[*paths, *files], tags=list(tags), budget=budget)
        except OpenMemoError as error:
            found = Context(stale=True, warning=f"{error} {NOT_THE_SAME_AS_NONE}")
        self.session.came_up(tag_list(found.get("detected")), [*paths, *sorted(paths_in(text[:100_000]))])
        if found["stale"] and self.session.warned.get("outage") != self.session.turn:
            self.warn("outage", found["warning"])
        if "tags" in found and "project" not in found["tags"] and "project" not in self.session.warned:
            self.warn("project", self.project_problem)
        return found

    def warn(self, about: str, text: str) -> None:
        self.session.warned[about] = self.session.turn
        self.warnings.append(text)

    def notices_of_outage(self, found: Context) -> list[str]:
        return [notice(found["warning"])] if found["stale"] else []

    def composed(self, found: Context, rules: Sequence[Rule], extras: list[str], outage: list[str]) -> str:
        withdrawn = self.withdrawn(found)
        made = compose([*outage, *withdrawn], rules, extras, self.host.cap)
        for said in withdrawn.keys() & made.notices:
            del self.session.given[withdrawn[said]]
        self.session.give(made.rules)
        if missing := sum(not self.session.holds(rule) for rule in rules):
            self.warnings.append(f"{missing} of the rules that apply did not fit. The agent was told to fetch them.")
        return made.text

    def withdrawn(self, found: Context) -> dict[str, str]:
        """A notice, and the id, for each rule that the agent was given and that no longer stands in those words."""
        applying = {rule.id: rule.content for rule in rules_of(found)}
        unsure = {id: text for id, text in self.session.given.items() if applying.get(id) != text}
        book = self.memory.rule_cache().load() if unsure and not found["stale"] else None
        if not (book and book.whole and book.revision == found["revision"]):
            return {}
        standing = {rule.id: rule.content for rule in book.rules}
        return {
            notice(
                f"{'Reworded' if id in standing else 'Withdrawn'}, so this text no longer binds you: {quoted(text)}"
            ): id
            for id, text in unsure.items()
            if standing.get(id) != text
        }

    def finished(self, found: Context, briefing: Briefing) -> Briefing:
        self.session.save()
        cut = [rule.id for rule in rules_of(found) if not self.session.holds(rule)]
        if cut and found.get("receipt_id"):
            with suppress(OpenMemoError):
                report = self.memory.identity(None) | {"rules": cut}
                self.memory.transport.attempt(Request("POST", f"receipts/{found['receipt_id']}/cut", report), 1)
        return briefing._replace(warning="OpenMemo: " + " ".join(self.warnings) if self.warnings else "")


def rules_of(found: Context) -> list[Rule]:
    return list(map(Rule.of, found.get("rules", [])))


def memories_of(found: Context) -> str:
    return "" if found["stale"] else found["block"].removeprefix(rules_section(rules_of(found)))


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line[:QUOTED]}{"..." * (len(line) > QUOTED)}"'
