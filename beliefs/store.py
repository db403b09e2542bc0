"""The only code that writes beliefs and evidence. Each change appends a version and an audit row."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.utils import timezone

from beliefs.models import Belief, BeliefVersion, Evidence, Status
from governance import access, audit, tags
from governance.actors import Actor
from governance.locks import hold_lock
from governance.models import Payload, Review, Visibility
from governance.sql import insert
from governance.text import canonical_json

# A version's change, and the audit log's name for it.
ACTIONS = {"created": "create", "added": "add_evidence", "retracted": "retract", "released": "release"}
ACTIONS |= {"rejected": "reject", "deleted": "delete", "undid": "undo", "rolled back": "roll_back"}


def lock(places: Iterable[tuple[UUID, str]]) -> None:
    """Lock by owner and visibility: one lock for each owner's private beliefs, and one for all the rest."""
    names = {f"beliefs {owner if visibility == Visibility.PRIVATE else 'shared'}" for owner, visibility in places}
    for name in sorted(names):
        hold_lock(name)


def lock_beliefs(*beliefs: Belief) -> None:
    """Lock these beliefs, and read them again as they now are."""
    lock((belief.owner_id, belief.visibility) for belief in beliefs)
    for belief in beliefs:
        belief.refresh_from_db(fields=["status", "version", "version_hash", "updated_at"])


def payload_of(belief: Belief, reason: str = "") -> Payload:
    metadata = canonical_json({"labels": belief.labels, "source_agent": belief.source_agent})
    return Payload(content=belief.claim, metadata_json=metadata, reason=reason)


def create(actor: Actor, belief: Belief) -> None:
    belief.scope, belief.created_at = tags.scope_keys(belief.tags), belief.updated_at
    belief.save(force_insert=True)
    _record(actor, belief, "created")


def add(actor: Actor, evidence: Evidence) -> None:
    evidence.since = _now_for(evidence.belief) if evidence.status == Status.ACTIVE else None
    evidence.payload.save(force_insert=True)
    evidence.save(force_insert=True)
    _record(actor, evidence.belief, "added", evidence)


def change(
    actor: Actor, target: Belief | Evidence, status: Status, name: str, reason: str = "", review: Review | None = None
) -> None:
    target.status = status.value
    if isinstance(target, Belief):
        return _record(actor, target, name, None, reason, review)
    if status == Status.ACTIVE:
        target.since = _now_for(target.belief)
    elif status == Status.RETRACTED:
        target.until = _now_for(target.belief)
    target.save(update_fields=["status", "since", "until"])
    return _record(actor, target.belief, name, target, reason, review)


def _now_for(belief: Belief) -> datetime:
    """Never earlier than its last version, whatever this node's clock says."""
    return max(timezone.now(), belief.updated_at)


def _record(
    actor: Actor,
    belief: Belief,
    name: str,
    evidence: Evidence | None = None,
    reason: str = "",
    review: Review | None = None,
) -> None:
    """Append a version and an audit row. The caller holds the belief's lock."""
    assert connection.in_atomic_block
    access.require_same_end_user(actor, belief.end_user_id)
    version = BeliefVersion(
        **belief.columns(),
        **actor.attribution,
        belief=belief,
        number=belief.version + 1,
        change=name,
        review=review,
        evidence=evidence,
        evidence_seal=evidence.seal() if evidence else "",
        payload=payload_of(belief, reason),
        created_at=_now_for(belief),
    )
    version.seal(belief.version_hash)
    belief.version, belief.version_hash, belief.updated_at = version.number, version.hash, version.created_at
    belief.save(update_fields=["status", "version", "version_hash", "updated_at"])
    event = audit.event(actor, f"belief.{ACTIONS[name]}", belief.id, version.payload, version=version.number)
    insert([version.payload], [version], [event])
