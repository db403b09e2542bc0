from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.postgres.fields import ArrayField
from django.db import models

from governance.models.base import Record
from openmemo.rules.tags import fold


class Role(models.TextChoices):
    MEMBER = "member"
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class Principal(Record):
    """Whoever can own an entry or appear in history: an agent, a person or a part of the system."""

    class Kind(models.TextChoices):
        AGENT = "agent"
        PERSON = "person"
        SYSTEM = "system"

    kind = models.CharField(max_length=10, choices=Kind, editable=False)
    name = models.CharField(max_length=200)
    # The name as tags spell it. It is unique, or one audience tag would admit two agents.
    handle = models.TextField(editable=False)
    description = models.TextField(blank=True, max_length=2000)
    is_active = models.BooleanField("active", default=True)
    responsible = models.ForeignKey(
        "Person", models.PROTECT, null=True, editable=False, related_name="agents", help_text="Who enrolled this agent."
    )

    # Their handles. Kept here, so that knowing who is calling takes no second query.
    groups = ArrayField(models.TextField(), default=list, db_default=[], editable=False)

    class Meta:
        ordering = ["handle"]
        constraints = [models.UniqueConstraint(fields=["kind", "handle"], name="principal_handle_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_agent(self) -> bool:
        return self.kind == self.Kind.AGENT


class AgentManager(models.Manager["Agent"]):
    def get_queryset(self) -> models.QuerySet["Agent"]:
        return super().get_queryset().filter(kind=Principal.Kind.AGENT)


class Agent(Principal):
    objects: ClassVar[AgentManager] = AgentManager()

    class Meta:
        proxy = True


class Group(Record):
    """Agents that one `audience` or `editors` tag names together. No agent can have a group's name."""

    handle = models.CharField("name", max_length=200, unique=True)

    class Meta:
        ordering = ["handle"]

    def __str__(self) -> str:
        return self.handle

    @property
    def members(self) -> models.QuerySet[Agent]:
        return Agent.objects.filter(groups__contains=[self.handle])


class PersonManager(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(principal__handle=fold(username or ""))

    def reviewers(self) -> models.QuerySet["Person"]:
        """Those who can decide reviews now, which includes admins."""
        return self.filter(is_active=True, role__in=[Role.REVIEWER, Role.ADMIN])


class Person(Record, AbstractBaseUser):
    name = models.CharField(max_length=150, unique=True)
    principal = models.OneToOneField(Principal, models.PROTECT, related_name="person", editable=False)
    role = models.CharField(max_length=10, choices=Role)
    is_active = models.BooleanField("active", default=True)
    email = models.EmailField(blank=True, default="", help_text="For the daily digest. Without it, none is sent.")
    sso_subject = models.TextField(
        blank=True, db_default="", editable=False, help_text="The issuer, and its id for them."
    )
    totp_secret = models.CharField(max_length=64, blank=True, db_default="", editable=False)
    totp_step = models.BigIntegerField(db_default=0, editable=False, help_text="Of the last code that was used.")
    digested_at = models.DateTimeField(null=True, editable=False)

    objects: ClassVar[PersonManager] = PersonManager()
    USERNAME_FIELD = "name"

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(
                fields=["sso_subject"], condition=~models.Q(sso_subject=""), name="person_subject_unique"
            )
        ]

    @property
    def can_review(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def reads_all(self) -> bool:
        return self.role != Role.MEMBER

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    # What the admin site asks of a user. Each of its pages then checks the role for itself.
    @property
    def is_staff(self) -> bool:
        return self.reads_all

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_admin

    def has_module_perms(self, app_label: str) -> bool:
        return True
