"""Which rules of a book a new one is judged against, and what the judge makes of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from memory.domain.state import CellState
from memory.inference.catalog import JUDGE
from memory.inference.loading import load
from memory.judge import Judgement, Text, nomination
from memory.judge.cache import profiles_of
from memory.judge.nomination import Nominee, Profile
from memory.judge.verdicts import RELATED, conflict_chances, judgement_on
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.rules import path_overlap
from memory.storage.integrity import withhold_altered

PAIRS_AT_ONCE, MOST_AT_ONCE, PAIRS_AT_MOST = 3, 10, 40
CLOSE, CLOSE_IN_AN_IMPORT = 0.35, 0.5
NEAREST = 3
MOST_REMEMBERED = 50_000

_PROFILES: dict[str, Profile] = {}  # By content hash, so never out of date.


class Listed(NamedTuple):
    """As much of a rule as nomination needs. A whole book is too slow to load for each check."""

    id: UUID
    content_hash: str
    tags: Sequence[str]
    paths: Sequence[str]


class Judged(NamedTuple):
    judgements: dict[Cell, Judgement]  # The nearest first.
    unreadable: list[UUID]  # The rules that the judge cannot compare with the text.


def judge_against(state: CellState, rules: CellQuerySet, unsaved: Sequence[Cell] = ()) -> Judged:
    """Judge a rule against the nearest of `rules` and `unsaved`. Raises ModelUnavailable."""
    listed = [Listed(*row) for row in rules.order_by("sequence").values_list(*Listed._fields)]
    listed += [Listed(rule.id, rule.content_hash, rule.tags, rule.paths) for rule in unsaved]
    if not listed:
        return Judged({}, [])
    load(JUDGE)  # Without it, even rules that look unrelated are held.
    known = _profiles(listed, rules, unsaved)
    [new] = profiles_of([state.content])
    # A rule that was edited between two reads has moved the revision, so the check will be redone.
    pool = [(rule, known[rule.content_hash]) for rule in listed if rule.content_hash in known]
    pool = [(rule, profile) for rule, profile in pool if path_overlap.meet(state, new, rule, profile)]
    nominees = nomination.nominees(new, [profile for _, profile in pool])
    own_hash, cells = state.hash_of(state.content), {rule.id: rule for rule in unsaved}
    twins = [place for place, (rule, _) in enumerate(pool) if rule.content_hash == own_hash]
    pairs_with: dict[int, list[Nominee]] = defaultdict(list)
    judgements: dict[Cell, Judgement] = {}

    def judge(places: Sequence[int]) -> bool:
        wanted = {pool[place][0].id for place in places} - cells.keys()
        cells.update({rule.id: rule for rule in withhold_altered(rules.filter(pk__in=wanted))} if wanted else {})
        conflicts = sum(judgement.is_conflict for judgement in judgements.values())
        for place in places:
            if (rule := cells.get(pool[place][0].id)) and rule.content_hash == pool[place][0].content_hash:
                texts = Text.of(state), Text.of(rule)
                judgements[rule] = judgement_on(*texts, (new, pool[place][1]), pairs_with[place])
        return sum(judgement.is_conflict for judgement in judgements.values()) > conflicts

    judge(twins + list(dict.fromkeys(pair.other for pair in nominees))[:NEAREST])
    for batch in _batches(new, nominees, imported=bool(state.layout)):  # For as long as conflicts keep turning up.
        conflict_chances(batch)  # Together they are read in parallel, and then come from the cache.
        for pair in batch:
            pairs_with[pair.other].append(pair)
        if not judge(list(dict.fromkeys(pair.other for pair in batch))):
            break
    return Judged(judgements, [rule.id for rule, profile in pool if new.unreadable or profile.unreadable])


def _batches(new: Profile, nominees: list[Nominee], *, imported: bool) -> Iterator[list[Nominee]]:
    """The closest pair is read even if it is only related. Imported rules come by the hundred, so have fewer read."""
    # The multilingual embedder puts a conflict further from its rule.
    least = CLOSE_IN_AN_IMPORT if imported else RELATED if settings.MULTILINGUAL else CLOSE
    close = [pair for pair in nominees[:PAIRS_AT_MOST] if pair.closeness >= (least if pair.rank else RELATED)]
    size = min(PAIRS_AT_ONCE + len(new.statements) - 1, MOST_AT_ONCE) if imported else MOST_AT_ONCE
    return (close[start : start + size] for start in range(0, len(close), size))


def _profiles(listed: list[Listed], rules: CellQuerySet, unsaved: Sequence[Cell]) -> dict[str, Profile]:
    known = {rule.content_hash: profile for rule in listed if (profile := _PROFILES.get(rule.content_hash))}
    if missing := {rule.id for rule in listed if rule.content_hash not in known}:
        found = [*withhold_altered(rules.filter(pk__in=missing)), *(rule for rule in unsaved if rule.id in missing)]
        texts = {rule.content_hash: rule.content for rule in found}
        known |= dict(zip(texts, profiles_of(list(texts.values())), strict=True))
        if len(_PROFILES) > MOST_REMEMBERED:
            _PROFILES.clear()
        _PROFILES.update(known)
    return known
