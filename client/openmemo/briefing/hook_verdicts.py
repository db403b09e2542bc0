"""What a hook needs around the guards' verdict, since it has just asked for a context and may not be the only hook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from openmemo.briefing.guarding import Inspection, Verdict
from openmemo.briefing.session import Session
from openmemo.errors import OpenMemoError
from openmemo.rulebook import Book, Rule, RuleCache
from openmemo.tagging import tag_list

if TYPE_CHECKING:
    from openmemo.replies import Context

SAME_CALL_WITHIN = 20  # Seconds.


def guarded_rules(cache: RuleCache, found: Context, warn: Callable[[str], None]) -> Book:
    """From the copy. If that is behind, as on a full disk, from the server; or else with what the context brought."""
    book = cache.load(guarded=True) or Book([], [], [], [], "", 0, whole=False)
    if found.get("revision", book.revision) == book.revision:
        return book
    try:
        return cache.fetch_guarded(1)
    except OpenMemoError as error:
        warn(f"The rule book could not be fetched, so some guards may not hold. {error}")
        known = {
            rule.id: rule for rule in (*book.rules, *map(Rule.of, found["rules"])) if rule.guards or rule.overrides
        }
        return book._replace(rules=list(known.values()), key_tags=tag_list(found["tags"]))


def decide_once(inspection: Inspection, session: Session, *, can_ask: bool, online: bool) -> Verdict:
    """A host may run two of our hooks for one call, as Cursor does with its own and Claude Code's."""
    hook, now = " ".join(sys.argv[1:]), time.time()
    session.verdicts = {call: old for call, old in session.verdicts.items() if now - old["at"] < SAME_CALL_WITHIN}
    if (earlier := session.verdicts.get(inspection.digest)) and hook not in earlier["hooks"]:
        earlier["hooks"].append(hook)
        return Verdict(earlier["outcome"], earlier["message"], [match.rule for match in inspection.matches])
    verdict = inspection.decide(can_ask=can_ask, online=online)
    said = {"outcome": verdict.outcome, "message": verdict.message}
    session.verdicts[inspection.digest] = said | {"hooks": [hook], "at": now}
    return verdict
