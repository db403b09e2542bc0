"""The rules in force, written as instruction files."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from django.db.models import Q

from governance import access, tags
from governance.actors import Actor
from governance.models import Principal, Visibility
from governance.models.history import digest_of
from memory.domain.imported_source import SOURCE
from memory.models import Cell
from memory.rules.delivery import admitted_by, candidates, noted, precedence
from memory.storage import reads
from memory.storage.integrity import withhold_altered
from openmemo.instructions import GENERATED, seal_of
from openmemo.rules import outline, overrides
from openmemo.rules.globs import expand
from openmemo.rules.outline import Layout, in_reading_order
from openmemo.rules.tags import admits

TITLE, WHEN = "# Rules", "## When the task involves"
TRIGGERS = "<!-- openmemo: "
FORMATS = ("agents", "mdc", "mdc-file")
Triggers = tuple[tuple[str, ...], tuple[str, ...]]  # Globs, and tags.
CODEX_READS = 32 * 1024


class Written(NamedTuple):
    """An entry of an export."""

    content: str
    paths: tuple[str, ...]
    triggering: tuple[str, ...]
    layout: Layout | None

    @classmethod
    def of(cls, cell: Cell) -> "Written":
        triggering = tuple(sorted(tags.within(cell.tags, *tags.TRIGGERING)))
        text = f"{cell.content.rstrip()}\n{cell.scope_note}" if cell.scope_note else cell.content
        return cls(text, tuple(cell.paths), triggering, cell.layout if _is_outlined(cell) else None)


Groups = dict[Triggers, list[Written]]


@dataclass(frozen=True)
class Exported:
    files: dict[str, str]
    rules: list[Cell]

    @property
    def warnings(self) -> list[str]:
        size = len(self.files.get("AGENTS.md", "").encode())
        problem = f"This export has {size:,} bytes, and Codex drops what is past the first 32 KiB ({CODEX_READS:,})."
        return [problem] if size > CODEX_READS else []


def export(actor: Actor, given: Collection[str], format: str) -> Exported:
    """Write the shared rules as files, which reach every agent. The same for every caller, so that CI can compare."""
    access.require_projects(actor, given)
    wanted = admitted_by(given)
    rules = [rule for rule in candidates(actor, (), wanted & Q(mandatory=True)) if rule.mandatory]
    rules = [rule for rule in rules if rule.visibility == Visibility.SHARED and admits(rule.tags, given)]
    rules = noted(overrides.standing(rules, given))
    groups: Groups = defaultdict(list)
    cells = [*sorted(rules, key=precedence), *_descriptions(actor, given, wanted)]
    for cell in in_reading_order(map(Written.of, cells)):
        groups[cell.paths, cell.triggering].append(cell)
    if format == "agents":
        return Exported({"AGENTS.md": _markdown(groups)}, rules)
    # Cursor can attach a file by globs alone. Whatever else triggers is left to the agent, under a heading.
    apart = [paths for paths, tagged in sorted(groups) if paths and not tagged and format == "mdc"]
    files = {
        f"openmemo-{digest_of(paths)[:8]}.mdc": _mdc({((), ()): groups.pop((paths, ()))}, paths) for paths in apart
    }
    return Exported({"openmemo.mdc": _mdc(groups, ())} | files, rules)


def _descriptions(actor: Actor, given: Collection[str], wanted: Q) -> list[Cell]:
    """What stood between the rules in their files."""
    projects = ["", *tags.values(given, "project")]
    imported = Q(*(reads.with_metadata({SOURCE: {"project": name}}) for name in projects), _connector=Q.OR)
    shared = Q(mandatory=False, collection="fact", visibility=Visibility.SHARED) & ~Q(owner__kind=Principal.Kind.AGENT)
    cells = reads.visible_cells(actor).live().with_related().filter(wanted, imported, shared).order_by("sequence")
    return [cell for cell in withhold_altered(cells) if _is_outlined(cell) and admits(cell.tags, given)]


def _is_outlined(cell: Cell) -> bool:
    """What release 0.1.0 imported is exported as it was then, so that `--check` still passes after an upgrade."""
    return bool(cell.layout) and "rank" in cell.metadata[SOURCE]


def _mdc(groups: Groups, paths: tuple[str, ...]) -> str:
    globs = ",".join(variant for glob in paths for variant in expand(glob))  # Cursor splits at every comma.
    fields = ["description: Rules from OpenMemo", f"globs: {globs}".strip(), f"alwaysApply: {json.dumps(not paths)}"]
    return "\n".join(["---", *fields, "---", _markdown(groups)])


def _markdown(groups: Groups) -> str:
    parts = [] if ((), ()) in groups else [f"{TITLE}\n"]
    for (paths, tagged), cells in sorted(groups.items()):
        triggers = {"paths": paths, "tags": tagged} if paths or tagged else {}
        if triggers:
            cases = [f"files that match `{glob}`" for glob in paths] + [tag.replace(":", " ", 1) for tag in tagged]
            parts.append(f"{WHEN} {' or '.join(cases)}\n")
        for file, entries in groupby(cells, lambda cell: cell.layout and cell.layout.file):
            recorded = json.dumps(({"file": file} if file else {}) | triggers).replace(">", "\\u003e")
            parts.append(f"{TRIGGERS}{recorded} -->\n" if file or triggers else f"{TITLE}\n")
            parts.append("".join(_outline(entries, 3 if triggers else 1)))
    body = "\n".join(parts)
    return f"{GENERATED} Change the rules in OpenMemo, and export again. {seal_of(body)} -->\n\n{body}"


def _outline(cells: Iterable[Written], top_level: int) -> Iterator[str]:
    for step, cell in outline.steps(cells):
        text = outline.own_text(cell) if cell.layout else textwrap.indent(cell.content.strip(), "  ")[2:]
        yield outline.markdown(step, cell, text, top_level=top_level)
