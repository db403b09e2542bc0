"""The SDK for a server's code memory."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from openmemo.connection import Connection
from openmemo.replies import Outcome
from openmemo.transport import given

if TYPE_CHECKING:
    from openmemo.code.syncing import Synced

Json = dict[str, Any]


class CodeMemory(Connection):
    """Each call looks in the `repository` that it names; or else in the project's, or in all that the key may read."""

    @classmethod
    def beside(cls, other: Connection) -> "CodeMemory":
        """Return a CodeMemory on a connection that is already open, such as a `Memory`."""
        memory = cls.__new__(cls)
        vars(memory).update(vars(other))
        return memory

    def place(self, path: str | os.PathLike[str] | None, symbol: str | None, repository: str | None) -> Json:
        return given({"path": path and str(path), "symbol": symbol, "repository": repository, "project": self.project})

    def lookup(self, symbol: str, path: str | None = None, *, repository: str | None = None) -> list[Json]:
        """Return each symbol of that name, with its exact `signature`, its `observations` and its `memories`."""
        return self.fetch("code/symbols", **self.place(path, symbol, repository))["results"]

    def outline(self, path: str | os.PathLike[str], *, repository: str | None = None) -> Json:
        """Return a file's `symbols` and `imports`."""
        return self.fetch("code/outline", **self.place(path, None, repository))

    def dependents(
        self, path: str | None = None, symbol: str | None = None, *, repository: str | None = None
    ) -> list[Json]:
        """Return the imports of a file, each with the `path` that has it. With a symbol, those that can reach it."""
        return self.fetch("code/dependents", **self.place(path, symbol, repository))["dependents"]

    def check(
        self, signature: str, symbol: str | None = None, path: str | None = None, *, repository: str | None = None
    ) -> Json:
        """Return whether a remembered signature `matches`, with its `differences` and the real `signature`."""
        return self.ask("code/check", signature=signature, **self.place(path, symbol, repository))

    def observe(
        self,
        path: str | None = None,
        symbol: str | None = None,
        *,
        intent_summary: str = "",
        implicit_constraints: Sequence[str] = (),
        user_preferences: Sequence[str] = (),
        unresolved_ambiguity: Sequence[str] = (),
        bias_warnings: Sequence[str] = (),
        visibility: str | None = None,
        repository: str | None = None,
    ) -> Outcome:
        """Say what a file or a symbol is for. It is a cell, so `Memory` edits and deletes it."""
        lists = {
            "implicit_constraints": implicit_constraints,
            "user_preferences": user_preferences,
            "unresolved_ambiguity": unresolved_ambiguity,
            "bias_warnings": bias_warnings,
        }
        body: Json = {name: [value] if isinstance(value, str) else list(value) for name, value in lists.items()}
        body |= given({"intent_summary": intent_summary, "visibility": visibility})
        return self.send("POST", "code/observations", None, body | self.place(path, symbol, repository))

    def observations(
        self, path: str | None = None, symbol: str | None = None, *, repository: str | None = None
    ) -> list[Json]:
        """Return what was observed about a file or a symbol, as dual-track entries, the newest first."""
        return self.fetch("code/observations", **self.place(path, symbol, repository))["results"]

    def history(self, path: str, symbol: str, *, repository: str | None = None) -> list[Json]:
        """Return the recorded changes to a symbol."""
        return [*self.pages("code/history", None, None, **self.place(path, symbol, repository))]

    def repositories(self) -> list[Json]:
        """Return the repositories that the key may read."""
        return [*self.pages("code/repositories", None, None)]

    def sync(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        repository: str | None = None,
        branch: str | None = None,
        exclude: Iterable[str] = (),
        progress: Callable[[str], object] = lambda message: None,
        force: bool = False,
    ) -> "Synced":
        """Send what has changed in a checkout. The server parses it."""
        from openmemo.code.syncing import Syncer

        return Syncer(self, folder, repository, branch, exclude, progress, force).sync()
