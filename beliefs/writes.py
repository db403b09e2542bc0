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
from beliefs.ledger import MAX_CLOCK_SKEW
from beliefs.matching import EXACT, NEGATION, SAME
from beliefs.models import WAITING, Belief, Evidence, Status
from governance import access, audit, constitution, end_users, idempotency, tags
from governance.actors import Actor
from governance.errors import Conflict, Stale
from governance.idempotency import ON_TIME, Attempt, Timing
from governance.models import Visibility
from memory.rules.delivery import compatible_with_tags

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
    """Write all or none. `project` is for claims that name none. `also` runs in the same transaction."""
    attempt = Attempt.of(idempotency_key, "believe", [asdict(draft) for draft in (*claims, *revisions)])  # type: ignore[call-overload]
    claims = [draft.in_project(project) for draft in claims]

    def perform() -> list[Written]:
        writer = Writer(actor, timing)
        revised = [reads.get_belief(actor, revision.belief_id, "belief_id") for revision in revisions]
        writer.prepare(claims, revisions)
        with transaction.atomic():
            places = [(actor.principal.pk, draft.visibility_for(actor)) for draft in claims]
            if writer.may_touch_shared(claims):
                places.append((actor.principal.pk, Visibility.SHARED))
            store.lock([*places, *((belief.owner_id, belief.visibility) for belief in revised)])
            written = [*map(writer.believe, claims), *map(writer.revise, revisions)]
            if also:
                also()
            if attempt:
                stored = {"name": written[0].name, "id": written[0].id} if written else {}
                attempt.record(actor, stored | {"written": list(map(asdict, written))}).save(force_insert=True)
            return written

    with audit.refusals(actor, "belief.write"):
        actor.require_writer()
        actor = end_users.enrolled(actor, idempotency_key) if claims else actor
        return idempotency.once(actor, attempt, perform, lambda first: [Written(**row) for row in first["written"]])


class Writer:
    def __init__(self, actor: Actor, timing: Timing) -> None:
        self.actor, self.timing = actor, timing
        self.holds_shared = not actor.is_person and constitution.current().conflicts.hold_shared_writes
        self.suspect: dict[int, bool] = {}

    def prepare(self, claims: Sequence[ClaimDraft], revisions: Sequence[Revision]) -> None:
        """Check and screen the drafts. The models run here, before the locks; under them, the judge uses its cache."""
        for draft in claims:
            draft.check(self.actor)
        parts: list[Any] = [*claims, *(item for draft in claims for item in draft.evidence)]
        for part in (*parts, *(item for revision in revisions for item in revision.evidence)):
            self.suspect[id(part)] = is_suspect(self.actor, part.texts())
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
        """The beliefs to compare a claim with. A person reads agents' private ones, which only a shared claim meets."""
        found = reads.live(self.actor).filter(compatible_with_tags(draft.tags), access.same_end_user(self.actor))
        private = draft.visibility_for(self.actor) == Visibility.PRIVATE
        if private and self.actor.is_person:
            return found.filter(Q(owner=self.actor.principal) | Q(visibility=Visibility.SHARED))
        return found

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
        return found.filter(
            readers, access.same_end_user(self.actor), scope__contains=reach, reach=len(reach), is_summary=False
        )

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
            end_user=self.actor.end_user,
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
        if not found.judged and not review:
            written.warnings.append(UNJUDGED)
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
        written.name, written.review_id = twin.status, pending.hold_review_id(twin)
        return written

    def join(self, belief: Belief, draft: ClaimDraft, name: str) -> Written:
        written = self.add(belief, draft.evidence, name, "" if self.suspect[id(draft)] else draft.claim.strip())
        new_tags = {*draft.labels, *draft.tags} - {*belief.labels, *belief.tags}
        if draft.belief_type not in (None, belief.belief_type) or new_tags:
            written.warnings.append("This joined a stored belief, which keeps its own type and tags.")
        if belief.visibility != draft.visibility_for(self.actor):
            written.warnings.append(f"This joined a belief of yours that is {belief.visibility}, so others read it.")
        if not draft.evidence:
            written.warnings.append("This came with no evidence, so nothing has changed.")
        written.denies = name == "negated"
        return written

    def revise(self, revision: Revision) -> Written:
        belief = reads.get_belief(self.actor, revision.belief_id, "belief_id")
        access.require_same_end_user(self.actor, belief.end_user_id)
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
        outcome = name if any_new or name in ("created", "negated") else "duplicate"
        written = Written(outcome, str(belief.id), [str(item.id) for item in items])
        opened = pending.open_or_close_reviews(self.actor, belief)
        if waiting := next((item for item in items if item.status in WAITING), None):
            written.name, written.review_id = waiting.status, pending.hold_review_id(waiting)
        elif opened:
            written.review_id = str(opened[0].id)
        if any(item.status in (Status.REJECTED, Status.RETRACTED, Status.DELETED) for item in items):
            written.warnings.append("A person has retracted or rejected this evidence, so it does not count.")
        if any(item.observed_at > timezone.now() + MAX_CLOCK_SKEW for item in items):
            written.warnings.append("observed_at is in the future, so this evidence does not count until then.")
        return written
