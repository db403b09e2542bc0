"""The rules in force, written as instruction files."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Q

from governance import access, tags
from governance.actors import Actor
from governance.models import Visibility
from governance.models.history import digest_of
from memory.models import Cell
from memory.rules.delivery import candidates, in_dimension
from openmemo.instructions import GENERATED, seal_of
from openmemo.rules.globs import expand
from openmemo.rules.tags import admits

TITLE, WHEN = "# Rules", "## When the task involves"
TRIGGERS = "<!-- openmemo: "
FORMATS = ("agents", "mdc", "mdc-file")
Triggers = tuple[tuple[str, ...], tuple[str, ...]]  # Globs, and tags.


@dataclass(frozen=True)
class Exported:
    files: dict[str, str]
    rules: list[Cell]


def export(actor: Actor, given: Collection[str], format: str) -> Exported:
    """The same for every caller, so that CI can compare. A file reaches every agent, so only shared rules go in it."""
    access.require_projects(actor, given)
    wanted = Q(*(in_dimension(given, name) for name in tags.RESTRICTING), mandatory=True)
    found = candidates(actor, (), wanted)
    rules = [
        each for each in found if each.mandatory and each.visibility == Visibility.SHARED and admits(each.tags, given)
    ]
    groups: dict[Triggers, list[Cell]] = defaultdict(list)
    for rule in rules:
        groups[tuple(rule.paths), tuple(sorted(tags.within(rule.tags, *tags.TRIGGERING)))].append(rule)
    if format == "agents":
        return Exported({"AGENTS.md": markdown(groups)}, rules)
    # Cursor can attach a file by globs alone. Whatever else triggers is left to the agent, under a heading.
    apart = [paths for paths, tagged in sorted(groups) if paths and not tagged and format == "mdc"]
    files = {f"openmemo-{digest_of(paths)[:8]}.mdc": mdc({((), ()): groups.pop((paths, ()))}, paths) for paths in apart}
    return Exported({"openmemo.mdc": mdc(groups, ())} | files, rules)


def mdc(groups: dict[Triggers, list[Cell]], paths: tuple[str, ...]) -> str:
    globs = ",".join(each for glob in paths for each in expand(glob))  # Cursor splits at every comma.
    fields = ["description: Rules from OpenMemo", f"globs: {globs}".strip(), f"alwaysApply: {json.dumps(not paths)}"]
    return "\n".join(["---", *fields, "---", markdown(groups)])


def markdown(groups: dict[Triggers, list[Cell]]) -> str:
    sections = [f"{TITLE}\n"]
    for (paths, tagged), rules in sorted(groups.items()):
        if paths or tagged:
            cases = [f"files that match `{glob}`" for glob in paths] + [tag.replace(":", " ", 1) for tag in tagged]
            recorded = json.dumps({"paths": paths, "tags": tagged}).replace(">", "\\u003e")
            sections += [f"{WHEN} {' or '.join(cases)}\n", f"{TRIGGERS}{recorded} -->\n"]
        sections.append("".join(f"- {textwrap.indent(rule.content.strip(), '  ')[2:]}\n" for rule in rules))
    body = "\n".join(sections)
    return f"{GENERATED} Change the rules in OpenMemo, and export again. {seal_of(body)} -->\n\n{body}"
