"""Telling a rule from a description. A rule taken for a description stops binding, so doubt makes a rule."""

import re

from memory.domain.passages import sentences
from memory.inference.errors import ModelUnavailable
from memory.judge.language import is_foreign

BINDING = re.compile(
    r"\b(must|shall|should|never|always|don'?t|cannot|can'?t|avoid|prefer\w*|requir\w+|only|forbidden|prohibited"
    r"|banned|(?:dis)?allowed|permitted|mandatory|needs?|ha(?:ve|s) to|(?:is|are) to|ought|make sure|ensure"
    r"|important|critical|please|instead|rather than|deprecated|expected|off.limits|no|not|every|all|each|you|your"
    r"|we(?! are| have| had)|go(?:es)? (?:in|into|under|through)|belongs?|before|at (?:most|least)"
    r"|hands off|generated|(?:bug|offen[cs]e|mistake)(?=\W*$))\b",
    re.IGNORECASE,
)
VERBS = (
    "add allow always annotate apply ask assume be begin break build bump call check choose clean comment commit "
    "confirm consider consult convert copy create declare default define delete deploy document edit end escape "
    "explain export favor favour fix focus follow format generate give handle implement import include indent install "
    "keep leave let limit lint log look maintain make mark match mention merge mock move name open pass pin place "
    "prefix push put raise read rebase refer remember remove rename reply report respond return reuse review run save "
    "see send set sign skip sort split squash start stay stick stop store tag tell test throw treat try update use "
    "validate verify wait wrap write "
)
IMPERATIVE = re.compile(rf"(?:(?:when|if|for|after|to|in|on)\b[^,]*, )?(?:{'|'.join(VERBS.split())}) (?![-–—:])", re.I)
# It begins with a subject, and says what that is or has.
DECLARATIVE = re.compile(
    r"(?:(?i:the|this|these|it|its|there|our|we|an?)\b|[A-Z`])[^,;:]{0,80}?\b(?:is (?:an?|the)|are (?:an?|the)"
    r"|(?:is|was|are|were) (?:built|written|located|hosted|started|founded|based|made|created|deployed)"
    r"|contains?|consists?|provides?|holds|lives?|serves|handles|powers|exposes|started|began)\b"
    r"|(?i:this (?:project|repo\w*|service|app\w*|package|library|file|document|codebase|folder|directory)|there)\b"
)
# "The folder is frozen", unlike "It is a shop" or "It is built with Django".
HOW_THINGS_ARE_DONE = re.compile(
    r"\b(?:is|are) (?!(?:an?|the|our|in|on|at|under|for|where|built|written|located|hosted|based|made|used|powered"
    r"|deployed|rendered|served|split|composed|organi[sz]ed|responsible)\b)"
)
GLOSSARY = re.compile(r"(?:`[\w.-]*/[\w./*-]*`|[\w./-]*/(?:[\w*-]*\.\w+)?) *(?:[-–—:]|#) ")
DESCRIBING = re.compile(
    r"\b(overview|about|background|architecture|structure|layout|stack|introduction|history|glossary|purpose|summary"
    r"|context|description|what (?:this|it) is|key (?:files|directories))\b",
    re.IGNORECASE,
)
PRESCRIBING = re.compile(
    r"\b(rules?|conventions?|style|standards?|polic(?:y|ies)|guidelines?|require(?:ments?|d)|constraints?|security|don'?ts?"
    r"|do not|never|always|must|avoid|forbidden|practices|naming|principles)\b",
    re.IGNORECASE,
)


def is_rule(text: str, heading: str, *, in_notes: bool = False) -> bool:
    """Whether an entry is a rule. `heading` is its whole path. `in_notes` is for a file that mostly describes."""
    *above, nearest = heading.split(" > ")
    if any(BINDING.search(parent) or IMPERATIVE.match(parent) for parent in above):
        return True
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "", text).replace("’", "'")
    lines = (re.sub(r"^[^\w`]*(?:\d+[.)] )?|\*\*", "", prose[start:end]) for start, end in sentences(prose))
    statements = [line for line in lines if line.strip()]
    bare = [re.sub(r"`[^`]*`", "`x`", line) for line in statements]
    commands = any(IMPERATIVE.match(part) for line in bare for part in re.split(r"[:;] | [-–—] ", line))
    if commands or PRESCRIBING.search(nearest) or any(BINDING.search(line) or _seems_foreign(line) for line in bare):
        return True
    if in_notes or DESCRIBING.search(nearest):
        return not in_notes and any(map(HOW_THINGS_ARE_DONE.search, bare))
    return not (statements and all(DECLARATIVE.match(line) or GLOSSARY.match(line) for line in statements))


def _seems_foreign(text: str) -> bool:
    try:
        return is_foreign(text)
    except ModelUnavailable:  # Only the last of its tests needs one, and files are imported without it too.
        return False
