"""A call's text as it is kept in a violation."""

from openmemo.secret_detection import masked_command

LONGEST, CUT = 20_000, " […]"


def recorded_form(detail: str) -> str:
    """Masked, and then cut if it is long: half a secret would no longer be recognised."""
    text = masked_command(detail[: LONGEST + 1000])
    return text[:LONGEST] + CUT if len(text) > LONGEST else text


def is_whole(recorded: str) -> bool:
    return len(recorded) <= LONGEST
