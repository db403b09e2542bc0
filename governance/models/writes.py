from django.db import models

from governance.models.actors import Principal
from governance.models.base import Record
from governance.models.end_users import OfEndUser, by_end_user


class WriteRecord(Record, OfEndUser):
    """The outcome of a write that carried an idempotency key."""

    owner = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    idempotency_key = models.CharField(max_length=200)
    request_digest = models.CharField(max_length=64)
    outcome = models.JSONField()

    class Meta:
        indexes = [by_end_user("write")]
        constraints = [models.UniqueConstraint(fields=["owner", "idempotency_key"], name="write_key_unique")]

    def __str__(self) -> str:
        return self.idempotency_key
