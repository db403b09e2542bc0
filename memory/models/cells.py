from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from governance.models import Shareable, Version, Visibility
from governance.models.encryption import ConcealedJSON, ConcealedText, Encryptable
from governance.models.end_users import by_end_user
from governance.secret_detection import masked
from memory.domain.imported_source import Sourced
from memory.domain.packed_passages import partition_of
from memory.domain.state import FIELDS, LIVE, OF_RULES, CellState, CellType, Priority, Status, place_of
from memory.models.places import Collection, Scene

USAGE = ("stage", "touched_at", "uses", "successes", "failures", "restated_at")
AWAKE = ~Q(stage="dormant")
ENDED = Q(status=Status.SUPERSEDED, ended_at__isnull=False)
UNLAPSED = Q(expires_at=None) | Q(expires_at__gt=Now())


class CellColumns(Shareable):
    """What a cell and each of its versions both store, so that one filter serves present and past."""

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="+", db_index=False)
    cell_type = models.CharField(max_length=20, choices=CellType)
    scene = models.ForeignKey(Scene, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    paths = ArrayField(models.TextField(), default=list, blank=True)
    status = models.CharField(max_length=12, choices=Status)
    mandatory = models.BooleanField()
    protected = models.BooleanField()
    priority = models.CharField(max_length=10, choices=Priority)
    confidence = models.FloatField()
    importance = models.FloatField()
    observed_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True, blank=True)
    superseded_by = models.ForeignKey("Cell", models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    anchors = models.JSONField(null=True, blank=True)
    # These are null for none, which leaves older versions' hashes as they are.
    guards = models.JSONField(null=True, blank=True)
    overrides = models.JSONField(null=True, blank=True)
    owners = models.JSONField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True, help_text="It was true until a later fact took its place.")

    class Meta:
        abstract = True

    def columns(self) -> dict[str, Any]:
        return {field.attname: getattr(self, field.attname) for field in CellColumns._meta.fields}


class CellQuerySet(models.QuerySet["Cell"]):
    def live(self) -> Self:
        return self.filter(UNLAPSED, status=Status.ACTIVE)

    def live_or_ended(self) -> Self:
        return self.filter(UNLAPSED, Q(status=Status.ACTIVE) | ENDED)

    def in_force(self) -> Self:
        return self.live().filter(mandatory=True)

    def exceptions_to(self, ids: Iterable[object]) -> Self:
        return self.in_force().filter(overrides__isnull=False, overrides__has_any_keys=list(map(str, ids)))

    def with_related(self) -> Self:
        return self.select_related("owner", "scene", "end_user")


