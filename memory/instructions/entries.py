"""One entry of an instruction file, and what an import knows about it. No database."""

import re
from dataclasses import dataclass, field
from typing import Any

from governance.models.history import digest_of
from governance.text import normalised
from memory.domain import imported_source
from memory.domain.state import CellState
from memory.instructions.classifier import is_rule
from memory.instructions.scopes import Scope
from memory.instructions.splitter import Piece
from memory.judge.statements import FORBIDDING
from openmemo.guards.form import Guard
from openmemo.rules.outline import Layout

MOST_ENTRIES = 2000
# Under such a heading, an entry alone would say the opposite, or too much.
REVERSING = re.compile(
    rf"{FORBIDDING.pattern}|\b(?:donts?|disallowed|unacceptable|anti-?patterns?|mistakes|deprecated|off.limits"
    r"|out of scope|non-goals|red flags|stop doing)\b|^\W*(?:bad|wrong|incorrect)\b|[❌🚫⛔]"
    r"|\b(?:nie(?:mals)?|nicht|kein\w*|verboten|jamais|pas|interdit\w*|éviter|nunca|não|pro[h]?ibid\w+|evitar|mai|non(?!-)"
    r"|vietat\w|nooit|niet|verboden|nigdy|asla|yasak\w*|не|нельзя|никогда|запрещ\w+)\b"
    r"|禁止|严禁|不要|不得|不可|避免|勿|しない|いけない|금지|말 것",
    re.IGNORECASE,
)
LIMITING = re.compile(
    r"^\W*(?:when(?:ever)?|if|unless|while|during|before|after)\b|\b(?:only|optional|allowed|ask (?:first|before)"
    r"|(?:needs?|requires?) (?:\w+ )?(?:approval|permission|confirmation))\b",
    re.IGNORECASE,
)
# These tell the reader nothing: it is an agent, and the entry says which of the two it is.
BOTH_WAYS = re.compile(r"\byou(?: are|'re) an? (?:ai|llm|agent|\w+ agent)\b|\bdo['’]?s? (?:and|&|/) do", re.IGNORECASE)
PLAIN_ALONE = re.compile(
    r"\W*(?:you |we )?(?:never|do not|don['’]t|avoid|no|always|must|make sure)\b|\W*[❌🚫⛔]", re.IGNORECASE
)
BLOCKS = ("```", "~~~", "|", "1", " ")


@dataclass
class Entry:
    content: str
    mandatory: bool
    file: str
    line: int
    heading: str = ""  # Those of its headings that say what it is about, as one line.
    tags: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    loaded: bool = True
    digest: str = ""  # Of the entry as its file has it, whatever is made of it afterwards.
    section: list[str] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)  # Its `Layout`. Empty for an export's rule from no file.
    # What `plans` adds.
    status: str = "new"
    ticked: bool = True
    moved: bool = False  # It is unchanged, but for its place in the outline.
    note: str = ""
    suggested_tags: list[str] = field(default_factory=list)
    suggested_guards: list[Guard] = field(default_factory=list)
    cell_id: str | None = None
    version: int | None = None
    previous: str = ""
    replaces: bool = False  # Whether it becomes the next version of `previous`, or stands beside it.
    # What `preview` adds.
    findings: list[dict[str, Any]] = field(default_factory=list)
    flags: list[dict[str, Any]] = field(default_factory=list)
    # What a person has settled, and what came of it.
    guards: list[Guard] = field(default_factory=list)
    resolution: str = ""
    release: bool = False
    waits: bool = False  # A sync only asks for this change.
    outcome: str = ""

    def __post_init__(self) -> None:
        self.digest = self.digest or digest_of([normalised(self.content), self.paths, self.loaded])[:16]

    @classmethod
    def of(cls, piece: Piece, file: str, scope: Scope, project: str, tags: list[str]) -> "Entry":
        heading = " > ".join(imported_source.topical_headings(piece.headings, project))[-280:]
        in_notes = file.rpartition("/")[2].lower() == "memory.md"
        gap = "\n" if piece.text.startswith(BLOCKS) else " "
        binding = [above.rstrip(".") for above in piece.headings if _binds(above, piece.text)]
        bound_by = f"{': '.join(binding)}:{gap}" if binding else ""
        # As release 0.1.0 spelled the entry, so that what it imported is still recognised.
        labelled = f"[{heading}] {piece.text}" if heading else piece.text
        digest = digest_of([normalised(labelled), scope.paths, scope.loaded])[:16]
        layout = Layout(project, file, piece.line, piece.headings, piece.levels, piece.lead, piece.marker)
        return cls(
            bound_by + piece.text,
            scope.loaded and is_rule(piece.text, heading, in_notes=in_notes),
            file,
            piece.line,
            heading,
            list(tags),
            list(scope.paths),
            scope.loaded,
            digest,
            list(piece.headings),
            layout._replace(prefix=bound_by + piece.prefix)._asdict(),
        )

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def home(self) -> str:
        """The file that it belongs to. For an entry of an export, that is not the file that it was read from."""
        return self.written.get("file", self.file)

    @property
    def layout(self) -> Layout | None:
        return Layout.of(self.written)

    @property
    def conflicts(self) -> list[dict[str, Any]]:
        return [finding for finding in self.findings if finding["verdict"] != "duplicate"]

    def source(self, project: str) -> dict[str, Any]:
        """What its cell's metadata says of it."""
        written = {name: list(value) if isinstance(value, tuple) else value for name, value in self.written.items()}
        given = {name: value for name, value in written.items() if value or name == "rank"}
        return {"file": self.file} | given | {"project": project, "line": self.line, "digest": self.digest}

    def fields(self, project: str) -> dict[str, Any]:
        collection = "rule" if self.mandatory else "fact" if self.loaded else "instruction"
        own = {name: getattr(self, name) for name in ("content", "mandatory", "tags", "paths")}
        own |= {"guards": self.guards} if self.guards else {}
        return own | {"collection": collection, "metadata": {imported_source.SOURCE: self.source(project)}}

    def state(self, project: str) -> CellState:
        """Raises Invalid if it cannot be stored."""
        return CellState.new(self.fields(project), "shared")


def _binds(heading: str, text: str) -> bool:
    forbids = REVERSING.search(heading) and not PLAIN_ALONE.match(text)
    return bool(forbids or LIMITING.search(heading)) and not BOTH_WAYS.search(heading)
