"""What every part of the SDK stands on: a server, a key, and who is asking."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlsplit

from openmemo import credentials
from openmemo.errors import NotConfigured, invalid
from openmemo.sending import Sender
from openmemo.spool import Spool
from openmemo.tagging import tag_map
from openmemo.transport import Request, Transport, given

if TYPE_CHECKING:
    from typing_extensions import Self

PAGE = 500


def checked_user_id(user_id: object) -> str:
    """A blank one is a bug in the caller, and must not make one person's memory everyone's."""
    if not (text := "" if user_id is None else str(user_id).strip()):
        raise invalid("user_id", "May not be blank.")
    return text


class Connection:
    quiet = False  # For a caller that words its own warnings.

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        agent_id: str | None = None,
        user_id: str | None = None,
        project: str | None = None,
        session_id: str | None = None,
        branch: str | None = None,
        timeout: float = 30,
        offline: bool = True,
        transport: Transport | None = None,
        db_path: object = None,
    ) -> None:
        """With no arguments it uses the environment, or what `openmemo serve` or enrolling left on this machine.

        `user_id` names the end user whom every call is about. `project` tags what is written, and selects that
        project's rules. `offline=False` keeps nothing on this machine: no spool and no copy of the rules, so an
        outage raises.
        """
        if db_path is not None or (base_url and base_url.endswith((".db", ":memory:"))):
            raise NotConfigured(
                "OpenMemo keeps memory in a server, not in a file. Start one with `openmemo serve`, "
                "and then call Memory() with no arguments."
            )
        self.transport = transport or Transport(credentials.find(base_url, api_key, agent=agent_id), timeout)
        self.sender = Sender(self.transport, Spool() if offline else None, self.warn)
        self.agent_id, self.project, self.session_id, self.offline = agent_id, project, session_id, offline
        self.branch, self.user_id = branch, None if user_id is None else checked_user_id(user_id)

    def using(
        self,
        *,
        agent_id: str | None = None,
        user_id: str | None = None,
        project: str | None = None,
        session_id: str | None = None,
        branch: str | None = None,
    ) -> Self:
        """Return the same connection, for another agent, end user, project, session or git branch."""
        other = copy(self)
        other.agent_id, other.project = agent_id or self.agent_id, project or self.project
        other.session_id, other.branch = session_id or self.session_id, branch or self.branch
        other.user_id = self.user_id if user_id is None else checked_user_id(user_id)
        return other

    def close(self) -> None:
        """Close the idle sockets. A later call opens new ones."""
        self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def identity(self, agent_id: str | None) -> dict[str, Any]:
        return given(
            {
                "agent_id": agent_id or self.agent_id,
                "user_id": self.user_id,
                "session_id": self.session_id,
                "branch": self.branch,
            }
        )

    def in_project(self, tags: Any) -> dict[str, list[str]]:
        """Return the tags as a mapping, with this project unless they have `project`, even as an empty list."""
        return ({"project": [self.project]} if self.project else {}) | tag_map(tags)

    def fetch(self, path: str, /, agent_id: str | None = None, **query: Any) -> Any:
        self.sender.catch_up_if_possible()
        request = Request("GET", path, query=self.identity(agent_id) | query)
        return self.transport.call(self.sender.resolved(request))

    def pages(self, path: str, /, agent_id: str | None, limit: int | None, **query: Any) -> Iterator[Any]:
        left, cursor = float("inf") if limit is None else limit, None
        while left > 0:
            page = self.fetch(path, agent_id, **query, limit=min(left, PAGE), cursor=cursor)
            yield from page["results"]
            if not page["next"]:
                return
            # Only the cursor: `next` names the public address, which need not be the one in use.
            left, cursor = left - len(page["results"]), parse_qs(urlsplit(page["next"]).query)["cursor"][0]

    def ask(self, path: str, /, agent_id: str | None = None, **body: Any) -> Any:
        self.sender.catch_up_if_possible()
        return self.transport.call(Request("POST", path, self.identity(agent_id) | given(body)))

    def send(self, method: str, path: str, agent_id: str | None, body: dict[str, Any]) -> Any:
        who = self.using(user_id=body.pop("user_id", None)).identity(agent_id)
        reply = self.sender.write(Request(method, path, who | body))
        for warning in [reply["message"]] if reply["outcome"] == "spooled" else reply.get("warnings", []):
            self.warn(warning)
        return reply

    def warn(self, text: str) -> None:
        if not self.quiet:
            import logging  # Slow to import, and seldom needed.

            logging.getLogger("openmemo").warning("OpenMemo: %s", text)
