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
        made = cls.__new__(cls)
        vars(made).update(vars(other))
        return made

    def place(self, path: str | os.PathLike[str] | None, symbol: str | None, repository: str | None) -> Json:
        return given({"path": path and str(path), "symbol": symbol, "repository": repository, "project": self.project})

    def lookup(self, symbol: str, path: str | None = None, *, repository: str | None = None) -> list[Json]:
        """Each symbol of that name, with its exact `signature`, its `observations` and its `memories`."""
        return self.fetch("code/symbols", **self.place(path, symbol, repository))["results"]

    def outline(self, path: str | os.PathLike[str], *, repository: str | None = None) -> Json:
        """A file's `symbols` and `imports`."""
        return self.fetch("code/outline", **self.place(path, None, repository))

    def dependents(
        self, path: str | None = None, symbol: str | None = None, *, repository: str | None = None
    ) -> list[Json]:
        """The imports of a file, each with the `path` that has it. With a symbol, those that can reach it."""
        return self.fetch("code/dependents", **self.place(path, symbol, repository))["dependents"]

    def check(
        self, signature: str, symbol: str | None = None, path: str | None = None, *, repository: str | None = None
    ) -> Json:
        """Whether a remembered signature `matches`, with its `differences` and the real `signature`."""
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
        body: Json = {name: [each] if isinstance(each, str) else list(each) for name, each in lists.items()}
        body |= given({"intent_summary": intent_summary, "visibility": visibility})
        return self.send("POST", "code/observations", None, body | self.place(path, symbol, repository))

    def observations(
        self, path: str | None = None, symbol: str | None = None, *, repository: str | None = None
    ) -> list[Json]:
        """Dual-track entries, the newest first."""
        return self.fetch("code/observations", **self.place(path, symbol, repository))["results"]

    def history(self, path: str, symbol: str, *, repository: str | None = None) -> list[Json]:
        return [*self.pages("code/history", None, None, **self.place(path, symbol, repository))]

    def repositories(self) -> list[Json]:
        return [*self.pages("code/repositories", None, None)]

    def sync(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        repository: str | None = None,
        branch: str | None = None,
        exclude: Iterable[str] = (),
        progress: Callable[[str], object] = lambda said: None,
        force: bool = False,
    ) -> "Synced":
        """Send what has changed in a checkout. The server parses it."""
        from openmemo.code.syncing import Syncer

        return Syncer(self, folder, repository, branch, exclude, progress, force).sync()
