import re

from django.db import models
from django.urls import reverse

from governance.models.base import Record


class EndUser(Record):
    """A person whom agents serve, and remember. Their id is stored here alone; all else points to this row."""

    user_id = models.CharField(max_length=200, unique=True)

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="end_user_by_time")]

    def __str__(self) -> str:
        return self.user_id

    def get_absolute_url(self) -> str:
        return reverse("end_user", args=[self.id])

    def without_id(self, text: str) -> str:
        """A short id counts only as a word of its own, since "1" is in much that is not about user 1."""
        edge = r"(?<![^\W_]){}(?![^\W_])" if len(self.user_id) < 6 else "{}"
        return re.sub(edge.format(re.escape(self.user_id)), "…", text, flags=re.IGNORECASE)


class OfEndUser(models.Model):
    """A row that is about an end user, or was made while serving one. Erasing them reaches it."""

    end_user = models.ForeignKey(EndUser, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)

    class Meta:
        abstract = True


def by_end_user(name: str) -> models.Index:
    return models.Index(fields=["end_user"], condition=models.Q(end_user__isnull=False), name=f"{name}_by_end_user")
