import json
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from governance.models import Principal
from governance.models.encryption import ConcealedText, Encryptable


class RuleImportQuerySet(models.QuerySet["RuleImport"]):
    def unaccepted(self) -> Self:
        return self.filter(state__in=(RuleImport.State.CHECKING, RuleImport.State.READY))


class RuleImport(Encryptable):
    """Instruction files on their way in. It holds their text only until they are written."""

    class State(models.TextChoices):
        CHECKING = "checking"
        READY = "ready"
        APPLYING = "applying"
        DONE = "done"

    actor = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    project = models.TextField(blank=True)
    files = ArrayField(models.TextField())
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField()
    plan_json = ConcealedText()
    declined = ArrayField(models.TextField(), default=list, help_text="Digests of the entries that were unticked.")

    objects = RuleImportQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Import into {self.project or 'every project'}"

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.id])

    @property
    def plan(self) -> dict[str, Any]:
        return json.loads(self.plan_json)
