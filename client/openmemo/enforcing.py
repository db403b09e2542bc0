"""The SDK's check before a tool call, for a loop of your own."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from openmemo.errors import Forbidden, KeyRefused, NotConfigured, RulesUnknown, Unreachable
from openmemo.governed import PATIENCE, Governed
from openmemo.tagging import tag_list

if TYPE_CHECKING:
    from openmemo.briefing.guarding import Verdict
    from openmemo.replies import Outcome, Tags
    from openmemo.rulebook import Book

Folder = str | PathLike[str] | None


class Enforcing(Governed):
    def check_tool(
        self,
        tool: str,
        arguments: Any = None,
        *,
        folder: Folder = None,
        tags: Tags = (),
        can_ask: bool = False,
        agent_id: str | None = None,
    ) -> Verdict:
        """Return the guards' verdict on a tool call, and record any match. Make the call only if it `may_run`.

        With `can_ask`, an `ask` guard gives the outcome `asked`, and you put its message to a person. In an outage
        this machine's copy decides; with no copy either, it raises RulesUnknown.
        """
        from openmemo.briefing.guarding import Verdict, inspect
        from openmemo.briefing.place import Place

        place = Place(Path(folder or ".").absolute(), {}, self.project)
        book, online = (memory := self.using(agent_id=agent_id))._guarded_rules()
        found = inspect(place.connected(memory), place, book, tool, arguments, tag_list(tags))
        return found.decide(can_ask=can_ask, online=online) if found else Verdict()

    def check_command(self, command: str, **options: Any) -> Verdict:
        """As `check_tool`, for a shell command."""
        return self.check_tool("shell", {"command": command}, **options)

    def request_exception(self, violation_id: str, reason: str, *, agent_id: str | None = None) -> Outcome:
        """Ask a person to allow a stopped call once. `violation_id` is the `id` of its verdict."""
        path = f"violations/{quote(str(violation_id).strip(), safe='', errors='replace')}/exception"
        return self.send("POST", path, agent_id, {"reason": reason})

    def violations(
        self, *, rule_id: str | None = None, limit: int | None = None, agent_id: str | None = None
    ) -> list[dict[str, Any]]:
        """Return the guards that this agent's calls met, newest first; in this session only, if there is one."""
        return [*self.pages("violations", agent_id, limit, rule_id=rule_id)]

    def _guarded_rules(self) -> tuple[Book, bool]:
        """And whether the server could be asked."""
        cache = self.rule_cache()
        if not self.offline:
            return cache.fetch_guarded(self.transport.timeout), True
        try:
            try:
                cache.refresh(PATIENCE)
            except OSError:
                return cache.fetch_guarded(PATIENCE), True
            problem = ""
        except (Unreachable, KeyRefused, Forbidden, NotConfigured) as error:
            problem = str(error)
        if not (book := cache.load(guarded=True)):
            raise RulesUnknown(f"{problem} This machine has no copy of the rules, so they are unknown.")
        if problem:
            self.warn(f"{problem} The guards are from this machine's copy, and may be stale.")
        else:
            self.sender.catch_up_if_possible()
        return book, not problem
