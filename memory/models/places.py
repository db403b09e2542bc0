import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models

from governance.models import Principal
from governance.models.base import Record
from governance.secret_detection import masked


class Collection(models.Model):
    name = models.SlugField(primary_key=True, max_length=40)
    description = models.CharField(max_length=200, blank=True)
    expects = ArrayField(
        models.TextField(), default=list, blank=True, help_text="Names in the metadata. A write without one is warned."
    )
    cipher_key = models.CharField(max_length=12, blank=True, default="", editable=False, help_text="Empty if plain.")
    rekeying = models.BooleanField(default=False, editable=False, help_text="Some cells may not be under it yet.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Scene(Record):
    """A named context of one owner. Its id follows from the two, so writers need not look it up."""

    owner = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200, db_index=True)
    description = models.TextField(blank=True, max_length=2000)

    def __str__(self) -> str:
        return masked(self.name)

    @classmethod
    def named(cls, owner: Principal, name: str) -> "Scene":
        return cls(id=uuid.uuid5(owner.id, name), owner=owner, name=name)
