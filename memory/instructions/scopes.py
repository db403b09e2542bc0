"""When an instruction file applies, as the tool that it was written for decides that. No database."""

import re
from typing import NamedTuple

from governance.errors import Invalid
from memory.domain.globs import clean_globs, with_slashes
from openmemo.rule_files import GLOB_FIELDS, convention_of
from openmemo.rules import front_matter
from openmemo.rules.front_matter import FrontMatter

EVERYTHING = {"*", "**", "**/*"}
# Windsurf's `trigger` and Kiro's `inclusion`.
ALWAYS, ON_REQUEST = {"always_on", "always"}, {"manual", "model_decision", "auto"}
AS_MEMORIES = "so its entries start as memories, and not as rules."


class Scope(NamedTuple):
    paths: tuple[str, ...] = ()
    loaded: bool = True  # Whether its tool loads it without being asked.


def scope_of(path: str, text: str) -> tuple[Scope, list[str]]:
    """The scope, and notes on whatever about it may surprise."""
    folder, convention = convention_of(path)
    folder = re.sub(r"[][*{},!#\\]", "?", folder)
    fields = front_matter.split(text)[0] if convention.scoped_by_front_matter else {}
    globs = [glob for name in GLOB_FIELDS for glob in front_matter.listed(fields.get(name, []))]
    mode = _word(fields, "trigger") or _word(fields, "inclusion")
    always = _word(fields, "alwaysApply") == "true" or mode in ALWAYS or bool(EVERYTHING & set(globs))
    if {"coding-agent", "cloud-agent"} & set(front_matter.listed(fields.get("excludeAgent", []))):
        return Scope(loaded=False), [f"{path} is kept from Copilot's coding agent, {AS_MEMORIES}"]
    opted_out = _word(fields, "alwaysApply") == "false" and convention.tool in ("Continue", "")
    optional = convention.on_request or opted_out
    if mode in ON_REQUEST or (optional and not (always or globs)):
        when = "in one of Roo Code's modes" if convention.tool == "Roo Code" else "on request"
        return Scope(loaded=False), [f"{path} is loaded only {when}, {AS_MEMORIES}"]
    notes = []
    if fields.get("regex"):
        notes.append(f"{path}: a trigger cannot look inside files, so its `regex` is left out.")
    if always or not globs:
        return Scope((f"{folder}**",) if folder else ()), notes
    if negated := [glob for glob in globs if glob.startswith("!")]:
        notes.append(f"{path}: a trigger cannot exclude, so its rules also apply to {', '.join(negated)}.")
    try:
        return Scope(clean_globs(_inside(folder, glob) for glob in globs if glob not in negated)), notes
    except Invalid as error:
        raise Invalid(files=f"{path}: {error.fields['paths'][0]}") from error


def _word(fields: FrontMatter, name: str) -> str:
    return str(fields.get(name, "")).lower()


def _inside(folder: str, glob: str) -> str:
    """A nested file's globs start at its own folder."""
    glob = with_slashes(glob).removeprefix("./")
    if not folder or glob.startswith(folder):
        return glob
    return folder + ("" if "/" in glob.rstrip("/") else "**/") + glob.lstrip("/")
