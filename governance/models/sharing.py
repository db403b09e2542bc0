from django.contrib.postgres.fields import ArrayField
from django.db import models

from governance.models.end_users import OfEndUser


class Visibility(models.TextChoices):
    PRIVATE = "private"
    SHARED = "shared"
    RESTRICTED = "restricted"


class Shareable(OfEndUser):
    """The columns that the access filter reads."""

    owner = models.ForeignKey("governance.Principal", models.PROTECT, related_name="+", db_index=False)
    visibility = models.CharField(max_length=10, choices=Visibility)
    tags = ArrayField(models.TextField(), default=list, blank=True)
    scope = ArrayField(models.TextField(), default=list, editable=False)  # tags.scope_keys()

    class Meta:
        abstract = True
