"""Questions about code that the API and the dashboard share."""

import re
from dataclasses import replace

from django.db.models import Q, QuerySet

from codeindex.lookup import Located, Where, locate
from codeindex.models import Checkout, File
from codeindex.presenters import definitions_of
from governance.actors import Actor
from governance.errors import Invalid
from openmemo.code import checking
from openmemo.code.facts import Unreadable
from openmemo.code.languages import language_of

DECLARED = re.compile(
    r"(?:@[\w.]+(?:\([^\n]*\))?\s+)*"
    r"(?:(?:export|default|declare|abstract|async|def|function\*?|func(?:\s*\([^)]*\))?|class|interface|type|enum|const"
    r"|let|var|static|public|private|protected|override|readonly|get|set)\s+)*\*?([\w$#.]+)"
)
RECEIVER = re.compile(r"func\s*\(\s*(?:\w+\s+)?\*?(\w+)")


def troubled(checkout: Checkout) -> QuerySet[File]:
    files = checkout.files.filter(~Q(skipped="") | Q(error_line__isnull=False)).select_related("parse")
    files = files.only("checkout", "path", "skipped", "error_line", "file_hash", "parse__file_hash")
    return files.order_by("path")[:200]


def named_in(where: Where, signature: str) -> Where:
    if where.symbol:
        return where
    if not (name := DECLARED.match(signature.strip())):
        raise Invalid(symbol="The signature has no name in it, so give the symbol.")
    owner = RECEIVER.match(signature.strip())
    return replace(where, symbol=f"{owner[1]}.{name[1]}" if owner else name[1])


def check(reader: Actor, where: Where, signature: str) -> tuple[Located, checking.Verdict] | None:
    """Compare a signature with the symbols of that name. Returns the nearest and its verdict, or None if none."""
    verdicts, problem = [], None
    for hit in locate(reader, where):
        if language := language_of(hit.file.path):
            try:
                definitions = definitions_of(hit.file, hit.symbol.name)
                verdicts.append((hit, checking.check(signature, language.name, definitions)))
            except Unreadable as error:
                problem = f"{error} The real one is: {hit.symbol.signature}"
    if problem and not verdicts:
        raise Invalid(signature=problem)
    return min(verdicts, key=lambda pair: len(pair[1].differences), default=None)
