"""Rules and memories for each event of a session, and the check before a tool call."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from openmemo.briefing import tool_calls
from openmemo.briefing.composing import compose, how_to_fetch
from openmemo.briefing.session import Session, forget_old_sessions
from openmemo.errors import NotConfigured, OpenMemoError
from openmemo.governed import NOT_THE_SAME_AS_NONE, Governed, notice, sendable
from openmemo.project import UNKNOWN, Project, branch_of, find_project
from openmemo.replies import Context
from openmemo.rulebook import Rule
from openmemo.rules.block import rules_section
from openmemo.rules.paths import paths_in
from openmemo.spool import Spool, listing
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
QUOTED, MOST_OUTSIDE = 300, 5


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
            head = [DENIAL + "".join(self.notices_of_outage(found))]
            composed = compose(head, unseen, [], self.host.cap, self.how_to_fetch(found, unseen))
            if unseen[0] not in composed.rules:  # Too long for any cap, and it must not deny the call for ever.
                composed = compose(head, unseen[:1], [], None)
            denial = composed.text
            self.session.give(composed.rules)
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
        extras = [memories_of(found), GUIDANCE if guide else ""]
        return self.finished(found, Briefing(self.composed(found, rules, extras, self.notices_of_outage(found))))

    def fetch(self, text: str, paths: list[str], budget: int | None, *, carry: bool = False) -> Context:
        tags = ([*self.session.tags] if carry else []) + [f"project:{name}" for name in self.projects_of(paths)]
        named = [*paths, *sorted(paths_in(text[:100_000]))]
        self.paths = [*named, *(self.session.files if carry else ())]
        try:
            self.memory = self.connect().using(session_id=self.session_id, branch=branch_of(self.folder))
            found = self.memory.context(text, files=self.paths, tags=tags, budget=budget)
        except OpenMemoError as error:
            found = Context(stale=True, warning=f"{error} {NOT_THE_SAME_AS_NONE}")
        self.session.came_up(tag_list(found.get("detected")), named)
        if found["stale"] and self.session.warned.get("outage") != self.session.turn:
            self.warn("outage", found["warning"])
        about = f"project {self.project.root}"
        if "tags" in found and "project" not in found["tags"] and about not in self.session.warned:
            self.warn(about, self.project_problem)
        if (failed := len(listing(Spool().failed_folder))) > self.session.warned.get("failed", 0):
            self.warnings.append(f"Refused writes from an outage: {failed}. `openmemo drain --status` says why.")
        self.session.warned["failed"] = failed
        return found

    def projects_of(self, paths: list[str]) -> set[str]:
        """This folder's, and those of other repositories that a tool call reaches into."""
        projects = [self.project]
        for folder in sorted({Path(path) for path in paths if Path(path).is_absolute()})[:MOST_OUTSIDE]:
            with suppress(NotConfigured, OSError, ValueError):
                projects.append(find_project(folder))
        self.session.projects |= {str(root): name for name, root in projects if name}
        return {self.session.projects.get(str(root), "") for _, root in projects} - {""}

    def warn(self, about: str, text: str) -> None:
        self.session.warned[about] = self.session.turn
        self.warnings.append(text)

    def notices_of_outage(self, found: Context) -> list[str]:
        return [notice(found["warning"])] if found["stale"] else []

    def composed(self, found: Context, rules: Sequence[Rule], extras: list[str], outage: list[str]) -> str:
        withdrawn = self.withdrawn(found)
        composed = compose([*outage, *withdrawn], rules, extras, self.host.cap, self.how_to_fetch(found, rules))
        for line in withdrawn.keys() & composed.notices:
            del self.session.given[withdrawn[line]]
        self.session.give(composed.rules)
        if missing := sum(not self.session.holds(rule) for rule in rules):
            self.warnings.append(f"{missing} of the rules that apply did not fit. The agent was told to fetch them.")
        return composed.text

    def how_to_fetch(self, found: Context, rules: Sequence[Rule]) -> str:
        if not rules:
            return ""
        known = self.memory.agent_id or self.memory.transport.credentials.agent
        agent = known or found["tags"].get("agent", ["default"])[0]
        tags = [tag for tag in tag_list(found["tags"]) if not tag.startswith("agent:")]
        return how_to_fetch(agent, tags, self.paths if any(rule.paths for rule in rules) else [])

    def withdrawn(self, found: Context) -> dict[str, str]:
        """A notice, and the id, for each rule that the agent was given and that no longer stands in those words."""
        applying = {rule.id: rule.content for rule in rules_of(found)}
        unsure = {id: text for id, text in self.session.given.items() if applying.get(id) != text}
        book = self.memory.rule_cache().load() if unsure and not found["stale"] else None
        if not (book and book.whole and book.revision == found["revision"]):
            return {}
        standing = {rule.id: rule.content for rule in book.rules}
        notices = {}
        for id, text in unsure.items():
            if standing.get(id) != text:
                change = "Reworded" if id in standing else "Withdrawn"
                notices[notice(f"{change}, so this text no longer binds you: {quoted(text)}")] = id
        return notices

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
    return f'"{line[:QUOTED]}..."' if len(line) > QUOTED else f'"{line}"'
