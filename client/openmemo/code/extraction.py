"""Extracting a text, a file or a project."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from openmemo.code.facts import Extraction, Unreadable, file_hash
from openmemo.code.languages import by_extension, language_named, language_of
from openmemo.code.sources import LARGEST, Skipped, Tree, decoded


def extract_from_source(source: str | bytes, language: str, file: str | None = None) -> Extraction:
    """Parse a text. A syntax error raises nothing: `has_errors` says so, and the rest is what could be made out."""
    known = language_named(language)
    text = decoded(source) if isinstance(source, bytes) else source.removeprefix("\ufeff")
    if len(text) > LARGEST:
        raise Skipped("large")
    reader = known.reader(text, known.name, file)
    try:
        reader.read()
    except RecursionError:
        raise Skipped("unparsed") from None
    found = (reader.functions, reader.classes, reader.imports)
    return Extraction(known.name, file, file_hash(text), *found, reader.error_line())


def extract_from_file(path: str | os.PathLike[str]) -> Extraction:
    """Parse a file in the language of its extension. Raises Unreadable."""
    if not (language := language_of(Path(path).name)):
        raise Unreadable(f"There is no parser for {path}. These have one: {' '.join(sorted(by_extension()))}.")
    try:
        with Path(path).open("rb") as file:
            return extract_from_source(file.read(LARGEST + 1), language.name, os.fspath(path))
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}.") from error
    except Unreadable as error:
        raise Unreadable(f"{path} cannot be read. {error}") from error


@dataclass
class ProjectExtraction:
    root: str
    files: list[Extraction] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Why, by path.

    @property
    def total_functions(self) -> int:
        return sum(len(file.functions) for file in self.files)

    @property
    def total_classes(self) -> int:
        return sum(len(file.classes) for file in self.files)

    def to_dict(self) -> dict[str, Any]:
        totals = {"total_functions": self.total_functions, "total_classes": self.total_classes}
        return vars(self) | {"files": [file.to_dict() for file in self.files]} | totals


def extract_project(path: str | os.PathLike[str], exclude: Iterable[str] = ()) -> ProjectExtraction:
    """Parse a folder's source files. `exclude` adds to the default excludes and to .gitignore."""
    tree = Tree(path, exclude)
    project = ProjectExtraction(str(tree.root))
    for name, _ in sorted(tree.files()):
        if language := language_of(name):
            try:
                project.files.append(extract_from_source(tree.read(name), language.name, name))
            except Unreadable as error:
                project.skipped[name] = str(error)
    return project
