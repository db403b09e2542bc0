"""Naming the end user whom a request is for. Only a write stores their id, so a read leaves nothing of it."""

from dataclasses import replace
from uuid import UUID

from governance import idempotency
from governance.actors import Actor
from governance.errors import Forbidden, NotFound
from governance.models import EndUser
from governance.sql import Select
from governance.text import clean_name

END_USERS = Select(EndUser)
UNKNOWN = UUID(int=0)


def named(user_id: str) -> EndUser:
    """Return the end user with this id; or an unsaved one, about whom nothing is stored. Case matters."""
    user_id = clean_name("user_id", user_id)
    return next(iter(END_USERS.where("t.user_id = %s", user_id)), None) or EndUser(id=UNKNOWN, user_id=user_id)


def get(user_id: str) -> EndUser:
    if (found := named(user_id)).id == UNKNOWN:
        raise NotFound("Nothing is stored about an end user with that id.")
    return found


def serving(actor: Actor, user_id: str | None) -> Actor:
    return actor if user_id is None else replace(actor, end_user=named(user_id))


def enrolled(actor: Actor, idempotency_key: str | None = None) -> Actor:
    """Store the actor's end user, if they are new. Raises Conflict for a retry, which must not undo an erasure."""
    if not actor.end_user or actor.end_user_id:
        return actor
    if idempotency_key:
        idempotency.first_outcome(serving(actor, actor.end_user.user_id), idempotency_key)
    return replace(actor, end_user=EndUser.objects.get_or_create(user_id=actor.end_user.user_id)[0])


def require_access(actor: Actor, *, erasing: bool = False) -> None:
    """Raise Forbidden unless the actor may export all that is stored about someone, or erase it."""
    if not actor.is_person:
        if not (actor.key and actor.key.manages_end_users):
            raise Forbidden(
                "This key may not export or erase end users. "
                "An admin can make one that may, with `openmemo key create --end-users`."
            )
    elif erasing:
        actor.require_admin("erase an end user")
    elif not actor.reads_all:
        raise Forbidden("Only viewers, reviewers and admins can read all that is stored about an end user.")
