from django.db import models

from governance.models import Review
from governance.models.base import Attributed
from governance.models.end_users import OfEndUser
from memory.models.cells import Cell


class Violation(Attributed, OfEndUser):
    """A tool call that met a rule's guard. It is dropped after a time, and its audit row, without text, stays."""

    class Outcome(models.TextChoices):
        DENIED = "denied", "stopped"
        ASKED = "asked", "put to the user"
        WARNED = "warned", "let through with a warning"
        ALLOWED = "allowed", "allowed once"

    call_id = models.UUIDField(db_index=True, help_text="Equal for the rules that one call met.")
    rule = models.ForeignKey(Cell, models.PROTECT, related_name="+", db_index=False)
    rule_version = models.PositiveIntegerField()
    guard = models.JSONField()
    action = models.CharField(max_length=10, help_text="The guard's; or ask, for a command that could not be parsed.")
    outcome = models.CharField(max_length=10, choices=Outcome, help_text="Of the call as a whole.")
    tool = models.CharField(max_length=200, blank=True)
    detail = models.TextField(help_text="The command, or the tool and its files, with credentials masked.")
    folder = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Equal for the same call in one session.")
    project = models.CharField(max_length=200, blank=True)
    host = models.CharField(max_length=30, blank=True)
    exception = models.ForeignKey(Review, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], name="violation_by_time"),
            models.Index(fields=["rule", "created_at"], name="violation_by_rule"),
        ]

    def __str__(self) -> str:
        return f"A call by {self.actor}, {self.get_outcome_display()}"
