"""What in two memories' words shows that both may be true, whatever the judge says."""

import re

from memory.judge import quantities, stance
from memory.judge.stance import any_of

HAVING = any_of(
    r"us(?:e|es)|has|have|needs?|requires?|calls?|contains?|(?:depends?|rel(?:y|ies)|built) (?:on|with)"
    r"|support\w*|includ\w*|allow\w*|accept\w*|block\w*|expos\w*|open|lik(?:e|es)|lov(?:e|es)|enjoys?|speaks?|knows?"
    r"|allergic|never|not|avoid"
)
HAPPENED = re.compile(r"(?:\w+ ){0,2}(?!need|speed|preferred)\w{3,}ed ", re.IGNORECASE)
PAST = any_of(r"was|were|used to|formerly|previously|had|did|ago|last (?:week|month|year)")
ENVIRONMENTS = {
    "production": "production|prod",
    "staging": "staging|preprod|pre-production",
    "development": "development|dev|local|locally",
    "test": "sandbox|qa|uat|ci|test environments?",
}


def may_be_a_list(a: str, b: str) -> bool:
    """Whether both may hold, as "uses Django" and "uses Celery". Only a person knows if one replaced the other."""
    alike = stance.is_negative(a) == stance.is_negative(b) and not quantities.differing(a, b)
    return alike and bool(HAVING.search(a) and HAVING.search(b))


def is_event(sentence: str) -> bool:
    return bool(HAPPENED.match(sentence) or PAST.search(sentence))


def environments(text: str) -> set[str]:
    """The environments that the text names. One setting may well differ between two of them."""
    patterns = {name: rf"(?<![a-z])(?<!pre-)(?:{words})(?![a-z])" for name, words in ENVIRONMENTS.items()}
    return {name for name, pattern in patterns.items() if re.search(pattern, text, re.IGNORECASE)}
