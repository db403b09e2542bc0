"""The search index. All of it can be rebuilt from history."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from pgvector.django import HalfVectorField

from memory.models.cells import Cell


class Passage(models.Model):
    """A stretch of a cell's text, in the versions from `since_version` up to, but without, `until_version`."""

    cell = models.ForeignKey(Cell, models.CASCADE, related_name="passages")
    since_version = models.PositiveIntegerField()
    until_version = models.PositiveIntegerField(null=True)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    digest = models.UUIDField(db_index=True)
    terms = ArrayField(models.BigIntegerField(), help_text="Hashed, sorted, and repeated as in the text.")

    class Meta:
        indexes = [GinIndex(fields=["terms"], fastupdate=False, name="passage_by_term")]

    def __str__(self) -> str:
        return f"{self.cell_id} [{self.start}:{self.end}]"


class Vector(models.Model):
    """One text under one model."""

    space = models.IntegerField(help_text="Stands for the model.")
    digest = models.UUIDField()
    embedding = HalfVectorField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "space"], name="vector_unique")]

    def __str__(self) -> str:
        return str(self.digest)


class VectorSpace(models.Model):
    """A model that recall has used. The one adopted last is the one that the worker embeds for."""

    id = models.IntegerField(primary_key=True)
    model = models.TextField()
    adopted_at = models.DateTimeField()
    emptied = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.model


class WaitingPassage(models.Model):
    """A passage that has yet to be embedded."""

    passage = models.OneToOneField(Passage, models.CASCADE, primary_key=True, related_name="+")
    awaited = models.BooleanField(default=False, help_text="Just written, so a recall waits for it.")

    class Meta:
        indexes = [models.Index(fields=["passage"], condition=models.Q(awaited=True), name="passage_awaited")]

    def __str__(self) -> str:
        return str(self.passage_id)


class Segment(models.Model):
    """Some passages of one bucket, packed for search. It is never changed, only emptied or replaced."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bucket = models.SmallIntegerField(db_index=True)
    space = models.IntegerField(help_text="Of its vectors.")
    size = models.IntegerField()
    data = models.BinaryField(null=True, help_text="Null once it has held something that had to go.")

    def __str__(self) -> str:
        return f"{self.size:,} passages of bucket {self.bucket}"


class IndexEntry(models.Model):
    """Where a search finds a passage. It is apart from the passage, whose index of terms makes an update slow."""

    passage = models.OneToOneField(Passage, models.CASCADE, primary_key=True, related_name="+")
    partition = models.IntegerField(help_text="Stands for who may read it.")
    segment = models.ForeignKey(Segment, models.DO_NOTHING, null=True, related_name="+", db_constraint=False)
    packed = models.BooleanField(default=False, help_text="Its segment has it as it now is.")

    class Meta:
        verbose_name_plural = "index entries"
        indexes = [models.Index(fields=["partition"], condition=models.Q(packed=False), name="entry_loose")]

    def __str__(self) -> str:
        return str(self.passage_id)
