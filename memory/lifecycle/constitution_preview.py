"""What an amendment of the constitution would do to today's cells."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from governance.actors import Actor
from governance.constitution import Constitution
from governance.models import Principal, Visibility
from memory.cells import reinforcement
from memory.domain.noise import is_noise
from memory.domain.token_count import count_tokens
from memory.lifecycle import forgetting, renewal
from memory.models import Cell, Contradiction
from memory.models.cells import AWAKE
from memory.recall.scope import Scope
from memory.recall.search import search

SAMPLE = 2000
SHOWN = 5


def effects(old: Constitution, new: Constitution, query: str) -> Iterator[str]:
    cells = Cell.objects.live()
    if old.noise != new.noise:
        latest = cells.filter(mandatory=False).order_by("-sequence")[:SAMPLE]
        caught = [cell for cell in latest if is_noise(cell.content, new.noise.words)]
        yield f"Of the latest {len(latest):,} memories, {len(caught):,} would have been filtered. They stay stored."
    if (old.retention, old.promotion) != (new.retention, new.promotion):
        yield from _stage_effects(new)
        was, will = (cells.in_force().filter(renewal.due(policy.retention)).count() for policy in (old, new))
        if was != will:
            yield f"Rules that are due for review: {will:,}, instead of {was:,}."
    if old.conflicts != new.conflicts:
        yield from _conflict_effects(old, new)
    if old.recall.budget != new.recall.budget:
        tokens = sum(count_tokens(rule.content) for rule in cells.in_force())
        yield f"All rules together take about {tokens:,} tokens, and memories get what those that apply leave."
    if query.strip():
        scope = Scope(Actor.operator(), AWAKE)
        before, after = ([hit.cell for hit in search(scope, query, 50, policy=policy).hits] for policy in (old, new))
        for place, cell in enumerate(after[:SHOWN], 1):
            yield f"{place}. {cell} ({f'now {before.index(cell) + 1}' if cell in before else 'new'})"
        if not after:
            yield "The query finds nothing."
    elif (old.recall, old.priority) != (new.recall, new.priority):
        yield "Give a query, to see how its ranking would change."


def _stage_effects(new: Constitution) -> Iterator[str]:
    now = timezone.now()
    may_move = (
        ~Q(stage=Cell.Stage.EXPLORATION) | Q(uses__gt=0) | Q(successes__gt=0) | forgetting.faded(new.retention, now)
    )
    candidates = Cell.objects.live().filter(may_move)
    cells = list(candidates.order_by("pk")[:SAMPLE])  # Ids are random, so this is a fair sample.
    records, scale = reinforcement.records_of(cells), candidates.count() / max(len(cells), 1)
    moves = Counter((cell.stage, forgetting.stage_of(cell, records[cell.id], new, now)) for cell in cells)
    about = "about " if scale > 1 else ""
    lines = [f"From {a} to {b}: {about}{n * scale:,.0f}." for (a, b), n in moves.items() if a != b]
    heading = "Memories would change their stage." if lines else "No memory would change its stage today."
    yield " ".join([heading, *lines])


def _conflict_effects(old: Constitution, new: Constitution) -> Iterator[str]:
    if old.conflicts.hold != new.conflicts.hold:
        rules = list(Cell.objects.in_force().values_list("tags", flat=True))
        counts = Counter(tag for tags in rules for tag in tags)
        sharing = sum(any(counts[tag] > 1 for tag in tags) for tags in rules)
        yield f"Of {len(rules):,} rules in force, {sharing:,} share a tag. With overlap, such a rule waits for review."
    if old.conflicts.hold_shared_writes != new.conflicts.hold_shared_writes:
        week_ago = timezone.now() - timedelta(days=7)
        recent = Cell.objects.filter(owner__kind=Principal.Kind.AGENT, created_at__gt=week_ago)
        yield f"Writes that agents shared in the last week: {recent.exclude(visibility=Visibility.PRIVATE).count():,}."
    if old.conflicts.confidence_gap != new.conflicts.confidence_gap:
        pairs = Contradiction.objects.values_list("older__confidence", "newer__confidence")[:SAMPLE]
        was, will = (sum(round(abs(a - b), 9) >= p.conflicts.confidence_gap for a, b in pairs) for p in (old, new))
        yield f"Of the latest {len(pairs):,} contradictions, {will:,} have such a gap, instead of {was:,}."
