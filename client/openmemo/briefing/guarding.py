"""The guards' verdict on a tool call, from this machine's copy of the rule book."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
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
    from openmemo.guards.matching import Match

PATIENCE = 1.0  # Seconds for the report of a match, which can wait in the spool.
STOPPED = "A rule stopped this call, and will stop it every time."
NEEDS_CONSENT = "This call needs a person's consent, and nobody can be asked from here, so it was stopped."
UNREAD = "The command could not be parsed, and it mentions a guarded program. Write it more simply."
NO_EXCEPTIONS = "The server cannot be reached, and no exception can be granted or used until it is back."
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


class Inspection(NamedTuple):
    """One call that meets some guards."""

    memory: Governed
    project: str
    call: Call
    matches: list[Match[Rule]]  # The strongest first.

    @property
    def action(self) -> str:
        return self.matches[0].action

    @property
    def digest(self) -> str:
        """It tells one call from another, whatever is masked or cut."""
        return files.name_for(self.call.tool, self.call.folder, self.call.detail)

    def decide(self, *, can_ask: bool, online: bool) -> Verdict:
        """Use up an exception if there is one, and record the matches."""
        violation = os.urandom(16).hex()
        exception = self._use_exception(violation) if online and self.action != "warn" else {}
        outcome = {"deny": "denied", "ask": "asked" if can_ask else "denied", "warn": "warned"}[self.action]
        outcome = "allowed" if exception.get("status") == "used" else outcome
        self._record(violation, outcome, exception, online=online)
        rules = [match.rule for match in self.matches if outcome != "denied" or match.action != "warn"]
        outage = notice(NO_EXCEPTIONS) if outcome == "denied" and not online else ""
        return Verdict(outcome, self._message(outcome, rules, violation, exception) + outage, rules, violation)

    def _described(self, violation: str) -> dict[str, Any]:
        return self.memory.identity(None) | {"id": violation, "digest": self.digest}

    def _use_exception(self, violation: str) -> dict[str, Any]:
        """If its answer is lost, the record of the denial gives the exception back."""
        stopping = [match.rule.id for match in self.matches if match.action != "warn"]
        with suppress(OpenMemoError):
            request = Request("POST", "exceptions/use", self._described(violation) | {"rules": stopping})
            return self.memory.transport.attempt(request, 2 * PATIENCE)
        return {}

    def _record(self, violation: str, outcome: str, exception: dict[str, Any], *, online: bool) -> None:
        from openmemo.guards.records import recorded_form

        call = self.call
        inside = f"{call.folder}/".startswith(f"{call.root}/")
        body = {
            "outcome": outcome,
            "tool": sendable(call.tool)[:200],
            "detail": recorded_form(sendable(call.detail)),
            "folder": sendable(call.folder.removeprefix(call.root).lstrip("/") if inside else call.folder)[-1000:],
            "project": self.project,
            "host": self.memory.host,
            "exception_id": exception["review_id"] if outcome == "allowed" else None,
            "matches": [
                {"rule_id": match.rule.id, "version": match.rule.version, "guard": match.guard, "action": match.action}
                for match in self.matches
            ],
        }
        request = Request("POST", "violations", self._described(violation) | given(body))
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


def inspect(
    memory: Governed, place: Place, book: Book, tool: str, arguments: Any, tags: Sequence[str] = ()
) -> Inspection | None:
    """Return None if the call meets no guard."""
    if not any(rule.guards for rule in book.rules):  # The imports are slow, and many teams have no guard.
        return None
    from openmemo.guards.calls import Call
    from openmemo.guards.disk import LocalDisk
    from openmemo.guards.matching import Site, matches

    def site(project: str, root: Path, *, is_home: bool) -> Site:
        return Site(root.as_posix(), book.stated([*tags, *([f"project:{project}"] if project else [])]), is_home)

    name, root = place.project
    call = Call(tool, arguments, place.folder.as_posix(), root.as_posix(), LocalDisk())
    homes = {name: root} | {outer: root.parents[way.count("/")] for outer, way in memory.superprojects.items()}
    folders = [f"{call.absolute(at)}/" for command in call.commands for at in command.folders]
    others = place.other_projects([*folders, *(f"{change.path}/" for change in call.changes)])
    sites = [*(site(*home, is_home=True) for home in homes.items()), *(site(*other, is_home=False) for other in others)]
    found = matches(book.rules, call, sites)
    return Inspection(memory, name, call, found) if found else None
