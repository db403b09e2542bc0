from typing import Self

from django.db import models

from governance.models import Review
from governance.models.base import Record
from memory.models.cells import Cell


class Unchecked(models.Model):
    """A cell that the worker has yet to compare with its neighbours."""

    cell = models.OneToOneField(Cell, models.CASCADE, primary_key=True, related_name="+")
    queued_at = models.DateTimeField(db_index=True)
    audit = models.BooleanField(default=False, help_text="Compare this rule with the other rules too.")
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        verbose_name_plural = "unchecked"

    def __str__(self) -> str:
        return str(self.cell_id)


class ContradictionQuerySet(models.QuerySet["Contradiction"]):
    def open(self) -> Self:
        return self.filter(review__status=Review.Status.OPEN)

    def involving(self, cell: Cell) -> Self:
        return self.filter(models.Q(older=cell) | models.Q(newer=cell))


class Contradiction(Record):
    """Two cells that the judge found at odds, at these versions. Without a review, confidence settled it."""

    older = models.ForeignKey(Cell, models.PROTECT, related_name="+")
    newer = models.ForeignKey(Cell, models.PROTECT, related_name="+")
    older_version = models.PositiveIntegerField()
    newer_version = models.PositiveIntegerField()
    review = models.OneToOneField(Review, models.PROTECT, null=True, related_name="+")
    superseded = models.ForeignKey(Cell, models.PROTECT, null=True, related_name="+", db_index=False)

    objects = ContradictionQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["created_at"], name="contradiction_by_time")]

    def __str__(self) -> str:
        return f"{self.older_id} against {self.newer_id}"
