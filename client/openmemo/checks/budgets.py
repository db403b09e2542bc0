"""Instruction files that are larger than their hosts read."""

import posixpath
from collections.abc import Iterator, Mapping

from openmemo.checks.findings import Finding
from openmemo.rule_files import convention_of, read_in_place_of

CODEX_BYTES = 32 * 1024
CHARACTERS = {
    "Claude Code": (40_000, "Claude Code warns that it follows less of a file of over"),
    "Windsurf": (12_000, "Windsurf drops what is past"),
}


def over_budget(files: Mapping[str, str]) -> Iterator[Finding]:
    """Each at the line where the budget runs out."""
    codex = {
        posixpath.dirname(path): path
        for path in files
        if convention_of(path)[1].tool == "Codex" and not read_in_place_of(path, files)
    }
    for folder, path in codex.items():
        above = [
            file
            for outer, file in codex.items()
            if outer != folder and f"{folder}/".startswith(f"{outer}/".lstrip("/"))
        ]
        # With the line endings that the repository most likely has.
        spent, raw = sum(len(_plain(files[file]).encode()) for file in above), _plain(files[path]).encode()
        if spent <= CODEX_BYTES < spent + len(raw):
            together = " together with the AGENTS.md files above it" if above else ""
            message = f"Codex drops what is past {CODEX_BYTES:,} bytes, and this has {spent + len(raw):,}{together}."
            yield Finding("over_budget", path, raw[: CODEX_BYTES - spent].count(b"\n") + 1, message)
    for path, written in files.items():
        most, warning = CHARACTERS.get(convention_of(path)[1].tool, (0, ""))
        if most and len(text := _plain(written)) > most:
            message = f"{warning} {most:,} characters, and this has {len(text):,}."
            yield Finding("over_budget", path, text[:most].count("\n") + 1, message)


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n")
