"""`import-rules` and `export-rules` on the server's own machine, where they need no key and no running server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import UUID

from openmemo.cli import output
from openmemo_site.commands.session import operator_session

if TYPE_CHECKING:
    from governance.actors import Actor


class Local:
    def __init__(self, actor: "Actor") -> None:
        self.actor = actor

    def preview(self, **sources: Any) -> Any:
        from memory.instructions.preview import preview

        return preview(self.actor, **sources)

    def start(self, **sources: Any) -> Any:
        from memory.instructions import imports

        return imports.present(imports.start(actor=self.actor, **sources))

    def progress(self, import_id: UUID) -> Any:
        from memory.instructions import imports

        if not imports.advance(import_id):  # There may be no worker.
            time.sleep(0.5)
        return imports.present(imports.get(self.actor, import_id))

    def accept(self, import_id: UUID, choices: list[dict[str, Any]]) -> Any:
        from memory.instructions import imports

        return imports.present(imports.accept(actor=self.actor, import_id=import_id, choices=choices))

    def export(self, scope: dict[str, list[str]], format: str) -> dict[str, str]:
        from governance import tags
        from memory.instructions import exports

        exported = exports.export(self.actor, tags.from_mapping(scope), format)
        for warning in exported.warnings:
            output.warn(warning)
        return exported.files


@contextmanager
def local() -> Iterator[Local]:
    with operator_session() as actor:
        from memory.inference.loading import use_several_cores

        use_several_cores()
        yield Local(actor)
