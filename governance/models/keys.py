from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from governance.models.actors import Principal
from governance.models.base import Record


class Key(Record):
    class Kind(models.TextChoices):
        AGENT = "agent"
        ANY_AGENT = "any_agent"
        PERSONAL = "personal"
        SYNC = "sync"

    kind = models.CharField(max_length=10, choices=Kind)
    principal = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="keys")
    prefix = models.CharField(max_length=12, db_index=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    label = models.CharField(max_length=200, blank=True)
    default_visibility = models.CharField(max_length=10, blank=True)
    fixed_tags = ArrayField(models.TextField(), default=list, blank=True)
    projects = ArrayField(models.TextField(), default=list, blank=True, help_text="Empty means all projects.")
    manages_end_users = models.BooleanField(default=False, help_text="It may export and erase end users.")
    created_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def holder(self) -> str:
        if self.kind == self.Kind.SYNC:
            return str(self.principal)
        return f"{self.principal.kind} {self.principal}" if self.principal else "any agent"


class KeyUsage(models.Model):
    """Requests in the current rate window. The table is unlogged, so counting never waits for the disk."""

    key = models.OneToOneField(Key, models.CASCADE, primary_key=True, related_name="usage", db_constraint=False)
    window_start = models.DateTimeField()
    requests = models.BigIntegerField()
    last_used_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "key usage"

    def __str__(self) -> str:
        return f"Usage of {self.key}"


class RefusedKey(models.Model):
    """Calls with a key that is revoked or expired, or whose holder is deactivated."""

    key = models.OneToOneField(Key, models.CASCADE, primary_key=True, related_name="refused")
    calls = models.BigIntegerField()
    this_minute = models.BigIntegerField()
    last_call_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Refusals of {self.key}"


class ReservedName(Record):
    """An agent that had a key of its own where its memory was exported, or may have had. Keys do not travel."""

    handle = models.TextField(unique=True)

    class Meta:
        ordering = ["handle"]

    def __str__(self) -> str:
        return self.handle


class SignInAttempt(Record):
    """One that failed, or is under way. The name is hashed, since people type passwords there by mistake."""

    name_digest = models.CharField(max_length=64, db_index=True)

    def __str__(self) -> str:
        return f"Attempt at {self.created_at}"
