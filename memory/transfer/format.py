"""The export's format, and the kinds of record in it. Each app registers its own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from uuid import UUID

from rest_framework import serializers as s

from governance import agents, tags
from governance.actors import Actor
from governance.api.fields import MAX_REASON, Choice, Instant, Text, Whole
from governance.errors import Invalid
from governance.models import EndUser, Group, Principal
from governance.models.base import Attributed
from governance.text import clean_name
from openmemo.rules.tags import fold

FORMAT, VERSION = "openmemo", 1
Json = dict[str, Any]


class PrincipalRecord(s.Serializer):
    """By name, since the same agent has another id in another installation."""

    kind = Choice(Principal.Kind.values)
    name = Text()

    def validate(self, attrs: Json) -> Json:
        return attrs | {"name": clean_name("name", attrs["name"])}


class AttributedRecord(s.Serializer):
    actor = PrincipalRecord()
    session_id = Text(default="", allow_blank=True, max_length=200)
    created_at = Instant()


class BaseVersionRecord(AttributedRecord):
    version = Whole(min_value=1)
    change = Text(max_length=20)
    reason = Text(default="", allow_blank=True, max_length=10 * MAX_REASON)


def principal_record(principal: Principal) -> Json:
    return {"kind": principal.kind, "name": principal.name}


def attribution_record(row: Attributed) -> Json:
    return {"actor": principal_record(row.actor), "session_id": row.session_id, "created_at": row.created_at}


def require_in_order(versions: list[Json]) -> None:
    if [version["version"] for version in versions] != list(range(1, len(versions) + 1)):
        raise Invalid(versions="Must be numbered from 1, with none missing.")
    if (times := [version["created_at"] for version in versions]) != sorted(times):
        raise Invalid(versions="Must be in order of time.")


@dataclass
class ImportState:
    """What one import knows so far."""

    actor: Actor
    allow_plaintext: bool = False
    seen: set[UUID] = field(default_factory=set)
    together: set[UUID] = field(default_factory=set)  # Those that will be here as they were there.
    stored_versions: dict[UUID, int] = field(default_factory=dict)  # Of the cells in the lines being examined.
    collections: set[str] = field(default_factory=set)
    identities: set[UUID] = field(default_factory=set)
    principals: dict[tuple[str, str], Principal] = field(default_factory=dict)
    spelled_alike: set[str] = field(default_factory=set)
    end_users: dict[str, EndUser] = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)
    granted: set[str] = field(default_factory=set)  # The handles that own or are named by what is added.
    described: set[str] = field(default_factory=set)  # Those of the agents that have a record.
    cells: list[Json] = field(default_factory=list)  # Records that wait to be added together.
    last: list[Callable[[], None]] = field(default_factory=list)  # To do once every record is in.
    notes: list[str] = field(default_factory=list)

    def principal(self, named: Mapping[str, str], *, create: bool = True) -> Principal:
        """Find or create a principal. A person made here cannot sign in until an admin adds a user of that name."""
        kind, name = key = named["kind"], named["name"]
        if key not in self.principals:
            if kind == Principal.Kind.AGENT and Group.objects.filter(handle=fold(name)).exists():
                raise Invalid(name=f"The agent {name} has the name of a group here.")
            unsaved = Principal(kind=kind, name=name, handle=fold(name))
            self.principals[key] = Principal.objects.filter(kind=kind, handle=unsaved.handle).first() or unsaved
        if create and self.principals[key]._state.adding:
            self.principals[key].save(force_insert=True)
        return self.principals[key]

    def check_agents_in(self, record: Json) -> None:
        """Raise Invalid if an agent that owns the record, or wrote a part of it, is spelled otherwise here."""
        parts = [record, *(part for value in record.values() if isinstance(value, list) for part in value)]
        named = [part[role] for part in parts if isinstance(part, dict) for role in ("owner", "actor") if role in part]
        for name in {who["name"] for who in named if who["kind"] == Principal.Kind.AGENT} - self.spelled_alike:
            agents.find_agent(name, "name")
            self.spelled_alike.add(name)

    def end_user(self, user_id: str | None, *, create: bool = True) -> EndUser | None:
        if user_id is None:
            return None
        if (user_id := clean_name("user_id", user_id)) not in self.end_users:
            self.end_users[user_id] = EndUser.objects.filter(user_id=user_id).first() or EndUser(user_id=user_id)
        if create and self.end_users[user_id]._state.adding:
            self.end_users[user_id].save(force_insert=True)
        return self.end_users[user_id]

    def note_access(self, owner: Mapping[str, str], its_tags: Iterable[str]) -> None:
        """Note the agents that a new entry gives something to read or to edit."""
        self.granted.update([fold(owner["name"])] if owner["kind"] == Principal.Kind.AGENT else [])
        self.granted.update(tag.partition(":")[2] for tag in tags.within(its_tags, *tags.ACCESS))

    def attribution(self, given: Json) -> Json:
        return {"actor": self.principal(given["actor"]), **{name: given[name] for name in ("session_id", "created_at")}}


class RecordKind(Protocol):
    shape: type[s.Serializer]

    def records(self) -> Iterable[Json]: ...

    def examine(self, record: Json, importing: ImportState) -> str:
        """Raise a Refusal, or say what would become of it: `added`, `present`, or `kept` if what is here differs."""

    def needs(self, record: Json) -> Iterable[tuple[Any, UUID]]:
        """The entries that it points to, each with its model."""

    def add(self, record: Json, importing: ImportState) -> None: ...
