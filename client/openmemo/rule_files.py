"""Where each coding agent looks for its instruction files."""

import re
from collections.abc import Collection
from typing import NamedTuple

PASTED = "(pasted)"
GLOB_FIELDS = ("globs", "paths", "applyTo", "fileMatchPattern")  # Of front matter.


class Convention(NamedTuple):
    tool: str
    pattern: str  # From the folder that the file applies to.
    scoped_by_front_matter: bool = True
    on_request: bool = False  # Unless its front matter says when it applies.


CONVENTIONS = [
    Convention("Codex", r"AGENTS(?:\.override)?\.md"),
    Convention("Claude Code", r"(?:\.claude/)?(?:CLAUDE|MEMORY)\.md|\.claude/rules/.+\.md"),
    Convention("Gemini CLI", r"(?:\.gemini/)?GEMINI\.md"),
    Convention("Cursor", r"\.cursorrules"),
    Convention("Cursor", r"\.cursor/rules/.+(?:\.mdc|/RULE\.md)", on_request=True),
    Convention("Copilot", r"\.github/copilot-instructions\.md"),
    Convention("Copilot", r"\.github/instructions/.+\.instructions\.md", on_request=True),
    Convention("Windsurf", r"\.windsurfrules|\.windsurf/rules(?:/.+\.md)?"),
    Convention("Cline", r"\.clinerules|(?:\.clinerules|\.cline/rules)/(?!workflows/|hooks/|skills/).+\.(?:md|txt)"),
    Convention("Roo Code", r"\.roorules|\.roo/rules/.+\.(?:md|txt)", scoped_by_front_matter=False),
    Convention("Roo Code", r"\.roorules-[\w-]+|\.roo/rules-[\w-]+/.+\.(?:md|txt)", False, on_request=True),
    Convention("Kiro", r"\.kiro/steering/.+\.md"),
    Convention("Amazon Q", r"\.amazonq/rules/.+\.md", scoped_by_front_matter=False),
    Convention("Continue", r"\.continuerules|\.continue/rules/.+\.md"),
    Convention("Junie", r"\.junie/(?:AGENTS|guidelines|(?:rules|guidelines)/.+)\.md", scoped_by_front_matter=False),
    Convention("Ruler", r"\.ruler/(?!skills/|agents/).+\.md", scoped_by_front_matter=False),
    Convention("", re.escape(PASTED)),
]
TOOL_FOLDERS = (
    *(".claude", ".gemini", ".cursor", ".github", ".windsurf", ".clinerules", ".cline"),
    *(".roo", ".kiro", ".amazonq", ".continue", ".junie", ".ruler"),
)
_ANY = "|".join(f"(?P<c{i}>{convention.pattern})" for i, convention in enumerate(CONVENTIONS))
_OURS = r"(?:.*/)?\.(?:cursor/rules|github/instructions)/openmemo/"  # What the hooks write.
_COMMANDS = r"(?:.*/)?\.(?:claude|ruler|clinerules)/(?:commands|agents|skills|workflows)/"
# At the top a name's case is forgiven, as macOS and Windows forgive it. Below, agents.md is a page about agents.
KNOWN = re.compile(
    rf"(?!{_COMMANDS}|{_OURS})(?P<folder>(?:.*?/)??)(?:{_ANY}|^(?i:(?:agents|claude|gemini|memory)\.md))"
)
# Files that somebody may expect to be imported, and why they are not.
PASSED_OVER = {
    rf"{_OURS}[^.].*": "It is OpenMemo's own copy of the rules.",
    r"(?:.*/)?(?:CLAUDE|AGENTS)\.local\.md": "It holds one person's own instructions.",
    rf"{_COMMANDS}(?:.*/)?(?i:agents|claude|gemini|memory)\.md": "It is a command or a skill.",
    r".*/(?i:agents|claude|gemini)\.md": "Agents read that name only in capitals.",
    r"(?:.*/)?\.cursor/rules/.+\.md": "Cursor reads only .mdc and RULE.md files there.",
    r"(?:.*/)?\.github/instructions/.+\.md": "Copilot reads only .instructions.md files there.",
    r"(?:.*/)?\.continue/rules/.+\.ya?ml": "Only Markdown is read.",
    r"(?:.*/)?(?:\.(?:rules|goosehints|augment-guidelines)|(?:AGENT|WARP|QWEN|CONVENTIONS)\.md"
    r"|\.(?:augment|trae|kilocode|rulesync|aiassistant)/rules/.+\.md)": "OpenMemo does not know its tool's scopes.",
}
_PASSED_OVER = {re.compile(pattern): reason for pattern, reason in PASSED_OVER.items()}
CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`", re.MULTILINE | re.DOTALL)
# A space in a path has a backslash before it, unless the path is all that its line holds.
MENTION = re.compile(
    r"(?:^[-* ]*(?:[Ss]ee )?@([\w~.-]*/[\w~. /-]*\.\w+)(?=\.?\s*$))|(?<![^\s(])@((?:[\w~./-]|\\ )*\w)", re.M
)
IMPORTABLE = re.compile(r"\.(?:mdc?|txt)$|README$", re.IGNORECASE)
# Where links cannot be made, git checks one out as a file that holds its target.
LINK_AS_TEXT = re.compile(r"[\w./-]+\.mdc?")


def mentions(text: str) -> list[str]:
    """What `@path` imports, as it is written."""
    if LINK_AS_TEXT.fullmatch(text.strip()):
        return [text.strip()]
    found = (whole_line or within_line for whole_line, within_line in MENTION.findall(CODE.sub("", text)))
    return [mention for mention in found if IMPORTABLE.search(mention)]


def convention_of(path: str) -> tuple[str, Convention]:
    """The folder that a file applies to, with its slash, and how its tool reads it."""
    if found := KNOWN.fullmatch(path):
        matched = (convention for i, convention in enumerate(CONVENTIONS) if found[f"c{i}"])
        return found["folder"], next(matched, CONVENTIONS[0])
    return "", Convention("", "", on_request=path.lower().endswith((".mdc", ".instructions.md")))


def why_passed_over(path: str) -> str:
    """Empty for an instruction file, and for a file that nobody would take for one."""
    reasons = (reason for pattern, reason in _PASSED_OVER.items() if pattern.fullmatch(path))
    return "" if KNOWN.fullmatch(path) else next(reasons, "")


def read_in_place_of(path: str, others: Collection[str]) -> str:
    """The file or folder that this file's tool reads instead of it, if there is one among `others`."""
    folder, name = path[: path.rfind("/") + 1], path.rpartition("/")[2]
    instead = folder + {"AGENTS.md": "AGENTS.override.md", ".roorules": ".roo/rules/"}.get(name, "\0")
    return instead if any(other.startswith(instead) for other in others) else ""
