from django.db import models

from governance.models.base import Attributed
from governance.models.end_users import OfEndUser, by_end_user
from governance.models.history import Payload


class AuditEvent(Attributed, OfEndUser):
    action = models.CharField(max_length=40)
    refusal = models.CharField(max_length=40, blank=True, help_text="The error's code, if it was refused.")
    subject_id = models.UUIDField(null=True, db_index=True)
    details = models.JSONField(default=dict, help_text="Ids, names and counts; never an entry's text.")
    payload = models.ForeignKey(Payload, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            by_end_user("audit"),
            models.Index(fields=["created_at"], name="audit_by_time"),
            models.Index(fields=["actor", "created_at"], name="audit_by_actor"),
            models.Index(fields=["actor", "created_at"], condition=~models.Q(refusal=""), name="audit_refusals"),
            models.Index(
                fields=["created_at"], condition=~models.Q(action__startswith="cell."), name="audit_not_cells"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"
