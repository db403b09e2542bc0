"""Agents in an export. Keys stay behind, so it says who had one: no any-agent key may act as those."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef
from rest_framework import serializers as s

from governance import agents, keys
from governance.api.fields import Flag, Text
from governance.models import Agent, Group, Key, Principal, ReservedName
from governance.text import clean_name
from memory.transfer.format import ImportState, Json
from memory.transfer.settings import Setting
from openmemo.rules.tags import fold


class AgentRecord(s.Serializer):
    name = Text(max_length=200)
    description = Text(default="", allow_blank=True, max_length=2000)
    active = Flag(default=True)
    own_key = Flag()
    known = Flag(default=True)  # False for a name that is only reserved.

    def validate_name(self, name: str) -> str:
        return clean_name("name", name)


class Agents(Setting):
    shape: type[s.Serializer] = AgentRecord

    def records(self) -> Iterable[Json]:
        reserved = set(ReservedName.objects.values_list("handle", flat=True))
        for agent in Agent.objects.annotate(has_key=Exists(Key.objects.filter(principal=OuterRef("pk")))):
            own_key = agent.has_key or agent.handle in reserved
            reserved.discard(agent.handle)
            yield {"name": agent.name, "description": agent.description, "active": agent.is_active, "own_key": own_key}
        yield from ({"name": handle, "own_key": True, "known": False} for handle in sorted(reserved))

    def examine(self, record: Json, importing: ImportState) -> str:
        importing.described.add(handle := fold(record["name"]))
        if record["own_key"] and not keys.needs_own_key(handle):
            if agents.find_agent(record["name"], "name"):
                importing.notes.append(f"{record['name']} had its own key, so no any-agent key can act as it.")
            return "added"
        if not record["known"]:
            return "present"
        stored = importing.principal({"kind": Principal.Kind.AGENT, "name": record["name"]}, create=False)
        return "added" if stored._state.adding else "present" if stored.is_active == record["active"] else "kept"

    def add(self, record: Json, importing: ImportState) -> None:
        if record["own_key"]:
            ReservedName.objects.get_or_create(handle=fold(record["name"]))
        if record["known"] and not agents.find_agent(record["name"], "name"):
            agent = importing.principal({"kind": Principal.Kind.AGENT, "name": record["name"]})
            agent.description, agent.is_active = record["description"], record["active"]
            agent.save(update_fields=["description", "is_active"])


def undescribed(importing: ImportState) -> list[str]:
    """The agents that gain something from an export which does not say who had a key, as those of 0.1.0 do not."""
    if importing.described:
        return []
    groups = {*Group.objects.values_list("handle", flat=True), *importing.groups}
    gaining = importing.granted - groups - {agents.DEFAULT_AGENT}
    return sorted(handle for handle in gaining if not keys.needs_own_key(handle))


def reserve(handles: Iterable[str]) -> None:
    ReservedName.objects.bulk_create([ReservedName(handle=handle) for handle in handles], ignore_conflicts=True)