class Cell(Sourced, Encryptable, CellColumns):
    """The present state of one memory. Only `memory.cells.store` writes it."""

    class Stage(models.TextChoices):
        EXPLORATION = "exploration"
        CONSOLIDATION = "consolidation"
        MASTERY = "mastery"
        DORMANT = "dormant"

    # The order of writing, for pages and scenes.
    sequence = models.BigIntegerField(
        db_default=models.Func(models.Value("memory_cell_sequence"), function="nextval"), unique=True
    )
    content = ConcealedText()
    metadata = ConcealedJSON(default=dict, blank=True)
    content_hash = models.CharField(max_length=64)
    identity = models.UUIDField(null=True, help_text="Equal for exact duplicates.")
    version = models.PositiveIntegerField(default=0)
    version_hash = models.CharField(max_length=64, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)
    # These six are not versioned.
    stage = models.CharField(max_length=15, choices=Stage, default=Stage.EXPLORATION)
    touched_at = models.DateTimeField(null=True, help_text="Its last write or use. Null if it never fades.")
    uses = models.PositiveBigIntegerField(default=0)
    successes = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    restated_at = models.DateTimeField(null=True, help_text="When its owner last observed the same again.")
    withheld = models.BooleanField(default=False, help_text="It was found altered outside OpenMemo.")

    objects = CellQuerySet.as_manager()

    # For one reader, from `anchors.mark`.
    staleness: list[dict[str, Any]] | None = None
    stale_note = ""
    scope_note = ""  # From a delivery: where it holds, if it is an exception or has any.

    class Meta:
        constraints = [
            # Naming the identity keeps the planner from scanning this whole index for a mere status.
            models.UniqueConstraint(
                fields=["identity"], condition=Q(status__in=LIVE, identity__isnull=False), name="cell_not_duplicate"
            ),
            models.CheckConstraint(
                condition=~Q(mandatory=True, visibility=Visibility.PRIVATE), name="rule_not_private"
            ),
        ]
        indexes = [
            models.Index(fields=["owner", "sequence"], name="cell_by_owner"),
            # With its nulls, which are all that a reader of one end user takes from the rest.
            models.Index(fields=["end_user", "owner"], name="cell_by_end_user"),
            models.Index(fields=["collection", "sequence"], name="cell_by_collection"),
            models.Index(fields=["stage", "sequence"], condition=~Q(stage="exploration"), name="cell_by_stage"),
            models.Index(fields=["visibility"], condition=~Q(visibility="private"), name="cell_not_private"),
            models.Index(fields=["scene", "sequence"], condition=Q(scene__isnull=False), name="cell_by_scene"),
            models.Index(fields=["expires_at"], condition=Q(expires_at__isnull=False), name="cell_by_expiry"),
            models.Index(fields=["observed_at"], name="cell_by_observation"),
            models.Index(fields=["withheld"], condition=Q(withheld=True), name="cell_withheld"),
            models.Index(fields=["superseded_by"], condition=Q(superseded_by__isnull=False), name="cell_by_successor"),
            models.Index(fields=["identity"], condition=Q(status="deleted"), name="cell_deleted"),
            GinIndex(
                fields=["metadata"], opclasses=["jsonb_path_ops"], condition=~Q(metadata={}), name="cell_by_metadata"
            ),
            GinIndex(
                fields=["anchors"],
                opclasses=["jsonb_path_ops"],
                condition=Q(anchors__isnull=False),
                name="cell_by_anchor",
            ),
            models.Index(
                fields=["cell_type", "stage", "touched_at"],
                condition=Q(status="active", touched_at__isnull=False),
                name="cell_fading",
            ),
            models.Index(fields=["updated_at"], condition=Q(mandatory=True, status="active"), name="rule_by_age"),
            models.Index(fields=["sequence"], condition=Q(overrides__isnull=False), name="rule_overriding"),
            models.Index(fields=["sequence"], condition=Q(owners__isnull=False), name="rule_with_owners"),
            models.Index(fields=["cipher_key"], condition=~Q(cipher_key=""), name="cell_by_key"),
            GinIndex(fields=["tags"], fastupdate=False, name="cell_by_tag"),
            GinIndex(
                fields=["scope"],
                condition=Q(mandatory=True) | Q(priority=Priority.CRITICAL),
                fastupdate=False,
                name="cell_by_scope",
            ),
        ]

    def __str__(self) -> str:
        text = masked(self.content[:1000])
        return text if len(text) <= 70 else f"{text[:69]}…"

    def get_absolute_url(self) -> str:
        return reverse("cell", args=[self.id])

    @property
    def state(self) -> CellState:
        spelled_otherwise: dict[str, Any] = {
            "collection": self.collection_id,
            "scene": self.scene.name if self.scene else "",
            "tags": tuple(self.tags),
            "paths": tuple(self.paths),
            "superseded_by": self.superseded_by_id,
            **{name: tuple(getattr(self, name) or ()) for name in ("anchors", *OF_RULES)},
        }
        plain = {name: getattr(self, name) for name in FIELDS if name not in spelled_otherwise}
        return CellState(**plain | spelled_otherwise)

    @property
    def partition(self) -> int:
        return partition_of(self.owner_id if self.visibility == Visibility.PRIVATE else None, self.end_user_id)

    @property
    def places(self) -> list[str]:
        return list(map(place_of, self.anchors or ()))

    @property
    def last_observed_at(self) -> datetime:
        return max(self.observed_at, self.restated_at or self.observed_at)

    @property
    def time_held(self) -> str:
        """In words, for a fact that has ended."""
        return f"held from {self.observed_at:%Y-%m-%d} until {self.ended_at:%Y-%m-%d}" if self.ended_at else ""

    @property
    def is_stale(self) -> bool:
        return any(anchor["change"] for anchor in self.staleness or ())

    @property
    def lapsed(self) -> bool:
        return self.present_status != self.status

    @property
    def present_status(self) -> str:
        return self.status_at(timezone.now())

    def status_at(self, moment: datetime) -> str:
        """Its status at that time. A cell lapses on time, though the worker records that a little later."""
        return Status.EXPIRED if self.status in LIVE and self.expires_at and self.expires_at <= moment else self.status

    @property
    def is_intact(self) -> bool:
        return not self.withheld and self.content_hash == CellState.hash_of(self.content)

    @property
    def success_rate(self) -> float | None:
        return self.successes / tried if (tried := self.successes + self.failures) else None

    @property
    def is_locked(self) -> bool:
        """Whether only people may change it."""
        return self.mandatory or self.protected or self.priority == Priority.CRITICAL


class CellVersion(Version, CellColumns):
    cell = models.ForeignKey(Cell, models.PROTECT, related_name="versions", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cell", "number"], name="cell_version_unique")]
        indexes = [
            models.Index(fields=["review"], condition=Q(review__isnull=False), name="cell_version_by_review"),
            # Erasing an end user deletes rows, and the database then looks for whatever points to them.
            by_end_user("cell_version"),
            models.Index(fields=["scene"], condition=Q(scene__isnull=False), name="cell_version_by_scene"),
            models.Index(
                fields=["superseded_by"], condition=Q(superseded_by__isnull=False), name="cell_version_by_successor"
            ),
        ]

    def __str__(self) -> str:
        return f"Version {self.number} of {self.cell_id}"

    def as_cell(self) -> Cell:
        """An unsaved cell, as it stood at this version."""
        text = self.payload
        cell = Cell(
            **self.columns(),
            id=self.cell_id,
            sequence=self.cell.sequence,
            **{name: getattr(self.cell, name) for name in USAGE},
            created_at=self.cell.created_at,
            updated_at=self.created_at,
            content=text.content,
            content_hash=CellState.hash_of(text.content),
            metadata=text.metadata,
            version=self.number,
        )
        cell.owner, cell.scene, cell.end_user = self.owner, self.scene, self.end_user
        return cell
