"""The SDK's three tiers: core blocks, the conversation log, and documents."""

from __future__ import annotations

import base64
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from openmemo.documents import LARGEST, located, root_of
from openmemo.errors import invalid
from openmemo.governed import Files, Governed, sendable
from openmemo.replies import Assembled, Cell, Outcome, Tags
from openmemo.transport import Request, given

PATIENCE = 900  # Seconds, for a long document.


def document_path(document: str) -> str:
    return f"documents/{quote(str(document), safe='', errors='replace')}"


class Tiers(Governed):
    def assemble(
        self,
        text: str = "",
        *,
        conversation: str | None = None,
        recent: int = 10,
        budget: int | None = None,
        files: Files = (),
        tags: Tags = (),
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> Assembled:
        """As `context`, with the `core` blocks, the `recent` turns, and what the text finds in `recall` and `wiki`."""
        options = given({"budget": budget, "recent": recent, "conversation": self.conversation(conversation)})
        found: Any = self.using(user_id=user_id).governed("assemble", text, files, tags, agent_id, options)
        return {name: [] for name in ("core", "recent", "recall", "wiki")} | found

    def conversation(self, named: str | None) -> str:
        return named or self.session_id or "default"

    def set_block(
        self, name: str, content: str, *, tags: Tags = (), reason: str = "", agent_id: str | None = None
    ) -> Outcome:
        """Write or replace a core block, such as `persona` or `user`."""
        body = {"name": name, "content": content, "tags": self.in_project(tags), "reason": reason}
        return self.send("POST", "blocks", agent_id, body)

    def delete_block(self, name: str, *, tags: Tags = (), agent_id: str | None = None) -> Outcome:
        """Delete a core block by its name, and return the outcome."""
        return self.send("POST", "blocks", agent_id, {"name": name, "tags": self.in_project(tags), "delete": True})

    def blocks(self, *, agent_id: str | None = None) -> list[Cell]:
        """Return this agent's core blocks, and those that people have written."""
        return [*self.pages("blocks", agent_id, None, project=self.project)]

    def log_turn(
        self,
        role: str,
        content: str,
        *,
        conversation: str | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> Outcome:
        """Append to the log. Unlike `save_turn`, this keeps small talk and repeats, and cannot be changed."""
        body = {"role": role, "content": sendable(content), "conversation": self.conversation(conversation)}
        return self.using(user_id=user_id).send("POST", "turns", agent_id, body | {"tags": self.in_project(())})

    def turns(
        self,
        last: int = 10,
        *,
        conversation: str | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> list[Cell]:
        """Return the most recent turns, oldest first. To search the log, use `search` with `tier="recall"`."""
        return self.using(user_id=user_id).fetch(
            "turns", agent_id, last=last, conversation=self.conversation(conversation)
        )["results"]

    def ingest(
        self,
        source: str | PathLike[str] | bytes,
        *,
        name: str | None = None,
        tags: Tags = (),
        visibility: str | None = None,
        collection: str | None = None,
        reason: str = "",
        agent_id: str | None = None,
    ) -> dict[str, Any]:
        """Store a file, or bytes with a `name`. It is never spooled: sending it again is harmless."""
        if not isinstance(source, bytes):
            name = name or (path := located(Path(source))).relative_to(root_of(path)).as_posix()
            with Path(source).open("rb") as file:
                source = file.read(LARGEST + 1)
        if len(source) > LARGEST:
            raise invalid("file", f"It is larger than {LARGEST >> 20} MB.")
        fields = {"name": name, "visibility": visibility, "collection": collection, "reason": reason}
        body = given(fields) | {"tags": self.in_project(tags), "content_base64": base64.b64encode(source).decode()}
        return self.ask_patiently("documents", agent_id, body)

    def ask_patiently(self, path: str, agent_id: str | None, body: dict[str, Any]) -> Any:
        (patient := copy(self.transport)).timeout = max(self.transport.timeout, PATIENCE)
        vars(patient).pop("sockets", None)
        try:
            return patient.call(Request("POST", path, self.identity(agent_id) | body))
        finally:
            patient.close()

    def documents(self, *, agent_id: str | None = None) -> list[dict[str, Any]]:
        """Return the documents that this agent can read."""
        return [*self.pages("documents", agent_id, None, project=self.project)]

    def document(
        self,
        document: str,
        page: int | None = None,
        *,
        revision: int | None = None,
        budget: int | None = None,
        agent_id: str | None = None,
    ) -> dict[str, Any]:
        """Return a document by its id or its name: all of its `content`, or one page."""
        query = {"page": page, "revision": revision, "budget": budget, "project": self.project}
        return self.fetch(document_path(document), agent_id, **query)

    def delete_document(self, document: str, *, agent_id: str | None = None) -> dict[str, Any]:
        """Delete a document by its id or its name. Its history is kept. It is never spooled."""
        query = self.identity(agent_id) | {"project": self.project}
        return self.transport.call(Request("DELETE", document_path(document), query=query))
