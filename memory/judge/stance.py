"""Whether a sentence demands, allows or forbids; and a command restated as the statement that NLI was trained on."""

import re

from memory.recall.passages import Span


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


NEGATION = any_of(
    r"never|not|no|none|nobody|nothing|neither|cannot|\w+n['’]t|avoid|refrain|stop|skip|omit|forbid(?:s|den)?"
    r"|prohibited|banned|disallowed|off.limits"
)
PERMISSION = any_of(r"may|can|allowed|permitted|optional(?:ly)?|fine|ok|okay|free to|no need|need not|acceptable")
DEMAND = any_of(r"always|must|shall|should|requires?|required|needs?|mandatory|have to|has to|every|all")
EXCLUSIVE = any_of(r"only|exclusively|solely|sole|default|primary|main|favou?rite|exactly")
EXCEPTION = any_of(r"unless|except|without|until|if|when|whenever")
LOWER_BOUND = any_of(r"at least|minimum|no fewer|above|over|more than|after")
UPPER_BOUND = any_of(
    r"at most|maximum|max|no more|under|below|within|up to|less than|fewer than|cap|limit|exceed|before"
)
PAST = any_of(r"was|were|used to|formerly|previously|had|did|ago|last (?:week|month|year)")
COMMAND = re.compile(
    r"(?:please |always |never |do not |don['’]t |only )\w+"
    r"|[a-z]+(?<![^s]s)(?<!ed)(?<!ing) (?:the|a|an|all|every|each|any|no|your|it|them)\b"
    r"|(?:use|avoid|prefer|keep|run|write|add|ask|send|make|set|put|store|reply|answer|deploy|commit|merge|skip|limit|include"
    r"|format|indent|install|enable|disable|allow|require|wait|give|treat|leave|delete|remove|pin|sign|push) ",
    re.IGNORECASE,
)


def is_negative(sentence: str) -> bool:
    """Of its first clause. "Never skip" is a demand."""
    return len(NEGATION.findall(re.split(r"[;:]|, (?:not|never|but)\b", sentence)[0])) % 2 == 1


def cues(sentence: str) -> list[Span]:
    """The words that give it its stance."""
    found = ([each.span() for each in pattern.finditer(sentence)] for pattern in (NEGATION, PERMISSION, DEMAND))
    return next(filter(None, found), [])


def is_command(sentence: str) -> bool:
    return bool(COMMAND.match(sentence))


def restated(sentence: str) -> str:
    if is_command(sentence):
        rest = re.sub(r"^do not\b|^don['’]t\b", "not", re.sub(r"(?i)^please ", "", sentence), flags=re.IGNORECASE)
        sentence = f"You must {rest[0].lower()}{rest[1:]}"
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."
