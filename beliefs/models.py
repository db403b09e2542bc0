from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from pgvector.django import HalfVectorField, HnswIndex

from governance.models import Payload, Shareable, Version
from governance.models.base import Attributed, Record
from governance.models.end_users import OfEndUser
from governance.models.history import digest_of
from governance.secret_detection import masked
from memory.models import Cell

DIMENSIONS = 384  # Of the judge's embedding model, whose thresholds beliefs use too.


class BeliefType(models.TextChoices):
    FACT = "fact"
    PREFERENCE = "preference"
    INFERENCE = "inference"
    PREDICTION = "prediction"


class Status(models.TextChoices):
    ACTIVE = "active"
    QUARANTINED = "quarantined"
    HELD = "held"
    REJECTED = "rejected"
    DELETED = "deleted"
    RETRACTED = "retracted"


WAITING = (Status.QUARANTINED, Status.HELD)


class BeliefColumns(Shareable):
    belief_type = models.CharField(max_length=12, choices=BeliefType)
    status = models.CharField(max_length=12, choices=Status)
    is_summary = models.BooleanField(default=False, help_text="It was consolidated, and holds if all that it cites do.")

    class Meta:
        abstract = True

    def columns(self) -> dict[str, object]:
        return {field.attname: getattr(self, field.attname) for field in BeliefColumns._meta.fields}


class Belief(Record, BeliefColumns):
    """A claim, whose text never changes. Its truth is not stored: it decays. Only `beliefs.store` writes it."""

    claim = models.TextField()
    digest = models.UUIDField(db_index=True, help_text="Of the claim.")
    labels = ArrayField(models.TextField(), default=list, blank=True)
    source_agent = models.TextField(blank=True, help_text="A label, and never an identity.")
    sequence = models.BigIntegerField(
        db_default=models.Func(models.Value("memory_cell_sequence"), function="nextval"), unique=True
    )
    version = models.PositiveIntegerField(default=0)
    version_hash = models.CharField(max_length=64, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "sequence"], name="belief_by_owner"),
            models.Index(fields=["end_user"], name="belief_by_end_user"),
            models.Index(fields=["visibility"], condition=~Q(visibility="private"), name="belief_not_private"),
        ]

    def __str__(self) -> str:
        return Truncator(masked(self.claim)).chars(70)

    def get_absolute_url(self) -> str:
        return reverse("belief", args=[self.id])

    @property
    def tier(self) -> str:
        return "semantic" if self.is_summary else "episodic"


class ClaimIndex(models.Model):
    """What search reads. It can be rebuilt from the claims."""

    belief = models.OneToOneField(Belief, models.CASCADE, primary_key=True, related_name="index")
    terms = ArrayField(models.BigIntegerField())
    embedding = HalfVectorField(dimensions=DIMENSIONS, null=True)
    space = models.IntegerField(null=True, help_text="Stands for the model that embedded it. Null if unrecorded.")
    judged = models.BooleanField(help_text="Whether the judge has compared it with its neighbours.")

    class Meta:
        verbose_name_plural = "claim index"
        indexes = [
            GinIndex(fields=["terms"], fastupdate=False, name="claim_by_term"),
            HnswIndex(fields=["embedding"], opclasses=["halfvec_ip_ops"], name="claim_by_meaning"),
            models.Index(fields=["belief"], condition=Q(judged=False), name="claim_unjudged"),
        ]

    def __str__(self) -> str:
        return str(self.belief_id)


class Evidence(Attributed):
    belief = models.ForeignKey(Belief, models.PROTECT, related_name="evidence")
    # Its content; and in the metadata its source_ref, and the claim as its author worded it.
    payload = models.ForeignKey(Payload, models.PROTECT, related_name="+", db_index=False)
    source = models.UUIDField(help_text="Equal for one source, however it is spelled.")
    fingerprint = models.CharField(max_length=64, help_text="Equal for a retry.")
    supports = models.BooleanField()
    weight = models.FloatField()
    reliability = models.FloatField()
    scope = models.CharField(max_length=200, blank=True)
    observed_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    cell = models.ForeignKey(Cell, models.PROTECT, null=True, related_name="+", db_index=False)
    premise = models.ForeignKey(Belief, models.PROTECT, null=True, related_name="consequences")

    # These three follow from the belief's versions.
    status = models.CharField(max_length=12, choices=Status)
    since = models.DateTimeField(null=True, help_text="When it began to count.")
    until = models.DateTimeField(null=True, help_text="When it was retracted.")

    class Meta:
        verbose_name_plural = "evidence"
        indexes = [
            models.Index(fields=["source", "created_at"], name="evidence_by_source"),
            models.Index(fields=["cell"], condition=Q(cell__isnull=False), name="evidence_by_cell"),
        ]

    def __str__(self) -> str:
        return Truncator(masked(self.payload.content or self.source_ref)).chars(70)

    @property
    def source_ref(self) -> str:
        return self.payload.metadata["source_ref"]

    def seal(self) -> str:
        """Return a digest for a version to hold. Null columns are left out, so that adding one breaks no chain."""
        values = {field.attname: getattr(self, field.attname) for field in self._meta.fields}
        times = {name: value.timestamp() for name, value in values.items() if hasattr(value, "timestamp")}
        return digest_of([{name: v for name, v in (values | times).items() if v is not None}, self.payload.digest()])


class BeliefVersion(Version, BeliefColumns):
    """One change to a belief or to one item of its evidence. Its payload has the claim, and the reason."""

    belief = models.ForeignKey(Belief, models.PROTECT, related_name="versions", db_index=False)
    evidence = models.ForeignKey(Evidence, models.PROTECT, null=True, related_name="versions")
    evidence_seal = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["belief", "number"], name="belief_version_unique")]

    def __str__(self) -> str:
        return f"Version {self.number} of {self.belief_id}"


class Rivalry(Attributed):
    """Two claims that cannot both hold. It changes the truth of neither."""

    older = models.ForeignKey(Belief, models.PROTECT, related_name="+", db_index=False)
    newer = models.ForeignKey(Belief, models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "rivalries"
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="rivalry_unique")]

    def __str__(self) -> str:
        return f"{self.older} / {self.newer}"


class Workspace(Attributed, OfEndUser):
    """A frame or a sandbox: its maker's own, for a while."""

    class Kind(models.TextChoices):
        FRAME = "frame"
        SANDBOX = "sandbox"

    kind = models.CharField(max_length=10, choices=Kind)
    state = models.JSONField()
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} of {self.actor}"
