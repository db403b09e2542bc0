"""A cell's state as a value: its defaults, its limits, and what makes two the same. No database."""

import hashlib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone

from governance import tags
from governance.errors import Invalid
from governance.models import EndUser, Visibility
from governance.ownership import clean_owners
from governance.text import canonical_json, clean_name, normalised, storage_problem
from memory.domain import imported_source
from memory.domain.globs import clean_globs
from memory.domain.guards import clean_guards
from openmemo.guards.form import Guard

MAX_CONTENT = 100_000
MAX_METADATA = 100_000


class CellType(models.TextChoices):
    DECISION = "decision"
    CONSTRAINT = "constraint"
    FACT = "fact"
    PREFERENCE = "preference"
    OBSERVATION = "observation"
    CONVERSATION = "conversation"


class Status(models.TextChoices):
    ACTIVE = "active"
    HELD = "held"
    QUARANTINED = "quarantined"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    DELETED = "deleted"


class Priority(models.TextChoices):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


LIVE = ("active", "held", "quarantined")
COLLECTION_OF_TYPE = {
    "decision": "decision",
    "constraint": "rule",
    "fact": "fact",
    "preference": "preference",
    "observation": "learning",
    "conversation": "session",
}
TYPE_OF_COLLECTION = {collection: kind for kind, collection in COLLECTION_OF_TYPE.items()}

KEY = "openmemo_key"  # In metadata: the name of a keyed cell, which must read back as it was put.
PLAYBOOK = "openmemo_playbook"
TIER = "openmemo_tier"  # In metadata, with one of:
CORE, TURN, DOCUMENT, CHUNK = "core", "turn", "document", "chunk"
MAX_BLOCK = 4000

Changes = Mapping[str, Any]
Anchor = Mapping[str, str]  # What PLACE names, and the hashes that it had.
PLACE = ("repository", "path", "symbol")
MAX_ANCHORS, MAX_OVERRIDES = 20, 100
OF_RULES = ("guards", "overrides", "owners")


class TierMetadata(dict[str, Any]):
    """Made by the service of a tier. What a request holds is never of this type."""


def place_of(anchor: Anchor) -> str:
    return f"{anchor['repository']}:{anchor['path']}" + (f"::{anchor['symbol']}" if anchor["symbol"] else "")


