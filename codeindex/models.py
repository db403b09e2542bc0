"""Apart from a repository's settings, only `parses`, `store` and `references` write these, from what they read."""

from functools import cached_property
from uuid import UUID, uuid5

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.urls import reverse
from django.utils import timezone

from governance.models import Key, Principal, Review
from governance.models.base import Attributed, Record
from memory.models import Cell
from openmemo.code import symbols
from openmemo.code.sources import REASONS

ANY_BRANCH = "HEAD"  # To track whatever is checked out.
USUALLY_TRACKED = ("main", "master")


class RepositoryManager(models.Manager["Repository"]):
    def get_queryset(self) -> models.QuerySet["Repository"]:
        return super().get_queryset().filter(removed_at=None)


class Repository(Record):
    """A removed one keeps its row, for its symbols' history, and gives up its name."""

    name = models.CharField(max_length=100)
    project = models.CharField(max_length=200, help_text="Keys that are limited to other projects cannot read it.")
    path = models.TextField(blank=True, help_text="A folder on the server. Without one, agents sync it.")
    branch = models.CharField(max_length=200, blank=True, help_text="The tracked branch. If empty, main or master.")
    excludes = ArrayField(models.TextField(), default=list, blank=True)
    keys = models.ManyToManyField(Key, blank=True, related_name="+", help_text="These may sync it.")
    observed = models.BooleanField(default=False)
    is_active = models.BooleanField("active", default=True)
    visited_at = models.DateTimeField(null=True, editable=False, help_text="By the worker.")
    removed_at = models.DateTimeField(null=True, editable=False)

    objects = RepositoryManager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=models.Q(removed_at=None), name="repository_name_unique")
        ]
        verbose_name_plural = "repositories"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("code_repository", args=[self.name])

    def tracks(self, branch: str) -> bool:
        """A folder outside git is on no branch, and counts as tracked."""
        return not branch or self.branch == ANY_BRANCH or branch in ([self.branch] if self.branch else USUALLY_TRACKED)


class Checkout(Record):
    """One state of a repository's files: the tracked one, or an agent's or the server's own on another branch."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="checkouts")
    holder = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    branch = models.CharField(max_length=200, blank=True)
    current = models.BooleanField(default=False, help_text="It is what its holder synced last.")
    checked_at = models.DateTimeField(null=True, help_text="When a scan or a sync last ended.")
    done = models.PositiveIntegerField(default=0)
    left = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.repository} on {self.branch_name}" + (f", at {self.holder}" if self.holder else "")

    @staticmethod
    def id_of(repository: Repository, holder: Principal | None = None, branch: str = "") -> UUID:
        return uuid5(repository.id, f"{holder.pk if holder else ''}:{branch}")

    @property
    def is_tracked(self) -> bool:
        return not (self.holder_id or self.branch)

    @property
    def branch_name(self) -> str:
        return self.branch or self.repository.branch or "main"

    @property
    def total(self) -> int:
        return self.done + self.left


class Parse(Record):
    """What the parser found in one text. Checkouts and paths with the same text share it."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+", db_index=False)
    file_hash = models.CharField(max_length=64)
    refusal = models.CharField(max_length=12, blank=True)
    error_line = models.PositiveIntegerField(null=True)
    names = ArrayField(models.TextField(), default=list, help_text="The last part of each symbol's.")
    outline = models.JSONField(default=list)
    definitions = models.JSONField(default=list)
    imports = models.JSONField(default=list)
    aliases = models.JSONField(default=dict)
    source = models.TextField(null=True, help_text="Kept only for the observer.")  # noqa: DJ001

    class Meta:
        indexes = [GinIndex(fields=["names"], name="parse_by_name")]

    def __str__(self) -> str:
        return self.file_hash[:12]

    @cached_property
    def symbols(self) -> dict[str, symbols.Symbol]:
        return {row[0]: symbols.Symbol(*row) for row in self.outline}


class File(models.Model):
    id = models.UUIDField(primary_key=True)
    checkout = models.ForeignKey(Checkout, models.CASCADE, related_name="files")
    path = models.TextField()
    file_hash = models.CharField(max_length=64, blank=True)
    stamp = models.CharField(max_length=80, blank=True, help_text="Its size and times when it was read.")
    parse = models.ForeignKey(Parse, models.PROTECT, null=True, related_name="+", help_text="The last good one.")
    error_line = models.PositiveIntegerField(null=True)
    skipped = models.CharField(max_length=12, blank=True)
    changed_at = models.DateTimeField(default=timezone.now, help_text="When its symbols last did.")
    unobserved = models.PositiveSmallIntegerField(default=0, help_text="Attempts that the observer has left.")

    class Meta:
        indexes = [models.Index(fields=["changed_at"], condition=models.Q(unobserved__gt=0), name="file_unobserved")]

    def __str__(self) -> str:
        return self.path

    @property
    def symbols(self) -> dict[str, symbols.Symbol]:
        return self.parse.symbols if self.parse else {}

    @property
    def problem(self) -> str:
        message = REASONS[self.skipped] if self.skipped else ""
        message = message or (f"It has a syntax error at line {self.error_line}." if self.error_line else "")
        kept = self.parse and self.parse.file_hash != self.file_hash
        return f"{message} Its last good symbols are kept." if message and kept else message


class SymbolColumns(models.Model):
    signature = models.TextField()
    signature_hash = models.CharField(max_length=16)
    body_hash = models.CharField(max_length=16)

    class Meta:
        abstract = True


class Symbol(SymbolColumns):
    """A name that a file of the tracked branch has, or once had."""

    id = models.UUIDField(primary_key=True)
    repository = models.ForeignKey(Repository, models.PROTECT, related_name="symbols", db_index=False)
    path = models.TextField()
    name = models.TextField(db_index=True)
    kind = models.CharField(max_length=20)
    is_gone = models.BooleanField(default=False)
    version = models.PositiveIntegerField()
    appeared_at = models.DateTimeField()
    changed_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["repository", "path"], name="symbol_by_file")]

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"

    def get_absolute_url(self) -> str:
        return reverse("code_symbol", args=[self.id])

    @staticmethod
    def id_of(repository: Repository, path: str, name: str) -> UUID:
        return uuid5(repository.id, f"{path}\0{name}")


class SymbolVersion(Attributed, SymbolColumns):
    symbol = models.ForeignKey(Symbol, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    change = models.CharField(max_length=10, help_text="added, signature, body or removed")

    def __str__(self) -> str:
        return f"Version {self.number} of {self.symbol}"


class Signature(models.Model):
    """The text behind a hash that some anchor holds, to show what has changed since."""

    id = models.UUIDField(primary_key=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text[:70]

    @staticmethod
    def id_of(repository: Repository, signature_hash: str) -> UUID:
        return uuid5(repository.id, signature_hash)


class Reference(models.Model):
    """A path or a symbol that a rule names. The name is only in the id, so erasure and encryption leave no copy."""

    class State(models.TextChoices):
        THERE = "there"
        GONE = "gone"
        NEVER_SEEN = "never_seen"

    id = models.UUIDField(primary_key=True)
    rule = models.ForeignKey(Cell, models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=State)
    review = models.ForeignKey(Review, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"A reference that is {self.get_state_display().lower()}"

    @staticmethod
    def id_of(rule_id: UUID, name: str) -> UUID:
        return uuid5(rule_id, name)

    @property
    def has_been_raised(self) -> bool:
        return self.review is not None and self.review.status != Review.Status.MOOT
