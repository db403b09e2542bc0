"""Finding the files and symbols that a caller names."""

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from codeindex import repositories
from codeindex.checkouts import View
from codeindex.models import File
from codeindex.parses import last_part
from codeindex.stored_checkout import symbol_in
from governance.actors import Actor
from governance.errors import Invalid, NotFound
from governance.text import printable
from memory.domain.state import place_of
from openmemo.code.languages import is_indexed
from openmemo.code.sources import is_relative
from openmemo.code.symbols import Symbol
from openmemo.rules.globs import ABSOLUTE

MOST = 50


@dataclass(frozen=True)
class Located:
    code: View
    file: File
    symbol: Symbol

    @property
    def place(self) -> dict[str, str]:
        return {"repository": self.code.repository.name, "path": self.file.path, "symbol": self.symbol.name}


@dataclass(frozen=True)
class Where:
    repository: str = ""
    path: str = ""
    symbol: str = ""
    projects: Collection[str] = ()

    @classmethod
    def written(cls, text: str, projects: Collection[str]) -> "Where":
        """`[repository:][path][::symbol]`, or a symbol alone."""
        place, colons, symbol = text.strip().partition("::")
        repository, colon, path = place.partition(":")
        if colon and not colons and is_indexed(repository):  # One colon, where two were meant.
            return cls("", repository, path, projects)
        if not colon or ABSOLUTE.match(place.replace("\\", "/")):
            repository, path = "", place
        if not colons and not is_indexed(path) and "/" not in path:
            path, symbol = "", path
        return cls(repository, path, symbol, projects)

    def __str__(self) -> str:
        return printable("::".join(filter(None, [self.path, self.symbol])))

    def views(self, reader: Actor) -> list[View]:
        return [View.of(reader, repo) for repo in repositories.among(reader, self.repository, self.projects)]


def spellings(path: str, root: str = "") -> list[str]:
    """Return the names that a repository might have for a path, longest first. An absolute one hides the root."""
    path = posixpath.normpath(path.strip().replace("\\", "/"))
    path = path.removeprefix(f"{root}/") if root else path
    parts = path.split("/")
    found = ["/".join(parts[i:]) for i in range(len(parts))] if ABSOLUTE.match(path) else [path]
    return [spelling for spelling in found if is_relative(spelling)]


def _files_named(code: View, path: str) -> list[File]:
    code.refresh(exact := spellings(path, code.repository.path))
    if found := code.load(exact)[:1]:
        return found
    ending = list(code.checkout.files.filter(path__endswith=f"/{path.strip()}").values_list("path", flat=True)[:MOST])
    code.refresh(ending)
    return code.load(sorted(ending))


def _locate_in(code: View, where: Where) -> list[Located]:
    name = where.symbol.strip().removesuffix("()")
    if where.path:
        files = _files_named(code, where.path)
    else:
        files = code.having(name)[: 4 * MOST]
        files = code.having(name)[: 4 * MOST] if code.refresh([file.path for file in files]) else files
    if not name:
        return [Located(code, file, whole) for file in files if (whole := symbol_in(file, ""))]
    return [
        Located(code, file, symbol)
        for file in files
        for symbol in file.symbols.values()
        if symbol.name == name or symbol.name.endswith(f".{name}")
    ]


def locate(reader: Actor, where: Where) -> list[Located]:
    """Return the symbols or files that match, those of exactly that name first. Raises Invalid if none is named."""
    if not (where.path.strip() or where.symbol.strip()):
        raise Invalid(symbol="Name a symbol, a path, or both.")
    views = where.views(reader)
    hits = [hit for code in views for hit in _locate_in(code, where)]
    hits = hits or [hit for code in views if code.look_further() for hit in _locate_in(code, where)]
    return sorted(hits, key=lambda hit: hit.symbol.name != where.symbol.strip())[:MOST]


def locate_one(reader: Actor, where: Where) -> Located:
    if not (hits := locate(reader, where)):
        raise NotFound(why_not_found(reader, where), code="unknown_symbol" if where.symbol else "unknown_file")
    hits = [hit for hit in hits if hit.symbol.name == where.symbol.strip()] or hits
    if hits[1:]:
        raise Invalid(symbol=f"'{where}' could be {_join_names(place_of(hit.place) for hit in hits)}. Name one.")
    return hits[0]


def why_not_found(reader: Actor, where: Where) -> str:
    if not (views := where.views(reader)):
        project = " for this project" if any(where.projects) else ""
        return f"No repository is indexed{project}. Name one, or have an admin register one under Code."
    files = [file for code in views for file in _files_named(code, where.path)] if where.path else []
    if where.path and not files:
        return f"There is no file '{printable(where.path)}' in {_join_names(code.repository.name for code in views)}."
    if files and not files[0].parse:
        return f"{files[0].path} is not indexed. {files[0].problem}"
    names = [name for file in files for name in file.symbols]
    for code in () if files else views:
        starting = code.repository.symbols.filter(is_gone=False, name__icontains=last_part(where.symbol)[:3])
        names += starting.values_list("name", flat=True)[:500]
    near = get_close_matches(where.symbol, set(names), 3, 0.5)
    message = f"There is no symbol '{where}' in {_join_names(code.repository.name for code in views)}."
    return f"{message} The nearest: {', '.join(near)}." if near else message


def _join_names(names: Iterable[str]) -> str:
    items = list(names)
    return " or ".join(items[:5]) + (f", or {len(items) - 5} more" if len(items) > 5 else "")
