from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from governance.models.base import Attributed


class Snapshot(Attributed):
    label = models.CharField(max_length=200)
    constitution = models.PositiveIntegerField()
    counts = models.JSONField()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("snapshot", args=[self.id])


class SnapshotPart(models.Model):
    """The version that each entry of one kind was at. A time would not do: writes commit out of order."""

    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="parts")
    kind = models.CharField(max_length=20)
    ids = ArrayField(models.UUIDField())
    numbers = ArrayField(models.PositiveIntegerField())

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}s of {self.snapshot}"
