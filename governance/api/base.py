from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.views import APIView

from governance import audit, end_users, keys
from governance.actors import Actor
from governance.api.errors import invalid
from governance.api.fields import Input
from governance.errors import Forbidden, Invalid, Refusal
from governance.models import Key
from governance.text import printable


@cache
def _serializer(shape: type[Input]) -> Input:
    """Building a serializer costs more than using it, and validating changes nothing in it."""
    return shape()


def validate(shape: type[Input], data: Any) -> dict[str, Any]:
    try:
        return _serializer(shape).run_validation(data)
    except serializers.ValidationError as error:
        raise invalid(error.detail) from error


def unknown_field_warnings(shape: type[Input], data: Mapping[str, Any]) -> list[str]:
    """Return warnings of unknown fields. They are no error, but a misspelt `mandatory` should not pass in silence."""
    unknown = [name for name in data if name not in _serializer(shape).fields]
    return [f"Ignored the unknown field '{printable(name)}'." for name in unknown[:20]]


class KeyView(APIView):
    """A view whose caller holds a key."""

    actor: Actor
    named_agent: str | None
    warnings: list[str]

    @property
    def body(self) -> dict[str, Any]:
        return dict(self.request.data)

    def read(self, shape: type[Input], data: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Validate the body, or `data`, and only then settle who is acting: bad input creates no agent."""
        data = self.body if data is None else data
        given, self.warnings = validate(shape, data), unknown_field_warnings(shape, data)
        in_query = validate(Input, self.request.query_params.dict())
        who = {name: given.pop(name, None) or in_query.get(name) for name in ("agent_id", "user_id")}
        for name, named in (("agent_id", "agents"), ("user_id", "end users")):
            if in_query.get(name) and in_query[name] != who[name]:
                raise Invalid(**{name: f"The body and the query name different {named}."})
        self.named_agent = who["agent_id"]
        actor = end_users.serving(keys.actor_for(self.key, self.named_agent), who["user_id"])
        self.actor = actor.in_session(given.pop("session_id", ""), given.pop("branch", ""))
        return given

    def read_query(self, shape: type[Input] = Input, lists: tuple[str, ...] = ()) -> dict[str, Any]:
        query = self.request.query_params
        given = {name: query.getlist(name) if name in lists else query[name] for name in query}
        return self.read(shape, {name: value for name, value in given.items() if value != ""})

    @property
    def key(self) -> Key:
        assert isinstance(self.request.auth, Key)
        return self.request.auth

    @property
    def viewpoint(self) -> Actor:
        """Whose eyes a read uses: the caller's, or those of the agent that a person names."""
        return replace(keys.seen_as(self.actor, self.named_agent), branch=self.actor.branch)

    def handle_exception(self, exc: Exception) -> Any:
        # Services audit their own refusals. This catches those of reads.
        if isinstance(exc, Forbidden) and hasattr(self, "actor"):
            self.audited(exc, "api.read")
        return super().handle_exception(exc)

    def audited(self, refusal: Refusal, action: str) -> Refusal:
        audit.record_refusal(self.actor, action, refusal)
        return refusal

    def reply(self, **body: Any) -> Response:
        return Response(body | ({"warnings": self.warnings} if self.warnings else {}))
