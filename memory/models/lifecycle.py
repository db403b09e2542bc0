"""What maintenance knows of cells. None of it holds any of their text."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from governance.models import Principal
from governance.models.base import Attributed, Record
from governance.models.end_users import OfEndUser, by_end_user
from memory.models.cells import Cell
from memory.models.places import Collection, Scene


class Untended(models.Model):
    """A cell whose stage, episode and suggested scene the worker has yet to look at."""

    cell = models.ForeignKey(Cell, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        verbose_name_plural = "untended"

    def __str__(self) -> str:
        return str(self.cell_id)


class Signal(Attributed, OfEndUser):
    """An agent wrote a cell again by itself, or reported an outcome. Each counts once in a session."""

    class Kind(models.TextChoices):
        WRITTEN = "written"
        SUCCESS = "success"
        FAILURE = "failure"

    subject_id = models.UUIDField(help_text="A cell, or a playbook's steps.")
    kind = models.CharField(max_length=10, choices=Kind)
    occasion = models.UUIDField(help_text="Equal for one agent's session; without a session, for its day.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject_id", "kind", "occasion"], name="signal_unique")]

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} from {self.actor}"


class Playbook(Record):
    """Steps that have worked repeatedly. Its id follows from them."""

    cell = models.OneToOneField(Cell, models.PROTECT, related_name="playbook")

    def __str__(self) -> str:
        return str(self.cell)


class Summary(Record, OfEndUser):
    """It points to sentences, which are read from their cells through the access filter whenever it is shown."""

    class Level(models.IntegerChoices):
        PROFILE = 0
        CATEGORY = 1
        EPISODE = 2

    level = models.PositiveSmallIntegerField(choices=Level)
    owner = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children", db_index=False)
    place = models.UUIDField(db_index=True, help_text="Equal for summaries of the same cells' group.")
    collection = models.ForeignKey(Collection, models.PROTECT, null=True, related_name="+", db_index=False)
    scene = models.ForeignKey(Scene, models.PROTECT, null=True, related_name="+", db_index=False)
    reach = models.TextField(blank=True, help_text="The visibility and restricting tags that all its cells have.")
    day = models.DateField(null=True)
    lines = models.JSONField(default=list, help_text="Each has a cell's id and version, and a start and an end.")
    size = models.PositiveIntegerField(default=0, help_text="How many cells are beneath it.")
    outdated = models.BooleanField(default=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "summaries"
        indexes = [
            by_end_user("summary"),
            models.Index(fields=["level"], condition=Q(outdated=True), name="summary_outdated"),
            models.Index(fields=["parent", "updated_at"], name="summary_by_parent"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("summary", args=[self.id])

    @property
    def title(self) -> str:
        if self.level == self.Level.EPISODE:
            return str(self.scene or self.day)
        return self.collection_id or self.owner.name


class Placement(models.Model):
    """A cell's place in the pyramid."""

    cell = models.OneToOneField(Cell, models.CASCADE, primary_key=True, related_name="placement")
    episode = models.ForeignKey(Summary, models.PROTECT, related_name="placements")
    version = models.PositiveIntegerField()
    suggested_scene = models.ForeignKey(Scene, models.PROTECT, null=True, related_name="+", db_index=False)

    def __str__(self) -> str:
        return str(self.cell_id)
