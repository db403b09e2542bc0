from django.contrib.postgres.fields import ArrayField
from django.db import models

from governance.models.base import Record


class Project(Record):
    """What is set for one value of the `project` tag. A project with nothing set has no row."""

    name = models.TextField(unique=True)
    owners = ArrayField(models.TextField(), default=list, help_text="People's names.")

    def __str__(self) -> str:
        return self.name
