"""The import graph. Imports are stored as written, and resolved among today's files when asked about."""

from collections.abc import Iterator
from typing import Any

from codeindex.models import File
from codeindex.stored_checkout import Stored
from openmemo.code.facts import Import
from openmemo.code.languages import language_of
from openmemo.code.layout import Layout


def _layout_of(code: Stored) -> Layout:
    rows = list(code.checkout.files.exclude(parse=None).values_list("path", "parse__aliases"))
    return Layout([path for path, _ in rows], {path: aliases for path, aliases in rows if not language_of(path)})


def imports_of(code: Stored, file: File) -> list[dict[str, Any]]:
    layout = _layout_of(code)
    written = file.parse.imports if file.parse else []
    return [statement | {"paths": layout.targets(Import(**statement), file.path)} for statement in written]


def dependents_of(code: Stored, file: File, symbol: str = "") -> list[dict[str, Any]]:
    """Return the statements that import a file. With a symbol, only those that name it or import the whole file."""
    code.look_further()
    layout, top = _layout_of(code), symbol.partition(".")[0]
    return [
        {"path": path, **statement}
        for path, statement in _imports_in(code)
        if file.path in layout.targets(imported := Import(**statement), path)
        and (not top or _may_use(imported, top, file.path))
    ]


def _imports_in(code: Stored) -> Iterator[tuple[str, dict[str, Any]]]:
    rows = code.checkout.files.exclude(parse=None).order_by("path").values_list("path", "parse__imports")
    return ((path, statement) for path, written in rows.iterator() for statement in written)


def _may_use(imported: Import, name: str, path: str) -> bool:
    """`from package import module` names the file, and not what is in it."""
    whole = {"default", *(part.partition(".")[0] for part in path.split("/"))}
    return not imported.names or imported.is_wildcard or bool({name, *whole} & set(imported.names))
