"""Which agent session was given which versions, and when: one row for a call, however much it gave."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance import access, constitution, tags
from governance.actors import Actor
from governance.errors import NotFound
from governance.models.history import digest_of
from governance.sql import fetch
from memory.context.held import Held
from memory.models import Cell, Receipt, RuleSet
from memory.models.receipts import Arrival
from openmemo.rules.block import rules_hash

# No read waits for the disk, so a crash of the database can lose the receipts of its last second.
RECORD = """
    WITH rules AS (
        INSERT INTO memory_ruleset (digest, cell_ids, versions)
        SELECT digest, %s::uuid[], %s::int[] FROM (SELECT %s::uuid AS digest) given WHERE digest IS NOT NULL
        ON CONFLICT DO NOTHING
    )
    INSERT INTO memory_receipt
        (id, created_at, actor_id, key_id, session_id, end_user_id, route, rules_id, rules_hash, host, arrivals, cut,
         cell_ids, versions, projects)
    VALUES (%s, clock_timestamp(), %s, %s, %s, %s, %s, %s, %s, %s, %s, '{}', %s::uuid[], %s::int[], %s::text[])
"""
WITHOUT_WAITING = "RETURNING set_config('synchronous_commit', 'off', true)"


def record(
    actor: Actor,
    route: str,
    memories: Iterable[Cell] = (),
    rules: Sequence[Cell] | None = None,
    *,
    host: str = "",
    held: Held | None = None,
    context: Collection[str] = (),
) -> UUID | None:
    """Record what an agent was given, and return the receipt's id. People leave no receipts.

    `rules` are all those that apply to the tags of the `context`, and an empty list of them is recorded too.
    """
    given = _columns(memories)
    if actor.is_person or (rules is None and not given[0]):
        return None
    receipt, ruled = uuid4(), _columns(rules or ())
    digest, hashed = (None, "") if rules is None else (UUID(digest_of(ruled)[:32]), rules_hash(rules))
    who = [actor.principal.pk, actor.key and actor.key.pk, actor.attribution["session_id"], actor.end_user_id]
    statement = RECORD if connection.in_atomic_block else RECORD + WITHOUT_WAITING
    arrivals = "".join(map(held.arrival_of, rules or ())) if held else ""
    projects = tags.values(context, "project")
    fetch(statement, [*ruled, digest, receipt, *who, route, digest, hashed, host, arrivals, *given, projects])
    return receipt


def _columns(cells: Iterable[Cell]) -> tuple[list[UUID], list[int]]:
    pairs = dict.fromkeys((cell.id, cell.version) for cell in cells)
    return [cell_id for cell_id, _ in pairs], [version for _, version in pairs]


def visible_to(actor: Actor) -> QuerySet[Receipt]:
    return Receipt.objects.select_related("actor", "rules").filter(access.done_by(actor), access.key_of(actor))


def containing_cell(cell_id: UUID) -> Q:
    sets = list(RuleSet.objects.filter(cell_ids__contains=[cell_id]).values_list("pk", flat=True))
    return Q(cell_ids__contains=[cell_id]) | Q(rules__in=sets)


def rules_in(receipt: Receipt) -> list[tuple[UUID, int]]:
    return list(zip(receipt.rules.cell_ids, receipt.rules.versions, strict=True)) if receipt.rules else []


def memories_in(receipt: Receipt) -> list[tuple[UUID, int]]:
    return list(zip(receipt.cell_ids, receipt.versions, strict=True))


def arrivals_in(receipt: Receipt) -> dict[UUID, str]:
    """Return how each rule reached the prompt: sent, earlier or file. One that did not is cut."""
    return {rule: "cut" if rule in receipt.cut else Arrival(letter).label for rule, letter in _letters(receipt)}


def _letters(receipt: Receipt) -> Iterable[tuple[UUID, str]]:
    rules = [rule for rule, _ in rules_in(receipt)]
    return zip(rules, receipt.arrivals or Arrival.SENT * len(rules), strict=True)


def report_arrivals(
    *, actor: Actor, receipt_id: UUID, cut: Collection[UUID], in_file: Collection[UUID] = ()
) -> Receipt:
    """Record which of a receipt's rules the host had no room for, and which it had loaded itself. Raises NotFound."""
    if not (receipt := visible_to(actor).filter(pk=receipt_id, actor=actor.principal).first()):
        raise NotFound("There is no such receipt.")
    cut, in_file = {*cut, *receipt.cut}, set(in_file)
    receipt.cut = [rule for rule, _ in rules_in(receipt) if rule in cut]
    receipt.arrivals = "".join(Arrival.FILE if rule in in_file else letter for rule, letter in _letters(receipt))
    receipt.save(update_fields=["cut", "arrivals"])
    return receipt


def drop_old() -> int:
    """Delete old receipts, and return how many. Each rule set's last stays, to show when it was delivered."""
    if not (days := constitution.current().retention.receipts):
        return 0
    later = Receipt.objects.filter(rules=OuterRef("rules"), created_at__gt=OuterRef("created_at"))
    old = Receipt.objects.filter(Q(rules=None) | Exists(later), created_at__lt=timezone.now() - timedelta(days=days))
    return Receipt.objects.filter(pk__in=old.filter(counted=True).values("pk")[:5000]).delete()[0]
