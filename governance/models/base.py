import uuid

from django.db import models
from django.utils import timezone


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Attributed(Record):
    """Who did it, with which key, in which agent session."""

    actor = models.ForeignKey("governance.Principal", models.PROTECT, related_name="+")
    key = models.ForeignKey("governance.Key", models.PROTECT, null=True, related_name="+", db_index=False)
    session_id = models.CharField(max_length=200, blank=True)

    class Meta:
        abstract = True
