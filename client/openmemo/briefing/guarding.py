"""The guards' verdict on a tool call, from this machine's copy of the rule book."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from openmemo import files
from openmemo.briefing.changes import quoted
from openmemo.briefing.place import Place
from openmemo.errors import OpenMemoError
from openmemo.governed import Governed, notice, sendable
from openmemo.rulebook import Book, Rule
from openmemo.rules.block import rules_section
from openmemo.transport import Request, given

if TYPE_CHECKING:
    from openmemo.guards.calls import Call
    from openmemo.guards.matching import Match, Site

LONGEST_DETAIL, MOST_MATCHES = 20_000, 100
PATIENCE = 1.0  # Seconds for each of the two requests that follow a match.
STOPPED = "A rule stopped this call, and will stop it every time."
NEEDS_CONSENT = "This call needs a person's consent, and nobody can be asked from here, so it was stopped."
UNREAD = "The command could not be parsed, and it mentions a guarded program. Check its quotes and brackets."
NO_WAY_AROUND = "Do not reach the same result with another command or tool. Do the task without it, or tell the user."


class Verdict(NamedTuple):
    """`outcome` is clear if no guard matched; or warned, asked, denied, or allowed by an exception."""

    outcome: str = "clear"
    message: str = ""  # For the model; or, when it is asked, for the person.
    rules: Sequence[Rule] = ()
    id: str = ""  # Of the violation, by which to ask for an exception.

    @property
    def may_run(self) -> bool:
        return self.outcome in ("clear", "warned", "allowed")


class Inspection:
    """One call, and the guards that it meets."""

    def __init__(
        self, memory: Governed, place: Place, book: Book | None, tool: str, arguments: Any, tags: Iterable[str] = ()
    ) -> None:
        self.memory, self.place = memory, place
        self.matches: list[Match[Rule]] = []
        if book and book.rules:  # The imports are slow, and many teams have no guard.
            from openmemo.guards.calls import Call
            from openmemo.guards.disk import LocalDisk
            from openmemo.guards.matching import matches

            self.call: Call = Call(tool, arguments, place.folder.as_posix(), place.project.root.as_posix(), LocalDisk())
            self.matches = matches(book.rules, self.call, self._sites(book, list(tags)))[:MOST_MATCHES]

    @property
    def action(self) -> str:
        return self.matches[0].action if self.matches else ""

    def _sites(self, book: Book, tags: list[str]) -> list[Site]:
        from openmemo.guards.matching import Site

        def site(name: str, root: Path, *, is_home: bool) -> Site:
            return Site(root.as_posix(), book.stated([*tags, *([f"project:{name}"] if name else [])]), is_home)

        name, root = self.place.project
        homes = {name: root} | {outer: root.parents[way.count("/")] for outer, way in self.memory.superprojects.items()}
        folders = [f"{self.call.absolute(at)}/" for command in self.call.commands for at in command.folders]
        others = self.place.other_projects([*folders, *(f"{change.path}/" for change in self.call.changes)])
        sites = [site(*home, is_home=True) for home in homes.items()]
        return sites + [site(*other, is_home=False) for other in others]

    def decide(self, *, can_ask: bool, online: bool, held_back: bool = False) -> Verdict:
        """Use up an exception if there is one, and record the matches.

        A call that is `held_back` is denied anyway, so only a `deny` guard has anything to say of it.
        """
        if not self.matches:
            return Verdict()
        violation = os.urandom(16).hex()
        if held_back and self.action != "deny":
            self._record(violation, "denied", {}, online=online)
            return Verdict("denied", id=violation)
        exception = self._use_exception() if online and self.action != "warn" else {}
        outcome = {"deny": "denied", "ask": "asked" if can_ask else "denied", "warn": "warned"}[self.action]
        outcome = "allowed" if exception.get("status") == "used" else outcome
        self._record(violation, outcome, exception, online=online)
        rules = [match.rule for match in self.matches if outcome != "denied" or match.action != "warn"]
        return Verdict(outcome, self._message(outcome, rules, violation, exception), rules, violation)

    def _described(self) -> dict[str, Any]:
        """The digest tells one call from another, whatever is masked or cut."""
        call = self.call
        return self.memory.identity(None) | {"digest": files.name_for(call.tool, call.folder, call.detail)}

    def _use_exception(self) -> dict[str, Any]:
        stopping = [match.rule.id for match in self.matches if match.action != "warn"]
        with suppress(OpenMemoError):
            request = Request("POST", "exceptions/use", self._described() | {"rules": stopping})
            return self.memory.transport.attempt(request, PATIENCE)
        return {}

    def _record(self, violation: str, outcome: str, exception: dict[str, Any], *, online: bool) -> None:
        from openmemo.secret_detection import masked_command

        call, place = self.call, self.place
        inside = f"{call.folder}/".startswith(f"{call.root}/")
        body = {
            "id": violation,
            "outcome": outcome,
            "tool": sendable(call.tool)[:200],
            "detail": masked_command(sendable(call.detail[: LONGEST_DETAIL + 1000]))[: LONGEST_DETAIL + 1],
            "folder": sendable(call.folder.removeprefix(call.root).lstrip("/") if inside else call.folder)[-1000:],
            "project": place.project.name,
            "host": self.memory.host,
            "exception_id": exception["review_id"] if outcome == "allowed" else None,
            "matches": [
                {"rule_id": match.rule.id, "version": match.rule.version, "guard": match.guard, "action": match.action}
                for match in self.matches
            ],
        }
        request = Request("POST", "violations", self._described() | given(body))
        self.memory.sender.leave(request, PATIENCE if online else 0)

    def _message(self, outcome: str, rules: list[Rule], violation: str, exception: dict[str, Any]) -> str:
        from openmemo.guards.form import as_line

        first = self.matches[0]
        guard, unread = f"The guard is `{as_line(first.guard)}`.", UNREAD if first.unread else ""
        if outcome == "allowed":
            return notice("A person allowed that call, once. The rule holds again for the next.")
        if outcome == "warned":
            quotes = " ".join(quoted(rule.content) for rule in rules)
            return notice(f"A call of yours went against a rule, and was let through. {guard} The rule: {quotes}")
        if outcome == "asked":
            lines = [f"OpenMemo: a rule needs your consent to this call. {unread}".strip()]
            lines += [f"“{rule.content}”" for rule in rules]
            return "\n".join([*lines, f"(With nobody to answer, the agent can request an exception for {violation}.)"])
        head = " ".join(filter(None, [STOPPED if first.action == "deny" else NEEDS_CONSENT, guard, unread]))
        return notice(head) + rules_section(rules) + notice(f"{NO_WAY_AROUND} {self._way_out(violation, exception)}")

    def _way_out(self, violation: str, exception: dict[str, Any]) -> str:
        if exception.get("status") == "open":
            return f"Your request for an exception still waits for a person: {exception['review_url']}"
        if exception.get("status") == "rejected":
            note = " ".join(exception["note"].split())
            return "A person has refused an exception for this call." + (f" They said: {note}" if note else "")
        agent = self.memory.agent_id or self.memory.transport.credentials.agent
        command = shlex.join(["openmemo", "request-exception", violation, *(["--agent", agent] if agent else [])])
        return (
            "If it is really needed, ask a person to allow this exact call once: use the tool "
            f"memory_request_exception with the id {violation} and your reason, or run `{command} --reason WHY`."
        )
