"""The one access filter, and who may change what."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.errors import Forbidden
from governance.models import Shareable, Visibility


def readable(actor: Actor, through: str = "") -> Q:
    """The rows of a Shareable that the actor may read. `through` is the lookup path to it, such as `cell__`."""
    return _granted(actor, through) & for_end_user(actor, through)


def for_end_user(actor: Actor, through: str = "") -> Q:
    """What is about nobody, or about the end user whom the actor names. Only those who read all may name none."""
    if actor.reads_all and not actor.end_user:
        return Q()
    nobody = Q((f"{through}end_user", None))
    return nobody | Q((f"{through}end_user", actor.end_user_id)) if actor.end_user_id else nobody


def same_end_user(actor: Actor) -> Q:
    """The rows that a write may join or replace: only its own end user's, or with none, only those about nobody."""
    return Q(end_user=actor.end_user and actor.end_user.pk)


def require_same_end_user(actor: Actor, end_user_id: UUID | None) -> None:
    """Or one person's words would go where everyone reads them, and their erasure could not follow."""
    if actor.end_user and actor.end_user.pk != end_user_id:
        problem = "A request with `user_id` changes only that end user's entries. Leave it out to change this one."
        raise Forbidden(problem, code="other_end_user")


def _granted(actor: Actor, through: str) -> Q:
    if actor.reads_all:
        return Q()
    if actor.is_person:
        theirs = (_granted(Actor(agent), through) for agent in actor.own_agents)
        return Q(
            (f"{through}owner", actor.principal.pk),
            (f"{through}visibility", Visibility.SHARED),
            *theirs,
            _connector=Q.OR,
        )
    allowed = addressed_to(actor, through)
    if not actor.is_sync:  # It owns what it brought in, which a person may have restricted since.
        allowed |= Q((f"{through}owner", actor.principal.pk))
    if actor.projects:
        projects = [tags.unrestricted("project"), *(f"project:{name}" for name in actor.projects)]
        allowed &= Q((f"{through}scope__overlap", projects))
    return allowed


def done_by(actor: Actor) -> Q:
    """The reviews, receipts and violations that the actor may see: a member's own, and their agents'."""
    own = Q() if actor.reads_all else Q(actor__in=[actor.principal, *actor.own_agents])
    return own & for_end_user(actor)


def key_of(actor: Actor) -> Q:
    """A key that is limited to some projects may not learn what another key of its agent did, or was given."""
    return Q(key=actor.key) if actor.projects else Q()


def addressed_to(actor: Actor, through: str = "") -> Q:
    in_audience = Q((f"{through}tags__overlap", actor.grants("audience")))
    visibility = f"{through}visibility"
    return Q((visibility, Visibility.SHARED)) | Q((visibility, Visibility.RESTRICTED)) & in_audience


def controls(actor: Actor, entry: Shareable) -> bool:
    """Whether the actor may change who has access."""
    return actor.can_review if actor.is_person else entry.owner_id == actor.principal.pk


def may_write(actor: Actor, entry: Shareable) -> bool:
    is_editor = actor.principal.is_agent and not set(actor.grants("editors")).isdisjoint(entry.tags)
    return controls(actor, entry) or is_editor


def require_projects(actor: Actor, named: Iterable[str]) -> None:
    if actor.projects and (denied := set(tags.values(named, "project")) - set(actor.projects)):
        raise Forbidden(
            f"This key is limited to {', '.join(actor.projects)}, and cannot use {', '.join(sorted(denied))}.",
            code="project_denied",
        )
