from django.db import models
from django.utils import timezone

from governance.models.actors import Principal
from governance.models.base import Record


class Job(models.Model):
    """A recurring job's place in the worker's queue, so that it is never there twice."""

    name = models.CharField(max_length=100, primary_key=True)
    queued_at = models.DateTimeField(null=True)
    ran_at = models.DateTimeField(null=True, help_text="When a worker last took it up.")

    def __str__(self) -> str:
        return self.name


class Run(Record):
    """A turn of a job that changed something, or failed."""

    job = models.CharField(max_length=100)
    asked_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    finished_at = models.DateTimeField(default=timezone.now)
    changes = models.JSONField(default=dict, help_text="For each kind, a count and some of the cells' ids.")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["created_at"], name="run_by_time")]

    def __str__(self) -> str:
        return self.job

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.created_at).total_seconds()

    @property
    def counts(self) -> dict[str, int]:
        return {what: change["count"] for what, change in self.changes.items()}


class Tally(models.Model):
    """Figures that take a read of a whole table, as the worker last counted them."""

    name = models.CharField(max_length=40, primary_key=True)
    figures = models.JSONField()
    counted_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.name
