from django.db import models


class Job(models.Model):
    """A recurring job's place in the worker's queue, so that it is never there twice."""

    name = models.CharField(max_length=100, primary_key=True)
    queued_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name
