import base64
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance.models.actors import Person
from governance.models.base import Record


class Webhook(Record):
    url = models.TextField()
    events = ArrayField(models.CharField(max_length=20))
    project = models.TextField(blank=True, db_default="", help_text="It hears only of this one's reviews, if set.")
    gone_at = models.DateTimeField(null=True, help_text="When it answered 410. It then gets only tests.")
    paused_until = models.DateTimeField(null=True, help_text="As its last Retry-After asked.")

    def __str__(self) -> str:
        return urlsplit(self.url).hostname or ""  # The rest of a Slack address is its secret.

    @property
    def label(self) -> str:
        return f"{self} (…{self.url[-4:]})"  # Enough to tell two on one host apart.

    @property
    def signing_key(self) -> bytes:
        return salted_hmac("webhook", self.id.bytes, algorithm="sha256").digest()

    @property
    def secret(self) -> str:
        return f"whsec_{base64.b64encode(self.signing_key).decode()}"


class Notice(Record):
    """A message on its way to a webhook, or to a person. It holds no entry's text."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="notices")
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    body = models.JSONField()
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Null once it is sent, or given up.")
    error = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="notice_due"),
            models.Index(fields=["created_at"], name="notice_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.body['type']} to {self.webhook.label if self.webhook else self.person}"
