"""Collections, groups, owners, the vocabulary and the constitution in an export. An import only adds to these."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from rest_framework import serializers as s

from governance import constitution, groups, ownership, tags
from governance.api.fields import Choice, Flag, JSONObject, Strings, Text
from governance.errors import Invalid
from governance.models import Group, Project
from memory.domain.globs import clean_globs
from memory.models import Collection, VocabularyEntry
from memory.storage import rulebook
from memory.transfer.format import ImportState, Json
from openmemo.rules.tags import fold


class Setting:
    def needs(self, record: Json) -> Iterable[tuple[Any, UUID]]:
        return ()


class CollectionRecord(s.Serializer):
    name = s.SlugField(max_length=40)
    description = Text(allow_blank=True, max_length=200)
    expects = Strings(child=Text(max_length=200), default=list)
    encrypted = Flag(default=False)


class Collections(Setting):
    shape: type[s.Serializer] = CollectionRecord

    def records(self) -> Iterable[Json]:
        for collection in Collection.objects.all():
            described = {"description": collection.description, "expects": collection.expects}
            yield {"name": collection.name, **described, "encrypted": bool(collection.cipher_key)}

    def examine(self, record: Json, importing: ImportState) -> str:
        importing.collections.add(name := record["name"])
        stored = Collection.objects.filter(name=name).first()
        if record["encrypted"] and not (stored and stored.cipher_key) and not importing.allow_plaintext:
            raise Invalid(encrypted=f"Run `openmemo encryption enable {name}` first, or give --allow-plaintext.")
        return "present" if stored else "added"

    def add(self, record: Json, importing: ImportState) -> None:
        described = {name: record[name] for name in ("description", "expects")}
        Collection.objects.get_or_create(name=record["name"], defaults=described)


class VocabularyRecord(s.Serializer):
    dimension = Choice(tags.TRIGGERING)
    value = Text(max_length=200)
    words = Strings(child=Text(max_length=200))
    paths = Strings(child=Text(max_length=200))

    def validate_paths(self, paths: list[str]) -> list[str]:
        return list(clean_globs(paths))


class Vocabulary(Setting):
    shape: type[s.Serializer] = VocabularyRecord

    def records(self) -> Iterable[Json]:
        return map(dict, VocabularyEntry.objects.values("dimension", "value", "words", "paths"))

    def examine(self, record: Json, importing: ImportState) -> str:
        stored = VocabularyEntry.objects.filter(dimension=record["dimension"], value=record["value"]).first()
        same = stored and all(set(getattr(stored, name)) == set(record[name]) for name in ("words", "paths"))
        return "present" if same else "kept" if stored else "added"

    def add(self, record: Json, importing: ImportState) -> None:
        VocabularyEntry.objects.get_or_create(dimension=record["dimension"], value=record["value"], defaults=record)
        importing.last.append(rulebook.advance)


class GroupRecord(s.Serializer):
    name = Text(max_length=200)
    members = Strings(child=Text(max_length=200))


class Groups(Setting):
    shape: type[s.Serializer] = GroupRecord

    def records(self) -> Iterable[Json]:
        return ({"name": name, "members": list(map(str, agents))} for name, agents in groups.members_by_group().items())

    def examine(self, record: Json, importing: ImportState) -> str:
        importing.groups.add(fold(record["name"]))
        if not (stored := Group.objects.filter(handle=record["name"]).first()):
            importing.granted.update(map(fold, record["members"]))
            return "added"
        return "present" if set(map(str, stored.members)) == set(record["members"]) else "kept"

    def add(self, record: Json, importing: ImportState) -> None:
        groups.set_members(actor=importing.actor, **record)
        importing.principals.clear()  # Some may have been made just now.


class ProjectRecord(s.Serializer):
    name = Text(max_length=200)
    owners = Strings(child=Text())

    def validate(self, attrs: Json) -> Json:
        return {"name": ownership.project_name(attrs["name"]), "owners": list(ownership.clean_owners(attrs["owners"]))}


class Projects(Setting):
    shape: type[s.Serializer] = ProjectRecord

    def records(self) -> Iterable[Json]:
        return map(dict, Project.objects.exclude(owners=[]).order_by("name").values("name", "owners"))

    def examine(self, record: Json, importing: ImportState) -> str:
        stored = ownership.of_projects([record["name"]]).get(record["name"])
        return "added" if not stored else "present" if list(stored.names) == record["owners"] else "kept"

    def add(self, record: Json, importing: ImportState) -> None:
        Project.objects.update_or_create(name=record["name"], defaults=record)


class ConstitutionRecord(s.Serializer):
    policy = JSONObject()


class Constitution(Setting):
    shape: type[s.Serializer] = ConstitutionRecord

    def records(self) -> Iterable[Json]:
        return [{"policy": constitution.current().policy}]

    def examine(self, record: Json, importing: ImportState) -> str:
        same = constitution.changed(now := constitution.current(), record["policy"]).policy == now.policy
        return "present" if same else "kept" if now.number else "added"

    def add(self, record: Json, importing: ImportState) -> None:
        constitution.amend(actor=importing.actor, changes=record["policy"], reason="From an import.")
