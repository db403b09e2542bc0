from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from governance.models.actors import Principal
from governance.models.base import Attributed
from governance.models.end_users import OfEndUser
from governance.models.history import Payload
from governance.secret_detection import masked
from openmemo.rules import tags


class ReviewQuerySet(models.QuerySet["Review"]):
    def open(self) -> Self:
        return self.filter(status=Review.Status.OPEN)

    def waiting(self) -> Self:
        return self.open().exclude(snoozed_until__gt=Now())


class Review(Attributed, OfEndUser):
    """Something that waits for a person. `actor` is whoever caused it."""

    class Status(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        REJECTED = "rejected"
        MOOT = "moot"

    kind = models.CharField(max_length=30)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    rank = models.PositiveSmallIntegerField(help_text="Lower ranks come first in the queue.")
    subject_id = models.UUIDField(db_index=True)
    fingerprint = models.CharField(max_length=64, db_index=True, help_text="Equal for a repeated request.")
    payload = models.ForeignKey(Payload, models.PROTECT, related_name="+", db_index=False)
    details = models.JSONField(default=dict, help_text="Belongs to the kind; never an entry's text.")
    # For routing it to owners, and for saying in a list whom it concerns.
    scope = ArrayField(models.TextField(), default=list, db_default=[], help_text="Its project and agent tags.")
    rule_ids = ArrayField(models.UUIDField(), default=list, db_default=[], help_text="The rules that are at stake.")
    revision = models.PositiveIntegerField(default=1)
    amended_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)

    action = models.CharField(max_length=20, blank=True)
    note = models.ForeignKey(Payload, models.PROTECT, null=True, related_name="+", db_index=False)
    closed_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    closed_at = models.DateTimeField(null=True)

    assignee = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    snoozed_until = models.DateTimeField(null=True)

    objects = ReviewQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["status", "rank", "created_at"], name="review_queue"),
            models.Index(fields=["actor"], condition=models.Q(status="open"), name="review_open_by_actor"),
            models.Index(fields=["closed_at"], condition=models.Q(closed_at__isnull=False), name="review_by_closing"),
        ]

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ').capitalize()} from {self.actor}"

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.id])

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def projects(self) -> list[str]:
        return tags.values(self.scope, "project")

    @property
    def agents(self) -> list[str]:
        return tags.values(self.scope, "agent")

    @property
    def is_snoozed(self) -> bool:
        return self.is_open and bool(self.snoozed_until and self.snoozed_until > timezone.now())

    @property
    def why_not(self) -> str:
        """The one note that whoever asked may read."""
        return masked(self.note.reason) if self.status == self.Status.REJECTED and self.note else ""
