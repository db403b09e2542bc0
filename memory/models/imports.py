import json
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from governance.models import Key, Principal
from governance.models.encryption import ConcealedText, Encryptable
from governance.models.history import digest_of
from governance.text import normalised


class RuleImportQuerySet(models.QuerySet["RuleImport"]):
    def unaccepted(self) -> Self:
        return self.filter(state__in=(RuleImport.State.CHECKING, RuleImport.State.READY))


class RuleImport(Encryptable):
    """Instruction files on their way in. It holds their text only until they are written."""

    class State(models.TextChoices):
        CHECKING = "checking"
        READY = "ready"
        APPLYING = "applying"
        DONE = "done"

    actor = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    key = models.ForeignKey(Key, models.PROTECT, null=True, related_name="+", db_index=False, help_text="Of a sync.")
    project = models.TextField(blank=True)
    files = ArrayField(models.TextField())
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField()
    plan_json = ConcealedText()
    declined = ArrayField(models.TextField(), default=list, help_text="Digests of the entries that were unticked.")

    objects = RuleImportQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Import into {self.project or 'every project'}"

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.id])

    @property
    def plan(self) -> dict[str, Any]:
        return json.loads(self.plan_json)


class Mirror(Encryptable):
    """The commit that a project was last synced from, and its files, from which a patch can be made."""

    project = models.TextField(unique=True)
    commit = models.CharField(max_length=64)
    committed_at = models.DateTimeField()
    ancestors = ArrayField(models.CharField(max_length=64))
    synced_at = models.DateTimeField()
    files_json = ConcealedText(help_text="Masked. An erasure or a change of key empties it until the next sync.")
    erased = ArrayField(models.TextField(), default=list, help_text="Digests of entries that must not come back.")

    def __str__(self) -> str:
        return f"{self.project} at {self.commit[:12]}"

    @property
    def files(self) -> dict[str, str]:
        return {} if self.is_unreadable else json.loads(self.files_json)

    @staticmethod
    def digest_of(text: str) -> str:
        return digest_of(normalised(text))[:16]

    @classmethod
    def drop_files(cls, **which: Any) -> None:
        cls.objects.filter(**which).update(files_json="{}", cipher_key="", ciphertext="")


class CleanEntries(models.Model):
    """The entries that a key's last check of a project judged against each other and the rule book, and passed."""

    id = models.UUIDField(primary_key=True)
    basis = models.CharField(max_length=64, help_text="The digest of what they were judged against.")
    digests = ArrayField(models.TextField())
    checked_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name_plural = "clean entries"

    def __str__(self) -> str:
        return f"{len(self.digests)} clean entries"
