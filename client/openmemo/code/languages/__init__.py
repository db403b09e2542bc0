"""The languages. Each module in this folder lists its own in `LANGUAGES`, and needs no other change to be found."""

import pkgutil
import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from openmemo.code.facts import Import, Unreadable

if TYPE_CHECKING:
    from openmemo.code.layout import Layout
    from openmemo.code.syntax import Reader

Aliases = dict[str, list[str]]  # From the start of a module's name to folders, relative to the file that says so.


@dataclass(frozen=True)
class Language:
    name: str  # Of its grammar too.
    extensions: tuple[str, ...]
    reader: "type[Reader]"
    # The files that an import in the given file refers to.
    resolve: "Callable[[Import, str, Layout], Iterable[str]]"
    # Sources that might make a whole definition of a signature.
    completions: Callable[[str], Iterable[str]]
    manifests: Mapping[str, Callable[[str], Aliases]] = field(default_factory=dict)


@cache
def languages() -> dict[str, Language]:
    modules = (import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return {language.name: language for module in modules for language in module.LANGUAGES}


@cache
def by_extension() -> dict[str, Language]:
    return {extension: language for language in languages().values() for extension in language.extensions}


@cache
def manifests() -> dict[str, Callable[[str], Aliases]]:
    return {name: read for language in languages().values() for name, read in language.manifests.items()}


def language_of(path: str) -> Language | None:
    return by_extension().get(posixpath.splitext(path)[1].lower())


def is_indexed(path: str) -> bool:
    return bool(language_of(path)) or posixpath.basename(path) in manifests()


def language_named(name: str) -> Language:
    """By its name or an extension."""
    wanted = name.strip().lower().lstrip(".")
    if not (found := languages().get(wanted) or by_extension().get(f".{wanted}")):
        raise Unreadable(f"There is no parser for {name[:40]!r}. Use one of: {', '.join(sorted(languages()))}.")
    return found
