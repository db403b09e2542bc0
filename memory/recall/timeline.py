"""Recall among facts that have changed. One that has ended leads to the present one, unless the past is asked for."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.utils import timezone

from memory.domain import tense
from memory.domain.dates import Period, occurrences, periods_in
from memory.models import Cell
from memory.recall.hits import Found, Hit
from memory.recall.query import CHARACTERS_READ
from memory.recall.scope import Scope
from memory.recall.search import search
from memory.storage.integrity import withhold_altered

LONGEST_CHAIN = 50
LOOKED_BEHIND = 3
FEWEST_LOOKING_BACK = 10
SHARE_OF_BEST = 0.6


def search_in_time(scope: Scope, text: str, top_k: int, *, only_present: bool = False, **options: Any) -> Found:
    """As `search`. "Where does she live?" matches "Lives in Porto", and so finds "Moved to Ghent"."""
    scope = replace(scope, with_ended=True)
    if scope.moment:
        found = search(scope, text, top_k, **options)
        return replace(found, hits=list(map(_marked, found.hits)))
    asked = "" if only_present else text[-CHARACTERS_READ:]
    found = search(
        scope, text, wanted := max(top_k, FEWEST_LOOKING_BACK) if tense.looks_back(asked) else top_k, **options
    )
    if len(hits := _in_order(scope, found.hits, asked)) < top_k and len(found.hits) == wanted:
        hits = _in_order(scope, search(scope, text, 2 * wanted, **options).hits, asked)
    return replace(found, hits=hits[:top_k])


def _in_order(scope: Scope, hits: list[Hit], text: str) -> list[Hit]:
    """The hits of one fact's history go together, where the best of them ranked."""
    wants_earlier = tense.asks_for_what_was(question := tense.question_in(text))
    if wants_earlier:
        hits = hits + _just_before(scope, hits)
    if not (ended := [hit.cell for hit in hits if hit.cell.ended_at]):
        return hits
    successors, periods = _successors(scope, ended), _past_periods_in(question)
    histories: dict[Cell, list[Hit]] = {}
    for hit in hits:
        histories.setdefault(successors.get(hit.cell.id, hit.cell), []).append(hit)
    first, ordered = [], []
    for cell, history in histories.items():
        earlier = [_marked(hit) for hit in history if hit.cell.ended_at]
        present = [hit for hit in history if not hit.cell.ended_at]
        if not (present or cell.ended_at):
            present = [Hit(cell, why=["it took the place of a fact that matches"])]
        score = history[0].score
        if then := [hit for hit in earlier if _held_in(hit.cell, periods)]:
            shown = then + present
            if score >= SHARE_OF_BEST * hits[0].score:  # What was only noted at that time has gained from the date.
                first += [replace(hit, score=hits[0].score) for hit in shown]
                continue
        elif wants_earlier:
            shown = sorted(earlier, key=lambda hit: hit.cell.observed_at, reverse=True) + present
        else:
            shown = present + earlier if tense.looks_back(text) else present
        ordered += [replace(hit, score=score) for hit in shown]
    return first + ordered


def _just_before(scope: Scope, hits: list[Hit]) -> list[Hit]:
    """What the best hits ended, which need share no word with "What did she have before the Pixel?"."""
    before = scope.rows.filter(superseded_by__in=[hit.cell for hit in hits[:LOOKED_BEHIND]])
    cells = before.exclude(pk__in=[hit.cell.id for hit in hits]).select_related("owner", "scene", "end_user")
    return [Hit(cell) for cell in withhold_altered(cells.order_by("-observed_at")[:LOOKED_BEHIND])]


def _successors(scope: Scope, ended: list[Cell]) -> dict[UUID, Cell]:
    """For each, the fact that holds now. It is missing if that has gone, or is out of scope."""
    last = {cell.id: cell.superseded_by_id for cell in ended if cell.superseded_by_id}
    for _ in range(LONGEST_CHAIN):
        replaced = Cell.objects.filter(pk__in=last.values(), superseded_by__isnull=False)
        if not (further := dict(replaced.values_list("pk", "superseded_by"))):
            break
        last = {first: further.get(cell_id, cell_id) for first, cell_id in last.items()}
    rows = scope.rows.filter(pk__in=last.values(), ended_at=None).select_related("owner", "scene", "end_user")
    present = {cell.id: cell for cell in withhold_altered(rows)}
    return {first: present[cell_id] for first, cell_id in last.items() if cell_id in present}


def _past_periods_in(question: str) -> list[Period]:
    """Not "today", in which a fact may have ended; nor "in March", unless the tense says that it is over."""
    now = timezone.now()
    over = (period for period in periods_in(question, now) if period.end < now)
    return [period for period in over if not period.every_year or tense.looks_back(question)]


def _held_in(cell: Cell, periods: list[Period]) -> bool:
    assert cell.ended_at
    since, until = cell.observed_at.timestamp(), cell.ended_at.timestamp()
    return any(start < until and since < end for period in periods for start, end in occurrences(period))


def _marked(hit: Hit) -> Hit:
    return replace(hit, why=[hit.cell.time_held, *hit.why]) if hit.cell.ended_at else hit
