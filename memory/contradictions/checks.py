"""The worker's part: compare each new or edited cell with its neighbours, and each rule with the rule book."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction
from django.db.models import F, Min, Q

from governance import audit, constitution, payloads, reviews, schedules
from governance.actors import Actor
from governance.constitution import Constitution
from governance.errors import Stale
from governance.models import Principal, Role, Visibility
from governance.sql import fetch
from governance.tags import values
from memory import jobs
from memory.cells import contradictions, pairs, store
from memory.cells.contradictions import is_claim
from memory.cells.pending import RANK_OF_MEMORIES, RANK_OF_RULES
from memory.cells.subjects import concerning
from memory.contradictions import changes
from memory.domain.state import CellType, Status
from memory.inference.catalog import CHANGES, JUDGE, JUDGE_EMBEDDER
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import load
from memory.inference.preparation import preparing
from memory.judge import Judgement, Text
from memory.judge.verdicts import compare_texts
from memory.lifecycle import consolidation
from memory.models import Cell, Contradiction, RuleBook, Unchecked
from memory.recall.scope import Scope
from memory.recall.search import search
from memory.rules import holds
from memory.rules.delivery import compatible_with_tags
from memory.rules.rivals import judge_against
from openmemo.rules.tags import admits

RECALLED, JUDGED = 10, 4
MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class Backlog:
    waiting: int
    since: datetime | None
    failed: int


def backlog() -> Backlog:
    waiting = Unchecked.objects.filter(attempts__lt=MOST_ATTEMPTS)
    since = waiting.aggregate(since=Min("queued_at"))["since"]
    return Backlog(waiting.count(), since, Unchecked.objects.filter(attempts__gte=MOST_ATTEMPTS).count())


def waiting() -> int:
    return backlog().waiting


def queue_audit(*, even_if_unchanged: bool = False) -> int:
    """Queue every rule in force if the rule book has changed since its last audit, and return how many."""
    with transaction.atomic():
        books = RuleBook.objects.all() if even_if_unchanged else RuleBook.objects.exclude(audited=F("revision"))
        rules = Cell.objects.in_force().order_by("pk")
        ids = list(rules.values_list("pk", flat=True)) if books.update(audited=F("revision")) else []
        contradictions.queue_ids(ids, audit=True)
    schedules.wake(jobs.CHECK)
    return len(ids)


def request_audit(*, actor: Actor) -> int:
    with audit.refusals(actor, "rules.audit"):
        actor.require_reviewer("start an audit")
    audit.record(actor, "rules.audit")
    return queue_audit(even_if_unchanged=True)


def check_next() -> int:
    """Check one queued cell, and return how many were taken. The newest first, so that an import delays no new write.

    The attempt is counted beforehand, so a cell that kills the worker is given up on, and the others go on.
    """
    if not Unchecked.objects.filter(attempts__lt=MOST_ATTEMPTS).exists() or preparing(CHANGES):
        return 0
    try:
        load(JUDGE), load(JUDGE_EMBEDDER)
    except ModelUnavailable:
        return 0
    taken = fetch(
        "UPDATE memory_unchecked SET attempts = attempts + 1 WHERE cell_id = (SELECT cell_id FROM memory_unchecked "
        "WHERE attempts < %s ORDER BY queued_at DESC LIMIT 1 FOR UPDATE SKIP LOCKED) "
        "RETURNING cell_id, queued_at, audit",
        [MOST_ATTEMPTS],
    )
    for cell_id, queued_at, auditing in taken:
        with suppress(Stale):  # One of the two changed meanwhile, so this is tried again.
            if cell := Cell.objects.live_or_ended().with_related().filter(pk=cell_id).first():
                check(cell, auditing=auditing)
            Unchecked.objects.filter(pk=cell_id, queued_at=queued_at).delete()
    return len(taken)


def check(cell: Cell, *, auditing: bool) -> None:
    policy, actor = constitution.current(), Actor.maintenance()
    if not cell.is_intact:
        return
    explained = changes.follow(actor, cell, policy)
    if cell.status != Status.ACTIVE:
        return
    judgements = _judge_against_rules(cell) if auditing and cell.mandatory else {}
    for other in _neighbours(actor, cell, policy):
        if other.is_intact and other not in explained:
            judgements[other] = compare_texts(Text.of(cell), Text.of(other))
    accepted = holds.accepted_beside(cell.content, judgements)
    for other, judgement in judgements.items():
        if cell.status != Status.ACTIVE or other in accepted:
            continue
        # Few of a memory's neighbours contradict it, so a doubtful verdict on one is most often wrong.
        is_clear = judgement.score >= pairs.CLEAR or judgement.seconded
        if judgement.is_conflict and (is_clear or (cell.mandatory and other.mandatory)):
            record(actor, cell, other, judgement, policy)
        elif policy.conflicts.fold_duplicates and consolidation.is_repeat(cell, other, judgement):
            folded = consolidation.fold(actor=actor, a=cell, b=other)
            schedules.note("duplicates folded", [folded.id] if folded else [])


def _judge_against_rules(rule: Cell) -> dict[Cell, Judgement]:
    overlapping = Cell.objects.in_force().with_related().filter(compatible_with_tags(rule.tags)).exclude(pk=rule.pk)
    overlapping = overlapping.exclude(pk__in=[*rule.state.overrides, *holds.exceptions_below(rule.id)])
    judgements = judge_against(rule.state, overlapping).judgements
    return {other: judgement for other, judgement in judgements.items() if pairs.can_conflict(rule, other)}


def _neighbours(actor: Actor, cell: Cell, policy: Constitution) -> list[Cell]:
    """Return the cells that recall finds by this one's text. A private cell meets only what its owner reads."""
    private = cell.visibility == Visibility.PRIVATE and cell.owner.is_agent
    reader = Actor(cell.owner, end_user=cell.end_user) if private else replace(actor, role=Role.VIEWER)
    claims = ~Q(cell_type=CellType.CONVERSATION)
    among = Q(compatible_with_tags(cell.tags), end_user=cell.end_user_id) & (
        claims & Q(mandatory=False) if cell.mandatory else claims | Q(mandatory=True)
    )
    scope = Scope(reader, among, projects=values(cell.tags, "project"))
    found = search(scope, cell.content, RECALLED, policy=policy.by_text_alone()).hits
    others = [hit.cell for hit in found if hit.cell != cell]
    rivals = [other for other in others if is_claim(other) and pairs.can_conflict(cell, other)]
    return [other for other in rivals if not (_is_excepted(cell, other) or _is_excepted(other, cell))][:JUDGED]


