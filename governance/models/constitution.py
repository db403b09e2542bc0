from django.db import models

from governance.models.base import Attributed
from governance.models.history import Payload


class ConstitutionVersion(Attributed):
    number = models.PositiveIntegerField(unique=True)
    policy = models.JSONField()
    payload = models.ForeignKey(Payload, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        ordering = ["-number"]

    def __str__(self) -> str:
        return f"Constitution, version {self.number}"
