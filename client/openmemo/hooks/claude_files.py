"""What Claude Code puts in a prompt by itself: instruction files, and the bodies of commands and skills."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from openmemo import files
from openmemo.briefing.loaded import folders_down_to, read_files
from openmemo.briefing.session import Session
from openmemo.hooks.events import strings_in
from openmemo.hooks.setup import home

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
SCOPED = re.compile(r"---\s*\n(?:(?!---).*\n)*?paths:")
COMPACTED, RESTORED, REWOUND = b'"subtype":"compact_boundary"', b'"type":"nested_memory"', b'"rewound":true'
WAIT, OVERDUE = 1.0, 10.0  # Seconds for the host to say that it has loaded a file: at a prompt, and at most.


def user_folder() -> Path:
    return home("CLAUDE_CONFIG_DIR", "~/.claude")


def at_start(folder: Path) -> dict[str, str]:
    folders = [*reversed(folder.parents), folder]
    named = [place / name for place in folders for name in NAMES]
    if not any(path.is_file() and path.parent != user_folder() for path in named):
        named += [place / "AGENTS.md" for place in folders]
    rules = read_files(path for place in folders for path in sorted((place / ".claude/rules").glob("**/*.md")))
    unscoped = {name: text for name, text in rules.items() if not SCOPED.match(text)}
    return read_files([user_folder() / "CLAUDE.md", *named], imports=True) | unscoped


def beside(paths: Iterable[Path], top: Path, *, reading: bool) -> dict[str, str]:
    """Those that come with a file below the session's folder. AGENTS.md stands in only when the file is read."""
    found: dict[str, str] = {}
    without_own = reading and not any((place / "CLAUDE.md").is_file() for place in (top, *top.parents))
    for folder in (step for path in paths for step in folders_down_to(path.parent, top)[1:]):
        own = read_files((folder / name for name in NAMES), imports=True)
        found |= own or (read_files([folder / "AGENTS.md"], imports=True) if without_own else {})
    return found


def expect(session: Session, texts: dict[str, str]) -> None:
    """Count on these files for now. Those that the host does not report are dropped again, and their rules sent."""
    new = {name: text for name, text in texts.items() if name not in session.loaded}
    session.host["expected"] = session.host.get("expected", {}) | dict.fromkeys(new, time.time())
    session.load(session.loaded | new)


def report(session: Path, path: str) -> None:
    """Note a file that the host has loaded. It takes no lock: a prompt's hook may hold that, and wait for this."""
    with suppress(OSError, ValueError):
        files.make_folder(session.parent)
        with session.with_suffix(".loaded").open("ab") as log:
            log.write(os.fsencode(os.path.realpath(path)) + b"\n")


def report_restored(session: Session, lines: list[bytes]) -> None:
    """A compaction puts some folders' files back, and only the transcript says so. It quotes each, with its path."""
    for line in (line for line in lines if RESTORED in line):
        said = strings_in(line)
        for name, text in read_files(Path(path) for path in said if path.endswith(".md")).items():
            if text.strip() in map(str.strip, said):
                report(session.path, name)


def forget_reports(session: Session) -> None:
    with suppress(OSError):
        session.path.with_suffix(".loaded").unlink()


def reported(session: Session) -> list[str]:
    try:
        return list(map(os.fsdecode, session.path.with_suffix(".loaded").read_bytes().splitlines()))
    except OSError:
        return []


def confirm(session: Session, *, wait: bool) -> None:
    """Bring what the session counts on in line with what the host has reported."""
    expected, deadline = session.host.get("expected", {}), time.monotonic() + WAIT * wait
    while expected.keys() - (known := set(reported(session))) and time.monotonic() < deadline:
        time.sleep(0.01)
    failed = {name for name, since in expected.items() if wait or time.time() - since > OVERDUE} - known
    session.host["expected"] = {name: since for name, since in expected.items() if name not in known | failed}
    kept = {name: text for name, text in session.loaded.items() if name not in failed}
    session.load(kept | read_files(map(Path, sorted(known - kept.keys()))))


def bodies_of(command: str, folder: Path) -> Iterator[str]:
    """A hook is told only the name of a command or a skill, and the rules are for what it says."""
    if not re.fullmatch(r"\w[\w:.-]{0,200}", command) or ".." in command:
        return
    plugin, _, last = command.rpartition(":")
    for top in [*(place / ".claude" for place in (folder, *folder.parents)), user_folder()]:
        paths = [top / f"commands/{command.replace(':', '/')}.md", top / f"skills/{last}/SKILL.md"]
        yield from read_files([*paths, *(top / "commands").glob(f"*/{last}.md")]).values()
    for pattern in (f"commands/{last}.md", f"skills/{last}/SKILL.md"):
        yield from read_files(user_folder().glob(f"plugins/cache/*/{plugin or '*'}/*/{pattern}")).values()
