"""Believing and revising. Any number of them commit together, or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import IntegerField, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from beliefs import evidence, index, matching, pending, reads, store
from beliefs.drafts import ClaimDraft, EvidenceDraft, Revision, is_suspect
from beliefs.ledger import CLOCKS_DIFFER
from beliefs.matching import EXACT, NEGATION, SAME
from beliefs.models import WAITING, Belief, Evidence, Status
from governance import audit, constitution, idempotency, tags
from governance.actors import Actor
from governance.errors import Conflict, Stale
from governance.idempotency import ON_TIME, Attempt, Timing
from governance.models import Visibility
from memory.rules.delivery import not_ruled_out

COUNT_REACH = "SELECT count(*) FROM unnest(beliefs_belief.scope) key WHERE split_part(key, ':', 1) = ANY(%s)"
UNJUDGED = "The judge is unavailable, so only the very same claim could be matched. Rivals are looked for later."


@dataclass
class Written:
    """What came of a write: created, merged, negated, revised, duplicate, quarantined or held."""

    name: str
    id: str
    evidence_ids: list[str] = field(default_factory=list)
    review_id: str | None = None
    was_separated: bool = False
    denies: bool = False
    warnings: list[str] = field(default_factory=list)


def believe(*, actor: Actor, draft: ClaimDraft, **options: Any) -> Written:
    return write_all(actor=actor, claims=[draft], **options)[0]


def revise(*, actor: Actor, revision: Revision, **options: Any) -> Written:
    return write_all(actor=actor, revisions=[revision], **options)[0]


def write_all(
    *,
    actor: Actor,
    claims: Sequence[ClaimDraft] = (),
    revisions: Sequence[Revision] = (),
    idempotency_key: str | None = None,
    timing: Timing = ON_TIME,
    project: str = "",
    also: Callable[[], None] | None = None,
) -> list[Written]:
    """`project` is for claims that name none. `also` runs in the same transaction."""
    attempt = Attempt.of(idempotency_key, "believe", [asdict(each) for each in (*claims, *revisions)])  # type: ignore[call-overload]
    claims = [each.in_project(project) for each in claims]

    def perform() -> list[Written]:
        actor.require_writer()
        writer = Writer(actor, timing)
        revised = [reads.get_belief(actor, each.belief_id, "belief_id") for each in revisions]
        writer.prepare(claims, revisions)
        with transaction.atomic():
            places = [(actor.principal.pk, draft.visibility_for(actor)) for draft in claims]
            places += [(actor.principal.pk, Visibility.SHARED)] * writer.may_touch_shared(claims)
            store.lock([*places, *((each.owner_id, each.visibility) for each in revised)])
            written = [*map(writer.believe, claims), *map(writer.revise, revisions)]
            if also:
                also()
            if attempt:
                stored = {"name": written[0].name, "id": written[0].id} if written else {}
                attempt.record(actor, stored | {"written": list(map(asdict, written))}).save(force_insert=True)
            return written

    with audit.refusals(actor, "belief.write"):
        return idempotency.once(actor, attempt, perform, lambda first: [Written(**each) for each in first["written"]])


class Writer:
    def __init__(self, actor: Actor, timing: Timing) -> None:
        self.actor, self.timing = actor, timing
        self.holds_shared = not actor.is_person and constitution.current().conflicts.hold_shared_writes
        self.suspect: dict[int, bool] = {}

    def prepare(self, claims: Sequence[ClaimDraft], revisions: Sequence[Revision]) -> None:
        """The models run here, before the locks. Under them, the judge's results come from its cache."""
        for draft in claims:
            draft.check(self.actor)
        drafts: list[Any] = [*claims, *(each for draft in claims for each in draft.evidence)]
        for each in (*drafts, *(each for revision in revisions for each in revision.evidence)):
            self.suspect[id(each)] = is_suspect(self.actor, each.texts())
        for draft in claims:
            if not (self.suspect[id(draft)] or matching.exactly(self.joinable(draft), draft.claim).exists()):
                matching.neighbours(self.comparable(draft), draft.claim)

    def stated(self, draft: ClaimDraft) -> bool:
        return bool(draft.visibility or (self.actor.key and self.actor.key.default_visibility))

    def may_touch_shared(self, claims: Sequence[ClaimDraft]) -> bool:
        unstated = not all(map(self.stated, claims))
        return (
            unstated and Belief.objects.filter(~Q(visibility=Visibility.PRIVATE), owner=self.actor.principal).exists()
        )

    def comparable(self, draft: ClaimDraft) -> QuerySet[Belief]:
        """A person reads agents' private beliefs, which only a shared claim meets."""
        found = reads.live(self.actor).filter(not_ruled_out(draft.tags))
        private = draft.visibility_for(self.actor) == Visibility.PRIVATE
        return (
            found.filter(Q(owner=self.actor.principal) | Q(visibility=Visibility.SHARED))
            if private and self.actor.is_person
            else found
        )

    def joinable(self, draft: ClaimDraft, among: QuerySet[Belief] | None = None) -> QuerySet[Belief]:
        """Those that this evidence may join: it must reach the readers that its writer meant, and no others."""
        visibility, mine = draft.visibility_for(self.actor), Q(owner=self.actor.principal)
        if visibility == Visibility.SHARED:
            readers = Q(visibility=visibility)
        elif visibility == Visibility.RESTRICTED:
            readers = mine & Q(visibility=visibility, tags=sorted(draft.tags))
        else:  # Unless it asked for private, an agent adds to what it has itself shared.
            readers = mine & (Q(visibility=visibility) if self.stated(draft) else Q())
        reach = [key for key in tags.scope_keys(draft.tags) if key.partition(":")[0] in tags.RESTRICTING]
        found = reads.live(self.actor) if among is None else among
        # And no more than those: a belief in two projects has readers that evidence for one of them must not reach.
        found = found.alias(reach=RawSQL(COUNT_REACH, [list(tags.RESTRICTING)], IntegerField()))
        return found.filter(readers, scope__contains=reach, reach=len(reach), is_summary=False)

    def status_for(self, draft: object, visibility: str) -> Status:
        if self.suspect[id(draft)]:
            return Status.QUARANTINED
        return Status.HELD if self.holds_shared and visibility != Visibility.PRIVATE else Status.ACTIVE

    def believe(self, draft: ClaimDraft) -> Written:
        if same := matching.exactly(self.joinable(draft), draft.claim).first():
            return self.join(same, draft, "merged")
        if earlier := self.earlier_request(draft):
            return earlier
        status = self.status_for(draft, draft.visibility_for(self.actor))
        found = matching.Neighbours(judged=False)
        if status != Status.QUARANTINED:
            found = matching.neighbours(self.comparable(draft), draft.claim)
        if match := found.first(EXACT, SAME, NEGATION, among=self.joinable(draft)):
            return self.join(match.belief, draft, "negated" if match.relation == NEGATION else "merged")
        belief = Belief(
            owner=self.actor.principal,
            visibility=draft.visibility_for(self.actor),
            tags=sorted(draft.tags),
            belief_type=draft.kind,
            status=status.value,
            claim=draft.claim.strip(),
            digest=reads.digest_of_claim(draft.claim),
            labels=list(draft.labels),
            source_agent=draft.source_agent,
        )
        store.create(self.actor, belief)
        index.row_for(belief, found.vector, judged=found.judged and status == Status.ACTIVE).save(force_insert=True)
        review = pending.hold(self.actor, belief) if status in WAITING else None
        if not review:
            pending.link(self.actor, belief, found.rivals)
        written = self.add(belief, draft.evidence, "created")
        if review:
            written.name, written.review_id = status.value, str(review.id)
        if other := found.first(EXACT, SAME, NEGATION):
            written.warnings.append(
                f"The belief {other.belief.id} is on the same matter, but has other readers. Revise it to add to it."
            )
        written.was_separated = found.has_look_alike
        written.warnings += [UNJUDGED] * (not found.judged and not review)
        return written

    def earlier_request(self, draft: ClaimDraft) -> Written | None:
        """The same claim, if it waits for a person, was rejected, or was deleted while this write waited."""
        same = matching.exactly(self.joinable(draft, Belief.objects.all()), draft.claim)
        if self.timing.made_at and same.filter(status=Status.DELETED, updated_at__gte=self.timing.made_at).exists():
            raise Stale("This belief was deleted while the write waited, so it stays deleted.")
        if not (twin := same.filter(owner=self.actor.principal, status__in=(*WAITING, Status.REJECTED)).first()):
            return None
        if twin.status == Status.REJECTED:
            raise Conflict("A person has rejected this claim. Sending it again does not reopen it.", code="rejected")
        written = self.add(twin, draft.evidence, twin.status)
        written.name, written.review_id = twin.status, pending.hold_of(twin)
        return written

    def join(self, belief: Belief, draft: ClaimDraft, name: str) -> Written:
        written = self.add(belief, draft.evidence, name, "" if self.suspect[id(draft)] else draft.claim.strip())
        if draft.belief_type not in (None, belief.belief_type) or not {*draft.labels, *draft.tags} <= {
            *belief.labels,
            *belief.tags,
        }:
            written.warnings.append("This joined a stored belief, which keeps its own type and tags.")
        if belief.visibility != draft.visibility_for(self.actor):
            written.warnings.append(f"This joined a belief of yours that is {belief.visibility}, so others read it.")
        if not draft.evidence:
            written.warnings.append("This came with no evidence, so nothing has changed.")
        written.denies = name == "negated"
        return written

    def revise(self, revision: Revision) -> Written:
        belief = reads.get_belief(self.actor, revision.belief_id, "belief_id")
        if belief.status != Status.ACTIVE:
            raise Conflict(f"This belief is {belief.status}.", code="not_active")
        return self.add(belief, revision.evidence, "revised")

    def add(self, belief: Belief, drafts: Sequence[EvidenceDraft], name: str, worded: str = "") -> Written:
        items: list[Evidence] = []
        any_new = False
        for draft in drafts:
            # A belief that waits is reviewed together with its evidence.
            status = self.status_for(draft, belief.visibility if belief.status == Status.ACTIVE else Visibility.PRIVATE)
            turned = draft.flipped if name == "negated" else draft
            item, is_new = evidence.add(self.actor, belief, turned, status, worded=worded, made_at=self.timing.made_at)
            items, any_new = [*items, item], any_new or is_new
        written = Written(
            name if any_new or name in ("created", "negated") else "duplicate",
            str(belief.id),
            [str(each.id) for each in items],
        )
        opened = pending.open_or_close_reviews(self.actor, belief)
        if waiting := next((each for each in items if each.status in WAITING), None):
            written.name, written.review_id = waiting.status, pending.hold_of(waiting)
        elif opened:
            written.review_id = str(opened[0].id)
        if any(each.status in (Status.REJECTED, Status.RETRACTED, Status.DELETED) for each in items):
            written.warnings.append("A person has retracted or rejected this evidence, so it does not count.")
        if any(each.observed_at > timezone.now() + CLOCKS_DIFFER for each in items):
            written.warnings.append("observed_at is in the future, so this evidence does not count until then.")
        return written
