"""An export that is imported again. It may be older than the rules in force, and than the files that it repeats."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from governance.actors import Actor
from governance.text import normalised
from memory.instructions.entries import Entry
from memory.instructions.exports import FORMATS, export
from openmemo.instructions import GENERATED, is_untouched


def without_repeats(entries: list[Entry], files: Mapping[str, str], notes: list[str]) -> list[Entry]:
    """A file counts, and not an export's copy of it."""
    repeated = _files_repeated(entries)
    copies = {(entry.file, entry.home) for entry in entries if entry.file != entry.home and entry.home in repeated}
    notes += [
        f"{file} is read itself, so any edit to its part of the export {path} is left out."
        for path, file in sorted(copies)
        if not is_untouched(files[path])
    ]
    return [entry for entry in entries if (entry.file, entry.home) not in copies]


def _files_repeated(entries: Collection[Entry]) -> set[str]:
    """The files that an export repeats, and that still have most of those entries themselves."""
    own = {(entry.file, normalised(entry.content)) for entry in entries if entry.home == entry.file}
    still_there = defaultdict(list)
    for entry in (entry for entry in entries if entry.home != entry.file):
        still_there[entry.home].append((entry.home, normalised(entry.content)) in own)
    return {file for file, found in still_there.items() if 2 * sum(found) >= len(found)}


def outdated_by_file(
    actor: Actor, project: str, files: Mapping[str, str], entries: Collection[Entry]
) -> dict[str, str]:
    """The text of each export that is older than the rules in force, for every file that it stands for."""
    if not (exported := {path: text for path, text in files.items() if GENERATED in text}):
        return {}
    scope = [f"project:{project}"] if project else []
    present = {_sealed_comment(text) for format in FORMATS for text in export(actor, scope, format).files.values()}
    outdated = {path: text for path, text in exported.items() if _sealed_comment(text) not in present}
    return {entry.home: outdated[entry.file] for entry in entries if entry.file in outdated} | outdated


def _sealed_comment(text: str) -> str:
    return text.partition(GENERATED)[2].partition("-->")[0]
