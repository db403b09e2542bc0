"""What the hosts' hooks share: reading an event, taking turns at a session, and Claude Code's form of answer."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from openmemo import files
from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.briefing.session import Session, path_of
from openmemo.governed import Governed

Connect = Callable[[], Governed]


class Event(dict[str, Any]):
    def text(self, *names: str) -> str:
        """The first of these fields that is set. Hosts spell `session_id` as `sessionId` too."""
        camel = (re.sub(r"_(.)", lambda found: found[1].upper(), name) for name in names)
        return str(next(filter(None, map(self.get, [*names, *camel])), ""))

    @property
    def name(self) -> str:
        return self.text("hook_event_name")

    @property
    def tool(self) -> tuple[str, Any]:
        arguments = self.get("tool_input", self.get("toolArgs"))
        with suppress(ValueError, TypeError, RecursionError):  # Some send the text of the JSON.
            arguments = json.loads(arguments)  # type: ignore[arg-type]
        return self.text("tool_name"), arguments

    @property
    def session(self) -> str:
        """A subagent has a prompt of its own, and so a session."""
        return "/".join(filter(None, [self.text("session_id"), self.text("agent_id")]))


def locked(session: str) -> AbstractContextManager[None]:
    """Hosts run hooks side by side, and two must not send the same rule, or undo each other's record."""
    return files.locked(path_of(session).with_suffix(".lock"))


@contextmanager
def briefing(connect: Connect, host: Host, folder: str, session: str, parent: str = "") -> Iterator[Briefer]:
    with locked(session):
        yield Briefer(connect, host, folder, session, parent)


def news_in(transcript: str, session: Session, *words: bytes) -> list[bytes] | None:
    """Return the lines with any of these words that a transcript has gained. None if it has lost some instead."""
    name, start = session.host.get("transcript", (transcript, 0))
    try:
        with Path(transcript).open("rb") as file:
            if name != transcript or file.seek(0, 2) < start:
                session.host["transcript"] = transcript, 0
                return None
            found = []
            file.seek(start)
            for line in file:
                start += len(line) if line.endswith(b"\n") else 0
                found += [line] if any(word in line for word in words) else []
    except (OSError, ValueError):
        return []
    session.host["transcript"] = transcript, start
    return found


def strings_in(line: bytes) -> list[str]:
    """Every text in a line of a transcript, whose format is the host's to change."""
    found = []
    for quoted in re.findall(rb'"(?:[^"\\]|\\.)*"', line):
        with suppress(ValueError):
            found.append(json.loads(quoted))
    return found


def with_warning(briefing: Briefing) -> str:
    """Return the context with the warning in it, for a host that shows the person nothing from a hook."""
    return briefing.context + (f"Tell the user this: {briefing.warning}\n" if briefing.warning else "")


def reply(event: str, briefing: Briefing) -> dict[str, Any]:
    """It never answers "allow", which would skip the user's own permission prompt."""
    output = {"additionalContext": briefing.context} if briefing.context else {}
    if briefing.denial:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": briefing.denial}
    elif briefing.question:
        output |= {"permissionDecision": "ask", "permissionDecisionReason": briefing.question}
    result: dict[str, Any] = {"hookSpecificOutput": {"hookEventName": event, **output}} if output else {}
    return result | ({"systemMessage": briefing.warning} if briefing.warning else {})
