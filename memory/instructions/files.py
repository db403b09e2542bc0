"""From a set of instruction files to their entries, following each file's imports. No database."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from governance import tags
from governance.errors import Invalid
from memory.documents.content import Unreadable, tidy
from memory.documents.formats.markdown import parts_of
from memory.domain.globs import clean_globs
from memory.instructions import exports
from memory.instructions.entries import MOST_ENTRIES, Entry
from memory.instructions.scopes import Scope, scope_of
from memory.instructions.splitter import split, unbulleted
from openmemo.instructions import GENERATED, LINK_AS_TEXT, beside, mentions
from openmemo.rule_files import GLOB_FIELDS, KNOWN, read_in_place_of
from openmemo.rules import front_matter, overrides

DEEPEST = 20
SETTINGS = "|".join([*GLOB_FIELDS, "alwaysApply", "description", "trigger", "inclusion", "excludeAgent"])
LATER_FRONT_MATTER = re.compile(
    r"^ *```(?s:.*?)(?:^ *```|\Z)"
    rf"|(?P<block>^---\n(?:[\w-]+:.*\n){{0,5}}?(?:{SETTINGS}):.*\n(?:[\w -].*\n){{0,30}}?---$)",
    re.MULTILINE,
)
EXPORTED_PART = re.compile(rf"^(?={re.escape(exports.WHEN)}|{re.escape(exports.TRIGGERS)})", re.MULTILINE)


class Reader:
    def __init__(self, files: Mapping[str, str], project: str) -> None:
        self.files = {path: tidy(text.removeprefix("\ufeff")) for path, text in files.items()}
        self.project, self.tags = project, [f"project:{project}"] if project else []
        self.notes: list[str] = []
        self.seen: set[tuple[str, Scope]] = set()

    def entries(self) -> list[Entry]:
        """The widest scopes first, so that a repeat in a narrower one shows as the duplicate."""
        imported = {target for path in self.files for target in self._imports_of(path).values()}
        written = [path for path, text in self.files.items() if text.strip()]
        shadowed = {path: instead for path in self.files if (instead := read_in_place_of(path, written))}
        wanted = [path for path in self.files if path not in shadowed]
        roots = {path: self._scope_of(path) for path in wanted if KNOWN.fullmatch(path) or path not in imported}
        ordered = sorted(roots, key=lambda path: (not roots[path].loaded, bool(roots[path].paths), path.count("/")))
        found = [entry for path in ordered for entry in self._entries_in(path, roots[path])]
        for path in wanted:  # Such as two that only import each other.
            if not self._was_read(path):
                found += self._entries_in(path, self._scope_of(path))
        for path, instead in shadowed.items():
            fate = "comes in only because another file imports it" if self._was_read(path) else "is left out"
            self.notes.append(f"{instead} is read in place of {path}, as its own tool does, so {path} {fate}.")
        if len(found) > MOST_ENTRIES:
            raise Invalid(files=f"These make more than {MOST_ENTRIES:,} entries. Import fewer files at a time.")
        return found

    def _was_read(self, path: str) -> bool:
        return any(path == reached for reached, _ in self.seen)

    def _scope_of(self, path: str) -> Scope:
        scope, notes = scope_of(path, self.files[path])
        self.notes += notes
        return scope

    def _imports_of(self, path: str) -> dict[str, str | None]:
        """An upload has lost its folders, so a file of that name beside it will do."""
        spellings = {
            name: (beside(path, name), beside(path, posixpath.basename(name))) for name in mentions(self.files[path])
        }
        return {name: next((p for p in paths if p in self.files), None) for name, paths in spellings.items()}

    def _entries_in(self, path: str, scope: Scope, depth: int = 0) -> Iterator[Entry]:
        if depth > DEEPEST:
            raise Invalid(files=f"{path} is imported through more than {DEEPEST} other files.")
        if {(path, scope), (path, Scope())} & self.seen:
            return
        self.seen.add((path, scope))
        body, imports = self._body_of(path), self._imports_of(path)
        try:
            if GENERATED in body:
                yield from self._exported(path, re.sub(overrides.NOTE, "", body), scope)
            elif not LINK_AS_TEXT.fullmatch(body.strip()):
                for mention in imports:
                    body = re.sub(rf"(?m)^[-* ]*(?:[Ss]ee )?@{re.escape(mention)}\.?$", "", body)
                for piece in split(body):
                    entry = Entry.of(piece, path, scope, self.project, self.tags)
                    entry.written["imported"] = depth > 0
                    yield entry
        except Unreadable as error:
            raise Invalid(files=f"{path}: {error.in_words}") from error
        for mention, target in imports.items():
            if target:
                yield from self._entries_in(target, scope, depth + 1)
            elif mention not in self.files:  # Named from the top of the repository, and read with its own scope.
                self.notes.append(f"{path} imports {mention}, which is missing or outside the repository.")

    def _body_of(self, path: str) -> str:
        def blank(found: re.Match[str]) -> str:
            if found["block"]:
                line = found.string.count("\n", 0, found.start()) + 1
                self.notes.append(f"{path}:{line} is a second block of front matter. Tools read only the first.")
            return "\n" * found[0].count("\n") if found["block"] else found[0]

        return LATER_FRONT_MATTER.sub(blank, front_matter.split(self.files[path])[1])

    def _exported(self, path: str, body: str, scope: Scope) -> Iterator[Entry]:
        """Our own export, perhaps with additions. A comment gives each part's triggers, and its first file."""
        lines_above = 0
        for part in EXPORTED_PART.split(body):
            within, given, origin = scope, self.tags, ""
            with suppress(ValueError, TypeError, AttributeError, KeyError):
                recorded = json.loads(part.partition("\n")[0].removeprefix(exports.TRIGGERS).removesuffix("-->"))
                within = scope._replace(paths=clean_globs(recorded.get("paths", scope.paths)))
                given, origin = [*self.tags, *tags.parse(recorded.get("tags", ()))], str(recorded.get("file", ""))
            text, lines_above = "\n" * lines_above + part, lines_above + part.count("\n")
            loose, outlined = ([], text) if origin else _loose_rules(text)
            yield from (Entry(rule, True, path, line, "", list(given), list(within.paths)) for rule, line in loose)
            for piece in split(outlined):
                entry = Entry.of(piece, path, within, self.project, given)
                entry.written["file"] = origin or path
                yield entry


def _loose_rules(part: str) -> tuple[list[tuple[str, int]], str]:
    """Each item is a whole rule, up to the first heading that somebody has added. Returns them, and the rest."""
    rules: list[tuple[str, int]] = []
    for node, text, line in parts_of(part):
        if node.type == "heading" and text != exports.TITLE and not text.startswith(exports.WHEN):
            return rules, "\n" * (line - 1) + "\n".join(part.split("\n")[line - 1 :])
        if node.type not in ("heading", "html_block", "hr") and unbulleted(text):
            rules.append((unbulleted(text) if node.type == "list_item" else text, line))
    return rules, ""
