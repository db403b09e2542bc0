"""The words by which a sentence demands, allows or forbids."""

import re

from memory.domain.passages import Span


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


NEGATION = any_of(
    r"never|not|no|none|nobody|nothing|neither|cannot|\w+n['’]t|avoid|refrain|stop|skip|omit|forbid(?:s|den)?"
    r"|prohibited|banned|disallowed|off.limits"
)
PERMISSION = any_of(r"may|can|allowed|permitted|optional(?:ly)?|fine|ok|okay|free to|no need|need not|acceptable")
DEMAND = any_of(r"always|must|shall|should|requires?|required|needs?|mandatory|have to|has to|every|all")


def is_negative(sentence: str) -> bool:
    """Of its first clause. "Never skip" is a demand."""
    return len(NEGATION.findall(re.split(r"[;:]|, (?:not|never|but)\b", sentence)[0])) % 2 == 1


def cues(sentence: str) -> list[Span]:
    """The words that give it its stance."""
    found = ([match.span() for match in pattern.finditer(sentence)] for pattern in (NEGATION, PERMISSION, DEMAND))
    return next(filter(None, found), [])
