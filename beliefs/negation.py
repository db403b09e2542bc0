"""Whether one claim is just the other, denied."""

import re

from openmemo.rules.words import word_sequence

DENIALS = [
    (r"\bcan['’]?t\b|\bcannot\b", "can"),
    (r"^not (?=all\b|every)", ""),
    (r"\bwon['’]t\b", "will"),
    (r"\b(?:do|does|did)(?: not|n['’]t) ", ""),
    (r"(?<=\w)n['’]t\b", ""),
    (r"\bit is (?:not true|false|not the case) that ", ""),
    (r"\b(?:not|never|no longer) (?!only\b|all\b|every\b|always\b)", ""),
    (r"\b(?<=has )no |(?<=have )no |(?<=there is )no |(?<=there are )no ", ""),
]
DENIAL = re.compile("|".join(f"({pattern})" for pattern, _ in DENIALS), re.IGNORECASE)
# "Some tests pass" and "some tests do not pass" are both true, and "not" may belong to one clause of several.
NOT_SIMPLE = re.compile(
    r"\b(?:some\w*|many|several|few|often|may|might|and|or|but|if|when|unless|because|who|which)\b|[;,] ", re.IGNORECASE
)
UNCOUNTED = re.compile(r"^(?:An?|The) |\b(?:an?|the|any|anymore|yet)\b")  # Not the A of "hepatitis A".
PAST = re.compile(r"\b(?:(?:did|had|was|were)(?:n['’]t)?|(?!need\b)\w{2,}ed)\b", re.IGNORECASE)
SAME_VERB = {"has": "have", "had": "have"}


def _affirmed(claim: str) -> str | None:
    """The claim without its one denial. None if it has none, or if taking it out might not give the opposite."""
    found = list(DENIAL.finditer(claim))
    if len(found) != 1 or NOT_SIMPLE.search(claim):
        return None
    return claim[: found[0].start()] + DENIALS[(found[0].lastindex or 1) - 1][1] + claim[found[0].end() :]


def opposed(a: str, b: str) -> tuple[str, str] | None:
    """If exactly one is a denial, the two as they read without it."""
    if bool(PAST.search(a)) != bool(PAST.search(b)):  # "Lived there" and "does not live there" can both hold.
        return None
    for denial, other in ((a, b), (b, a)):
        if (plain := _affirmed(denial)) and not DENIAL.search(other):
            return plain, other
    return None


def same_words(a: str, b: str) -> bool:
    """Whether the words match but for endings, as in "likes" and "does not like". Signs count: -5 is not 5."""

    def words(text: str) -> list[str]:
        stems = [SAME_VERB.get(word, word) for word in word_sequence(UNCOUNTED.sub("", text))]
        return stems + re.findall(r"[^\w\s'’]", text.rstrip(".! "))

    return words(a) == words(b)
