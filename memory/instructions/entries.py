"""From instruction files to entries, with the scope that each file has in its own tool. No database."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from governance import tags
from governance.errors import Invalid
from governance.models.history import digest_of
from governance.text import normalised
from memory.documents.content import tidy
from memory.documents.formats import front_matter
from memory.documents.formats.markdown import parts_of
from memory.instructions import exporting
from memory.instructions.classifying import is_rule
from memory.instructions.splitting import Piece, split, unbulleted
from memory.rules.globs import clean_globs
from openmemo.instructions import GENERATED, KNOWN, LINK_AS_TEXT, beside, mentions

MOST_ENTRIES = 2000
DEEPEST = 20
EVERYTHING = {"*", "**", "**/*"}
# A title of only these words says nothing about where a rule applies.
GENERIC = re.compile(
    r"\b(?:agents?|claude|gemini|copilot|cursor|github|ai|md|instructions?|guidelines?|guide|rules?|memory|project"
    r"|repo|repository|for|the|team|our|and|code|coding|development|general|notes|conventions)\b|\W"
)


@dataclass
class Entry:
    content: str
    mandatory: bool
    file: str
    line: int
    heading: str = ""
    tags: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    loaded: bool = True  # Whether its tool loads it without being asked.
    digest: str = ""
    # What `planning` adds.
    status: str = "new"
    ticked: bool = True
    note: str = ""
    suggested_tags: list[str] = field(default_factory=list)
    cell_id: str | None = None
    version: int | None = None
    previous: str = ""
    replaces: bool = False  # Whether it becomes the next version of `previous`, or stands beside it.
    findings: list[dict[str, Any]] = field(default_factory=list)
    # What came of it.
    outcome: str = ""

    def __post_init__(self) -> None:
        self.digest = self.digest or digest_of([normalised(self.content), self.paths, self.loaded])[:16]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class Scope(NamedTuple):
    paths: tuple[str, ...] = ()
    loaded: bool = True


class Reader:
    def __init__(self, files: Mapping[str, str], project: str) -> None:
        self.files = {path: tidy(text.removeprefix("\ufeff")) for path, text in files.items()}
        self.project, self.tags = project, [f"project:{project}"] * bool(project)
        self.notes: list[str] = []
        self.seen: set[tuple[str, Scope]] = set()

    def entries(self) -> list[Entry]:
        """The widest scopes first, so that a repeat in a narrower one shows as the duplicate."""
        imported = {each for path in self.files for each in self.imports_of(path).values()}
        roots = {path: self.scope_of(path) for path in self.files if KNOWN.fullmatch(path) or path not in imported}
        ordered = sorted(roots, key=lambda path: (not roots[path].loaded, bool(roots[path].paths)))
        found = [entry for path in ordered for entry in self.entries_in(path, roots[path])]
        for path in self.files:  # Such as two that only import each other.
            if all(path != reached for reached, _ in self.seen):
                found += self.entries_in(path, self.scope_of(path))
        if len(found) > MOST_ENTRIES:
            raise Invalid(files=f"These make more than {MOST_ENTRIES:,} entries. Import fewer files at a time.")
        return found

    def imports_of(self, path: str) -> dict[str, str | None]:
        """An upload has lost its folders, so a file of that name beside it will do."""
        spellings = {
            each: (beside(path, each), beside(path, posixpath.basename(each))) for each in mentions(self.files[path])
        }
        return {each: next((p for p in paths if p in self.files), None) for each, paths in spellings.items()}

    def scope_of(self, path: str) -> Scope:
        fields = front_matter.split(self.files[path])[0]
        folder = re.sub(r"[][*{},!#\\]", "?", known["folder"]) if (known := KNOWN.fullmatch(path)) else ""
        globs = [glob for name in ("globs", "paths", "applyTo") for glob in front_matter.listed(fields.get(name, []))]
        always = str(fields.get("alwaysApply")).lower() == "true" or bool(EVERYTHING & set(globs))
        if not (always or globs) and path.lower().endswith((".mdc", ".instructions.md")):
            self.notes.append(f"{path} is loaded only on request, so its entries start as memories, and not as rules.")
            return Scope(loaded=False)
        if always or not globs:
            return Scope((f"{folder}**",) if folder else ())
        if negated := [glob for glob in globs if glob.startswith("!")]:
            self.notes.append(f"{path}: a trigger cannot exclude, so its rules also apply to {', '.join(negated)}.")
        within = [(glob.replace("\\", "/").removeprefix("./"), folder) for glob in globs if glob not in negated]
        try:
            return Scope(clean_globs(inside(*each) for each in within))
        except Invalid as error:
            raise Invalid(files=f"{path}: {error.fields['paths'][0]}") from error

    def entries_in(self, path: str, scope: Scope, depth: int = 0) -> Iterator[Entry]:
        if depth > DEEPEST:
            raise Invalid(files=f"{path} is imported through more than {DEEPEST} other files.")
        if {(path, scope), (path, Scope())} & self.seen:
            return
        self.seen.add((path, scope))
        body, imports = front_matter.split(self.files[path])[1], self.imports_of(path)
        if GENERATED in body:
            yield from self.generated(path, body, scope)
        elif not LINK_AS_TEXT.fullmatch(body.strip()):
            for mention in imports:
                body = re.sub(rf"(?m)^[-* ]*(?:[Ss]ee )?@{re.escape(mention)}\.?$", "", body)
            yield from (self.entry(path, piece, scope) for piece in split(body))
        for mention, target in imports.items():
            if target:
                yield from self.entries_in(target, scope, depth + 1)
            else:
                self.notes.append(f"{path} imports {mention}, which is missing or outside the repository.")

    def entry(self, path: str, piece: Piece, scope: Scope) -> Entry:
        telling = [each for each in piece.headings if GENERIC.sub("", each.lower().replace(self.project or "\0", ""))]
        heading = " > ".join(telling)[-280:]
        in_notes = posixpath.basename(path).lower() == "memory.md"
        mandatory = scope.loaded and is_rule(piece.text, heading, in_notes=in_notes)
        label = f"[{heading}]" + ("\n" if piece.text.startswith(("```", "~~~", "|", "1", " ")) else " ")
        content = label * bool(heading) + piece.text
        return Entry(content, mandatory, path, piece.line, heading, list(self.tags), list(scope.paths), scope.loaded)

    def generated(self, path: str, body: str, scope: Scope) -> Iterator[Entry]:
        """Our own export, perhaps with additions. Each item is a whole rule, and a comment gives its triggers."""
        skip_to = 0
        paths, given = list(scope.paths), list(self.tags)
        for node, text, line in parts_of(body):
            if line <= skip_to:
                continue
            if node.type == "heading" and not text.startswith((exporting.TITLE, exporting.WHEN)):
                added = "\n" * (line - 1) + "\n".join(body.split("\n")[line - 1 :]).partition(f"\n{exporting.WHEN}")[0]
                yield from (self.entry(path, piece, scope) for piece in split(added))
                skip_to = added.count("\n") + 1
            elif node.type == "heading":
                paths, given = list(scope.paths), list(self.tags)
            elif text.startswith(exporting.TRIGGERS):
                with suppress(ValueError, TypeError, AttributeError, KeyError):
                    triggers = json.loads(text.removeprefix(exporting.TRIGGERS).removesuffix("-->"))
                    paths, given = list(clean_globs(triggers["paths"])), [*self.tags, *tags.parse(triggers["tags"])]
            elif node.type not in ("html_block", "hr") and unbulleted(text):
                content = unbulleted(text) if node.type == "list_item" else text
                yield Entry(content, True, path, line, "", list(given), list(paths))


def inside(glob: str, folder: str) -> str:
    """A nested file's globs start at its own folder."""
    if not folder or glob.startswith(folder):
        return glob
    return folder + ("" if "/" in glob.rstrip("/") else "**/") + glob.lstrip("/")
