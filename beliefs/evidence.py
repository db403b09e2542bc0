"""Adding one item of evidence to a belief, under its lock."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from beliefs import pending, reads, store
from beliefs.drafts import EvidenceDraft
from beliefs.models import Belief, Evidence, Status
from governance import tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.models import Payload, Visibility
from governance.text import canonical_json
from memory.models import Cell
from memory.storage.reads import get_cell

# Without `observed_at`, the same words within this time are a retry. Later, they are a new observation.
RETRIES_WITHIN = timedelta(days=1)


def add(
    actor: Actor,
    belief: Belief,
    draft: EvidenceDraft,
    status: Status,
    *,
    worded: str = "",
    made_at: datetime | None = None,
) -> tuple[Evidence, bool]:
    """Add evidence, unless it is a retry. Returns the item, and whether it is new."""
    if duplicate := _find_duplicate(actor, belief, draft):
        return duplicate, False
    observed_at = draft.observed_at or made_at or timezone.now()
    if draft.expires_at and draft.observed_at and draft.expires_at <= observed_at:
        raise Invalid(expires_at="Must be after observed_at.")
    metadata = {"source_ref": draft.source_ref.strip()}
    if worded not in ("", belief.claim):
        metadata["claim"] = worded
    item = Evidence(
        **actor.attribution,
        **{name: getattr(draft, name) for name in ("source", "scope", "expires_at")},
        belief=belief,
        payload=Payload(content=draft.content, metadata_json=canonical_json(metadata)),
        fingerprint=draft.fingerprint(actor),
        supports=draft.polarity == "supports",
        weight=abs(float(draft.weight)),  # One spelling of each number, for the hash chain.
        reliability=abs(float(draft.reliability)),
        observed_at=observed_at,
        cell=_checked_cell(actor, belief, draft.cell_id) if draft.cell_id else None,
        premise=_checked_premise(actor, belief, draft) if draft.premise_id else None,
        status=status.value,
    )
    store.add(actor, item)
    if status != Status.ACTIVE:
        pending.hold(actor, item)
    return item, True


def _find_duplicate(actor: Actor, belief: Belief, draft: EvidenceDraft) -> Evidence | None:
    """Sending it again does not undo another's retraction or rejection. Its author may take back their own."""
    duplicates = belief.evidence.filter(fingerprint=draft.fingerprint(actor))
    if not draft.observed_at:
        duplicates = duplicates.filter(~Q(status=Status.ACTIVE) | Q(created_at__gte=timezone.now() - RETRIES_WITHIN))
    taken_back = belief.versions.filter(change="retracted", actor=actor.principal).values("evidence")
    return duplicates.exclude(pk__in=taken_back).order_by("created_at").last()


def _checked_cell(actor: Actor, belief: Belief, cell_id: UUID) -> Cell:
    if (cell := get_cell(actor, cell_id)).end_user_id not in (None, belief.end_user_id):
        raise Invalid(cell_id="That entry is about an end user, so it is evidence only for a belief about them.")
    return cell


def _checked_premise(actor: Actor, belief: Belief, draft: EvidenceDraft) -> Belief:
    assert draft.premise_id
    premise = reads.get_belief(actor, draft.premise_id, "premise_id")
    if not _readers_include(premise, belief):
        raise Invalid(premise_id="Some readers of this belief may not read that one, and would learn how it stands.")
    if belief.id in _premise_ids(premise):
        raise Invalid(premise_id="That belief rests on this one, so it cannot be evidence for it.")
    if belief.is_summary:
        raise Invalid(premise_id="A consolidated belief rests only on those that it was made of.")
    return premise


def _premise_ids(belief: Belief) -> set[UUID]:
    """Itself and all that it rests on, or will once held evidence is released."""
    found, level = set(), {belief.id}
    while level:
        found |= level
        resting = Evidence.objects.filter(belief__in=level, premise__isnull=False)
        level = set(resting.values_list("premise", flat=True)) - found
    return found


def _readers_include(a: Belief, b: Belief) -> bool:
    """Whether all who read `b` read `a`."""
    in_a, in_b = tags.within(a.tags, "project"), tags.within(b.tags, "project")
    if a.end_user_id not in (None, b.end_user_id) or (in_a and not (in_b and in_b <= in_a)):
        return False
    audience = tags.within(b.tags, "audience") if b.visibility == Visibility.RESTRICTED else set()
    narrower = (
        a.owner_id == b.owner_id and b.visibility in (Visibility.PRIVATE, a.visibility) and audience <= set(a.tags)
    )
    return a.visibility == Visibility.SHARED or narrower
