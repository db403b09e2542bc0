"""The SDK's calls that carry rules. If the server cannot be asked, they answer from this machine's copy."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from openmemo.connection import Connection
from openmemo.errors import Forbidden, KeyRefused, NotConfigured, OpenMemoError, RulesUnknown, Unreachable
from openmemo.rulebook import RuleCache
from openmemo.rules.block import rules_hash, rules_section
from openmemo.rules.paths import paths_in
from openmemo.rules.tags import fold, to_mapping
from openmemo.tagging import tag_list
from openmemo.transport import Request, given

if TYPE_CHECKING:
    from openmemo.replies import Cell, Context, Tags

Files = Iterable[str | PathLike[str]]
# Seconds for a server that is alive but slow, and for that and the chores after it. An agent's turn waits meanwhile.
PATIENCE, IN_ALL = 4.0, 5.0
LONGEST_TEXT, LONGEST_PATH, MOST_FILES = 1_000_000, 1000, 2000
UNSENDABLE = dict.fromkeys([0, *range(0xD800, 0xE000)], " ")
NOT_THE_SAME_AS_NONE = "This does not mean that there are none. Tell the user before you do anything risky."


class Governed(Connection):
    host = ""  # What builds the prompt, for receipts.
    superprojects: Mapping[str, str] = {}  # As `project.superprojects` gives them. Their rules apply here too.

    def context(
        self,
        text: str = "",
        *,
        files: Files = (),
        tags: Tags = (),
        budget: int | None = None,
        query: str | None = None,
        prefer_scene: str | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> Context:
        """Every rule that applies to a task, and the memories that fit. `block` is ready for a prompt.

        In an outage `stale` is true and `block` says so. With no copy of the rules either, it raises RulesUnknown.
        """
        options = given({"budget": budget, "prefer_scene": prefer_scene})
        options |= {} if query is None else {"query": sendable(query)}
        return self.using(user_id=user_id).governed("context", text, files, tags, agent_id, options)

    def rules(self, text: str = "", *, files: Files = (), tags: Tags = (), agent_id: str | None = None) -> list[Cell]:
        """Return the rules that apply to a task, without memories. Raises RulesUnknown as `context` does."""
        return self.context(text, files=files, tags=tags, budget=0, agent_id=agent_id)["rules"]

    def guardrail(
        self, rules_hash: str = "", text: str = "", *, files: Files = (), tags: Tags = (), agent_id: str | None = None
    ) -> Context:
        """As `context`, with a `status`: ok if `rules_hash` is that of the task's rules, absent if empty, or stale."""
        checked = self.governed("guardrail", text, files, tags, agent_id, {"rules_hash": rules_hash})
        if checked["stale"]:  # Only the server can say that rules are current.
            checked["status"] = "stale" if rules_hash else "absent"
        return checked

    def detect(self, text: str = "", files: Files = (), *, agent_id: str | None = None) -> dict[str, list[str]]:
        """Return the tags that a text and some paths trigger."""
        return self.ask("detect", agent_id, text=sendable(text), files=paths_of(files))["tags"]

    def rule_cache(self, agent_id: str | None = None) -> RuleCache:
        return RuleCache(self.transport, agent_id or self.agent_id)

    def within_reach(self, projects: Iterable[str]) -> list[str]:
        """Those that the key may name, as far as this machine knows. Naming another would get the request refused."""
        names = sorted(projects)
        limit = self.rule_cache().key_projects() if names else []
        return [name for name in names if not limit or fold(name) in limit]

    def governed(
        self, route: str, text: str, files: Files, tags: Tags, agent_id: str | None, options: dict[str, Any]
    ) -> Context:
        paths, deadline = paths_of(files), time.monotonic() + IN_ALL
        stated, outer = self.in_project(tags), self.within_reach(self.superprojects)
        if outer:
            stated["project"] = [*stated.get("project", ()), *outer]
            named = ["", *paths, *sorted(path.lstrip("@") for path in paths_in(text or ""))]
            paths = paths_of([*paths, *(f"{self.superprojects[name]}/{path}" for name in outer for path in named)])
        text = sendable("\n".join([text or "", *paths[MOST_FILES:]]))  # Paths are found in the text too.
        task: dict[str, Any] = {"text": text, "files": paths[:MOST_FILES], "tags": stated}
        request = Request("POST", route, self.identity(agent_id) | task | options | given({"host": self.host}))
        if not self.offline:
            return self.transport.call(request) | {"stale": False}
        try:
            reply = self.transport.attempt(request, PATIENCE)
            if "rules_hash" not in reply:
                raise Unreachable(f"{self.transport.credentials.url} did not answer as OpenMemo does.")
        except (Unreachable, KeyRefused, Forbidden, NotConfigured) as error:
            return self.from_copy(task, agent_id, error)
        self.rule_cache(agent_id).keep_up(reply["revision"], deadline - time.monotonic())
        self.sender.catch_up_if_possible(deadline - time.monotonic())
        return reply | {"stale": False}

    def from_copy(self, task: dict[str, Any], agent_id: str | None, cause: OpenMemoError) -> Context:
        from openmemo.replies import Context  # Not at the top, for a hook's sake.

        reason = f"The server refused the key. {cause}" if isinstance(cause, Forbidden) else str(cause)
        if not (book := self.rule_cache(agent_id).load()):
            raise RulesUnknown(f"{reason} This machine has no copy of the rules, so they are unknown.") from cause
        checked = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(book.checked))
        warning = f"{reason} The rules are from this machine's copy of {checked}, and may be stale."
        warning += "" if book.whole else " Any that name this agent are missing."
        warning += " Memories are unavailable."
        self.warn(warning)
        rules, detected = book.match(task["text"], task["files"], tag_list(task["tags"]))
        block = notice(warning) + rules_section(rules)
        cells: list[Any] = [rule.as_cell() for rule in rules]
        return Context(
            rules=cells,
            memories=[],
            beliefs=[],
            block=block,
            rules_hash=rules_hash(rules),
            tokens=-(-len(block.encode()) // 4),
            tags=to_mapping(book.stated(tag_list(task["tags"])) | detected),
            detected=to_mapping(detected),
            degraded=True,
            stale=True,
            warning=warning,
        )

    def block(self, text: str = "", **options: Any) -> str:
        """The `block` of `context`. Where that would raise RulesUnknown, it says so instead."""
        try:
            return self.context(text, **options)["block"]
        except RulesUnknown as error:
            self.warn(str(error))
            return notice(f"{error} {NOT_THE_SAME_AS_NONE}")


def notice(text: str) -> str:
    return f"[OpenMemo] {text}\n"


def sendable(text: str) -> str:
    """Cut and clean a text for the server. No prompt, however odd or long, may cost an agent its rules."""
    half = LONGEST_TEXT // 2 - 1
    return (text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n{text[-half:]}").translate(UNSENDABLE)


def paths_of(files: Files) -> list[str]:
    paths = [files] if isinstance(files, str | PathLike) else files
    return list(dict.fromkeys(sendable(str(path))[-LONGEST_PATH:] for path in paths))