@dataclass(frozen=True)
class CellState(imported_source.Sourced):
    content: str
    collection: str = "fact"
    cell_type: str = "fact"
    scene: str = ""
    tags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    visibility: str = "private"
    status: str = "active"
    mandatory: bool = False
    protected: bool = False
    priority: str = "medium"
    confidence: float = 0.8
    importance: float = 0.5
    metadata: Mapping[str, Any] = field(default_factory=dict)
    observed_at: datetime = field(default_factory=timezone.now)
    expires_at: datetime | None = None
    superseded_by: UUID | None = None
    anchors: tuple[Anchor, ...] = ()
    guards: tuple[Guard, ...] = ()
    overrides: tuple[str, ...] = ()  # The ids of the rules that this is an exception to.
    owners: tuple[str, ...] = ()  # The names of the people who may change this rule.
    end_user: EndUser | None = None  # Whom it is about. That never changes.
    ended_at: datetime | None = None

    @classmethod
    def new(cls, given: Changes, default_visibility: str) -> "CellState":
        if given.get("mandatory") and not given.keys() & {"collection", "cell_type"}:
            given = {**given, "collection": "rule"}
        return cls(content="", visibility=default_visibility).changed(given)

    def changed(self, given: Changes) -> "CellState":
        """The state with `given` applied, along with whatever follows from it."""
        changes = cleaned(given)
        if "collection" in changes and self.cell_type == TYPE_OF_COLLECTION.get(self.collection, "fact"):
            changes.setdefault("cell_type", TYPE_OF_COLLECTION.get(changes["collection"], "fact"))
        if "cell_type" in changes and self.collection == COLLECTION_OF_TYPE[self.cell_type]:
            changes.setdefault("collection", COLLECTION_OF_TYPE[changes["cell_type"]])
        if changes.get("mandatory") and self.visibility == Visibility.PRIVATE:
            changes.setdefault("visibility", "shared")
        state = replace(self, **changes)
        state.validate()
        return state

    def validate(self) -> None:
        if not any(unicodedata.category(character)[0] not in "CZ" for character in self.content):
            raise Invalid(content="May not be blank.")
        if len(self.content) > MAX_CONTENT:
            raise Invalid(content=f"May have at most {MAX_CONTENT:,} characters.")
        if self.metadata.get(TIER) == CORE and len(self.content) > MAX_BLOCK:
            raise Invalid(content=f"A core block is always loaded, so it may have at most {MAX_BLOCK:,} characters.")
        for name in ("content", "metadata"):
            if problem := storage_problem(getattr(self, name)):
                raise Invalid(**{name: problem})
        if len(canonical_json(self.metadata)) > MAX_METADATA:
            raise Invalid(metadata=f"May have at most {MAX_METADATA:,} characters of JSON.")
        for name in OF_RULES:
            if getattr(self, name) and not self.mandatory:
                raise Invalid(**{name: f"Only a rule can have {name}. Make this mandatory, or take them out."})
        if self.mandatory and self.end_user:
            raise Invalid(user_id="A rule binds whomever an agent serves, so it cannot be about one end user.")
        if self.mandatory and self.visibility == Visibility.PRIVATE:
            raise Invalid(visibility="A rule cannot be private. Use shared, or restricted with an audience.")
        if self.mandatory and self.visibility == Visibility.RESTRICTED and not tags.within(self.tags, "audience"):
            raise Invalid(tags="A restricted rule binds only its audience, so it needs an audience tag.")

    def difference_from(self, old: "CellState") -> dict[str, Any]:
        differing = {name for name in FIELDS if getattr(self, name) != getattr(old, name)}
        if canonical_json(self.metadata) != canonical_json(old.metadata):  # To Python, true equals 1.
            differing.add("metadata")
        return {name: getattr(self, name) for name in FIELDS if name in differing}

    @property
    def end_user_id(self) -> UUID | None:
        return self.end_user.pk if self.end_user else None

    @property
    def lapsed(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def in_force(self) -> bool:
        return self.mandatory and self.status == Status.ACTIVE and not self.lapsed

    @property
    def is_critical_rule(self) -> bool:
        return self.in_force and self.priority == Priority.CRITICAL

    def identity(self, owner_id: UUID) -> UUID:
        scope = [sorted(tags.within(self.tags, *tags.RESTRICTING, *tags.TRIGGERING)), self.paths]
        parts = [owner_id, self.collection, self.scene, scope, self.mandatory, normalised(self.content)]
        parts += [self.metadata[KEY]] if KEY in self.metadata else []
        parts += [[list(map(place_of, self.anchors))]] if self.anchors else []
        parts += [{"end_user": self.end_user.pk}] if self.end_user else []
        # The same words under "Go" and under "Python" are two rules. A label in the content tells them apart already.
        parts += [{"topic": self.topic}] if self.topic and not imported_source.LABEL.match(self.content) else []
        return UUID(self.hash_of(canonical_json(parts))[:32])

    @staticmethod
    def hash_of(content: str) -> str:
        return hashlib.sha256(content.encode()).hexdigest()


FIELDS = tuple(attribute.name for attribute in fields(CellState))


def cleaned(given: Changes) -> dict[str, Any]:
    changes = dict(given)
    if "scene" in changes:
        changes["scene"] = clean_name("scene", changes["scene"]) if (changes["scene"] or "").strip() else ""
    if "tags" in changes:
        changes["tags"] = tags.parse(changes["tags"])
    if "anchors" in changes:
        changes["anchors"] = tuple(changes["anchors"])
    if "guards" in changes:
        changes["guards"] = clean_guards(changes["guards"])
    if "overrides" in changes:
        changes["overrides"] = _clean_ids(changes["overrides"])
    if "owners" in changes:
        changes["owners"] = clean_owners(changes["owners"])
    if "paths" in changes:
        changes["paths"] = clean_globs(changes["paths"])
    for name in changes.keys() & {"confidence", "importance"}:
        if not 0 <= changes[name] <= 1:
            raise Invalid(**{name: "Must be a number from 0 to 1."})
        changes[name] = abs(float(changes[name]))  # One spelling of each number, for the hash chain.
    return changes


def _clean_ids(ids: Iterable[object]) -> tuple[str, ...]:
    try:
        return tuple(sorted({str(UUID(str(id))) for id in ids}))
    except ValueError:
        raise Invalid(overrides="Each must be a rule's id, as its page shows it.") from None
