"""A guard: `{"command" | "path" | "tool": pattern, "action": ...}`, or one line such as `deny command: pip`."""

from collections.abc import Mapping

Guard = Mapping[str, str]
KINDS = ("command", "path", "tool")
ACTIONS = ("deny", "ask", "warn")  # The strongest first.
EXAMPLE = "deny command: terraform destroy"


def kind_of(guard: Guard) -> str:
    """Empty for a kind that a later server has."""
    return next((kind for kind in KINDS if kind in guard), "")


def as_line(guard: Guard) -> str:
    return f"{guard['action']} {kind_of(guard)}: {guard.get(kind_of(guard), '')}"


def from_line(line: str) -> dict[str, str]:
    """Raises ValueError, with a message for the person who wrote it."""
    head, _, pattern = line.partition(":")
    words = head.lower().split()
    if len(words) != 2 or words[0] not in ACTIONS or words[1] not in KINDS or not pattern.strip():
        raise ValueError(
            f"'{line[:80]}' is no guard. Write deny, ask or warn, then command, path or tool, then a colon and a "
            f"pattern, as in '{EXAMPLE}'."
        )
    return {words[1]: pattern.strip(), "action": words[0]}
