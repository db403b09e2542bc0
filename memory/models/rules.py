import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from governance import tags
from governance.models import Review
from governance.models.base import Record


class RuleBook(models.Model):
    """One row. It is the lock on the rules in force, and its revision changes whenever they do."""

    revision = models.UUIDField(default=uuid.uuid4)
    audited = models.UUIDField(default=uuid.uuid4, help_text="The revision at the last audit.")

    def __str__(self) -> str:
        return "The rule book"


class AcceptedPair(Record):
    """Two texts that a reviewer let stand together."""

    digest = models.CharField(max_length=64, unique=True)
    review = models.ForeignKey(Review, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.digest[:12]


class PairScore(models.Model):
    """What the judge's model made of a premise and a hypothesis. A cache: rows may be dropped."""

    digest = models.UUIDField(primary_key=True)
    scores = ArrayField(models.FloatField())
    note = models.TextField(blank=True, help_text="From a second opinion.")
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return str(self.digest)


class VocabularyEntry(Record):
    """The words and file paths by which a triggering tag is detected."""

    dimension = models.CharField(max_length=10, choices=[(name, name) for name in tags.TRIGGERING])
    value = models.CharField(max_length=200)
    words = ArrayField(models.CharField(max_length=200), default=list, blank=True)
    paths = ArrayField(models.CharField(max_length=200), default=list, blank=True)

    class Meta:
        ordering = ["dimension", "value"]
        verbose_name_plural = "vocabulary"
        constraints = [models.UniqueConstraint(fields=["dimension", "value"], name="vocabulary_unique")]

    def __str__(self) -> str:
        return f"{self.dimension}:{self.value}"