def _is_excepted(memory: Cell, rule: Cell) -> bool:
    """Whether a memory is about a place where an exception has set the rule aside."""
    stated = [*memory.tags, f"agent:{memory.owner.handle}"]
    return rule.mandatory and any(admits(other.tags, stated) for other in Cell.objects.exceptions_to([rule.id]))


@transaction.atomic
def record(actor: Actor, a: Cell, b: Cell, judgement: Judgement, policy: Constitution) -> None:
    """Store a contradiction, and settle it by confidence or open a review. Raises Stale if either cell changed."""
    older, newer = store.lock_both(a, b)
    if Contradiction.objects.open().filter(older=older, newer=newer).exists():
        return
    found = Contradiction(older=older, newer=newer, older_version=older.version, newer_version=newer.version)
    loser = pairs.weaker(a, b, judgement.score, policy.conflicts)
    if loser and not loser.versions.filter(actor__kind=Principal.Kind.PERSON).exists():
        winner = newer if loser == older else older
        reason = f"An entry with confidence {winner.confidence:g} contradicts it; its own is {loser.confidence:g}."
        store.supersede(actor, loser, winner, reason)
        found.superseded = loser
    else:
        rules = older.mandatory and newer.mandatory
        found.review = reviews.open_review(
            actor,
            **concerning(newer, older),
            kind=contradictions.BETWEEN_RULES if rules else contradictions.BETWEEN_MEMORIES,
            rank=RANK_OF_RULES if rules else RANK_OF_MEMORIES,
            subject_id=newer.id,
            fingerprint=found.id.hex,
            payload=payloads.about(newer.id, content=newer.content),
        )
    found.save(force_insert=True)
    schedules.note("contradictions found", [newer.id])
