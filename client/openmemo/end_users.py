"""The SDK's calls on an end user as a whole. They need an admin's key, or one made with `--end-users`."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from openmemo.connection import Connection, checked_user_id
from openmemo.transport import Request, given


class EndUsers(Connection):
    def end_users(self, *, limit: int | None = None) -> list[dict[str, Any]]:
        """Return the end users about whom anything is stored, oldest first."""
        return [*self.pages("end-users", None, limit)]

    def export_user(self, user_id: str) -> dict[str, Any]:
        """Return all that is stored about an end user, whichever agent wrote it. Raises NotFound."""
        return self.fetch(_path(user_id))

    def erase_user(self, user_id: str, *, reason: str = "") -> dict[str, Any]:
        """Erase an end user for good, with this key's writes about them that wait on this machine. Raises NotFound.

        It is never spooled.
        """
        self.sender.drop_writes_about(checked_user_id(user_id))
        body = given({"agent_id": self.agent_id, "reason": reason})
        return self.transport.call(Request("DELETE", _path(user_id), body))


def _path(user_id: str) -> str:
    return f"end-users/{quote(checked_user_id(user_id), safe='', errors='replace')}"
