"""Two sentences that are the same but for one place. Whether they clash depends on what fills that place:

a value of which there can be only one, one of several, or the name of the thing that is meant.
"""

import re

from memory.judge import quantities, stance
from memory.judge.quantities import Quantity
from memory.judge.stance import any_of

CHOOSING = any_of(
    r"us(?:e|es|ing)|prefer\w*|cho(?:ose|se)|picked|(?:lives?|based|hosted|stored|written|located) (?:in|on)"
    r"|works? (?:at|for)|(?:runs?|listens?|built) (?:on|with)|(?:owned|led|managed) by|reports to|default\w*|favou?rite"
)
ADDING = any_of(
    r"support\w*|includ\w*|allow\w*|accept\w*|block\w*|expos\w*|open|lik(?:e|es)|lov(?:e|es)|enjoys?|speaks?|knows?|allergic"
    r"|never|not|avoid"
)
HAVING = any_of(r"us(?:e|es)|has|have|needs?|requires?|calls?|contains?|(?:depends?|rel(?:y|ies)|built) (?:on|with)")
SETTING = re.compile(
    r"(?:\b(?:port|version|timeout|limit|size|count|level|is|are|to|be|runs \w+|uses? \w+)|[:=]) ?$", re.IGNORECASE
)
NUMBERED = re.compile(
    r"\b(?:invoice|ticket|order|issue|pr|request|build|job|run|step|item|room|note|number|task|bug|incident|case)\W{1,2}$",
    re.IGNORECASE,
)
PREDICATE = re.compile(r"(?:'s)? (?:is|was|has|will|can|must|\w+s|\w+ed) \w")
HAPPENED = re.compile(r"(?:\w+ ){0,2}(?!need|speed|preferred)\w{3,}ed ", re.IGNORECASE)


def identifies(sentence: str, amount: Quantity) -> bool:
    """As in "Invoice 1041 is paid", where the number says which thing is meant."""
    before = sentence[: amount.span[0]]
    is_subject = re.fullmatch(r"(?:[Tt]he )?\w+ #?", before) and PREDICATE.match(sentence, amount.span[1])
    return amount.kind == "number" and bool(NUMBERED.search(before) or (is_subject and not stance.is_command(sentence)))


def is_setting(sentence: str, amount: Quantity) -> bool:
    """Whether the amount is the one present value of something, and no bound, event or one of several."""
    measured = amount.kind not in ("number", "date", "clock") or SETTING.search(sentence[: amount.span[0]])
    otherwise = (stance.LOWER_BOUND, stance.UPPER_BOUND, stance.PAST, ADDING)
    excluded = HAPPENED.match(sentence) or any(each.search(sentence) for each in otherwise)
    return bool(measured) and not excluded and not identifies(sentence, amount)


def may_be_a_list(a: str, b: str) -> bool:
    """As "uses Django" and "uses Celery": only a person knows whether one took the other's place."""
    alike = stance.is_negative(a) == stance.is_negative(b) and not quantities.differing(a, b)
    return alike and all(HAVING.search(each) or ADDING.search(each) for each in (a, b))


def is_event(sentence: str) -> bool:
    return bool(HAPPENED.match(sentence) or stance.PAST.search(sentence))


def is_choice(before: str) -> bool:
    """Whether what follows these words is one choice out of several."""
    return bool(CHOOSING.search(before)) and not ADDING.search(before)
