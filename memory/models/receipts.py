from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from governance.models.base import Attributed
from governance.models.end_users import OfEndUser, by_end_user


class RuleSet(models.Model):
    """Versions of rules that were delivered together. Calls repeat the same few sets, so each is stored once."""

    digest = models.UUIDField(primary_key=True)
    cell_ids = ArrayField(models.UUIDField())
    versions = ArrayField(models.PositiveIntegerField())

    class Meta:
        indexes = [GinIndex(fields=["cell_ids"], name="rule_set_by_cell")]

    def __str__(self) -> str:
        return f"{len(self.cell_ids)} rules"


class Arrival(models.TextChoices):
    """How a rule reached a prompt. Each is one letter, since a receipt has one for every rule."""

    SENT = "s", "sent"
    EARLIER = "e", "earlier"
    FILE = "f", "file"


class Receipt(Attributed, OfEndUser):
    """What one call gave an agent."""

    route = models.CharField(max_length=20)
    rules = models.ForeignKey(RuleSet, models.PROTECT, null=True, related_name="+", db_index=False)
    rules_hash = models.CharField(max_length=64, blank=True)
    cut = ArrayField(models.UUIDField(), default=list, help_text="Rules that the agent's host had no room for.")
    host = models.CharField(max_length=30, blank=True, db_default="", help_text="As the client names it.")
    arrivals = models.TextField(blank=True, db_default="", help_text="A letter for each rule. None if all were sent.")
    cell_ids = ArrayField(models.UUIDField(), help_text="The memories.")
    versions = ArrayField(models.PositiveIntegerField())
    projects = ArrayField(models.TextField(), null=True, help_text="Of the context. Null if that was not recorded.")
    counted = models.BooleanField(db_default=False, help_text="Towards its memories' uses.")

    class Meta:
        indexes = [
            by_end_user("receipt"),
            models.Index(fields=["created_at"], condition=models.Q(counted=False), name="receipt_uncounted"),
            models.Index(fields=["actor", "created_at"], name="receipt_by_agent"),
            models.Index(
                fields=["rules", "created_at"], condition=models.Q(rules__isnull=False), name="receipt_by_rules"
            ),
            models.Index(fields=["session_id"], condition=~models.Q(session_id=""), name="receipt_by_session"),
            GinIndex(fields=["cell_ids"], name="receipt_by_cell"),
        ]

    def __str__(self) -> str:
        return f"{self.route.capitalize()} for {self.actor}"
