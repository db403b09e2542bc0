"""Registering repositories, and who may read and sync them."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from codeindex import jobs, pending
from codeindex.models import ANY_BRANCH, Checkout, File, Parse, Repository
from governance import audit, ownership, schedules
from governance.actors import Actor
from governance.errors import Conflict, Forbidden, Invalid, NotFound
from governance.locks import hold_lock
from governance.models import Key, Role
from governance.text import clean_name, printable
from memory.inference.catalog import OBSERVER
from memory.models import Cell
from openmemo.project import branch_of
from openmemo.rules.tags import fold

NAME = re.compile(r"\w[\w.-]{0,99}")
ATTEMPTS = 3


def readable(actor: Actor) -> QuerySet[Repository]:
    found = Repository.objects.all() if actor.reads_all else Repository.objects.filter(is_active=True)
    return found.filter(project__in=actor.projects) if actor.projects and not actor.is_person else found


def get_repository(actor: Actor, name: str) -> Repository:
    if not (found := NAME.fullmatch(name.strip()) and readable(actor).filter(name=fold(name)).first()):
        raise NotFound(f"There is no repository '{printable(name)}'. An admin registers one under Code.")
    return found


def among(actor: Actor, name: str = "", projects: Collection[str] = ()) -> list[Repository]:
    """Return the named repository; or those of these projects; or with neither, all that the actor may read."""
    if name:
        return [get_repository(actor, name)]
    found = list(readable(actor).filter(is_active=True))
    return [repository for repository in found if not any(projects) or repository.project in map(fold, projects)]


def require_may_sync(actor: Actor, repository: Repository) -> None:
    actor.require_writer()
    if not repository.is_active:
        raise Conflict(f"{repository} is switched off.", code="not_active")
    if actor.role != Role.ADMIN and not (actor.key and repository.keys.filter(pk=actor.key.pk).exists()):
        raise Forbidden(
            f"This key may not sync {repository}. An admin can allow it on the repository's page, or with "
            f"`openmemo repository set {repository} --allow {actor.key.prefix if actor.key else 'KEY'}`.",
            code="sync_denied",
        )


def register(*, actor: Actor, name: str, keys: Collection[Key] = (), **settings: Any) -> Repository:
    with audit.refusals(actor, "repository.register"), transaction.atomic():
        actor.require_admin("register a repository")
        hold_lock("repositories")
        if not NAME.fullmatch(name := fold(name)):
            raise Invalid(name="Use up to 100 letters, digits, dots, hyphens and underscores.")
        if Repository.objects.filter(name=name).exists():
            raise Conflict(f"{name} is already registered.", fields={"name": ["This name is taken."]})
        repository = Repository(name=name, **_clean_settings({"project": ""} | settings, name))
        if repository.path and not repository.branch:
            branch = branch_of(Path(repository.path))
            repository.branch = ANY_BRANCH if re.fullmatch("[0-9a-f]{12}", branch) else branch  # A detached head.
        repository.save()
        repository.keys.set(keys)
        Checkout.objects.create(id=Checkout.id_of(repository), repository=repository)
        _record(actor, "repository.register", repository)
    return repository


def configure(*, actor: Actor, repository: Repository, keys: Collection[Key] | None = None, **settings: Any) -> None:
    with audit.refusals(actor, "repository.configure", repository.id), transaction.atomic():
        actor.require_admin("change a repository")
        hold_lock(f"repository {repository.id}")
        repository.refresh_from_db()
        was_observed = repository.observed
        changes = {name: value for name, value in settings.items() if value != getattr(repository, name)}
        vars(repository).update(_clean_settings(changes, repository.name))
        repository.save()
        if keys is not None:
            repository.keys.set(keys)
        if repository.observed != was_observed:
            Parse.objects.filter(repository=repository).exclude(source=None).update(source=None)
            files = File.objects.filter(checkout=Checkout.id_of(repository))
            files.update(stamp="", unobserved=ATTEMPTS if repository.observed else 0)  # So that each is read again.
        _record(actor, "repository.configure", repository)


def remove(*, actor: Actor, repository: Repository) -> None:
    """Remove a repository and its files' facts. Anchored memories stay, and are no longer checked against it."""
    with audit.refusals(actor, "repository.remove", repository.id), transaction.atomic():
        actor.require_admin("remove a repository")
        hold_lock(f"repository {repository.id}")
        Repository.objects.filter(pk=repository.pk).update(removed_at=timezone.now(), is_active=False)
        repository.keys.clear()
        repository.checkouts.all().delete()
        Parse.objects.filter(repository=repository).only("pk").delete()
        for cell in Cell.objects.live().filter(pending.anchored_at([{"repository": repository.name}])):
            pending.open_or_close_reviews(cell, pending.stale_on_tracked_branch(cell))
        audit.record(actor, "repository.remove", repository.id, name=repository.name)


def _record(actor: Actor, action: str, repository: Repository) -> None:
    details = {name: getattr(repository, name) for name in ("name", "path", "branch", "observed", "is_active")}
    audit.record(actor, action, repository.id, **details, keys=[key.prefix for key in repository.keys.all()])
    if repository.path:
        repository.checkouts.filter(holder=None).update(left=1, done=0)
        transaction.on_commit(lambda: schedules.wake(jobs.SCAN))


def _clean_settings(settings: dict[str, Any], name: str) -> dict[str, Any]:
    settings = dict(settings)
    if "project" in settings:
        settings["project"] = ownership.project_name(settings["project"] or name)
    if settings.get("branch"):
        settings["branch"] = clean_name("branch", settings["branch"])
    if "excludes" in settings:
        settings["excludes"] = [clean_name("excludes", pattern) for pattern in settings["excludes"]]
    if settings.get("path"):
        folder = Path(clean_name("path", settings["path"], 1000))
        try:
            if not (folder.is_absolute() and folder.is_dir()):
                raise Invalid(path="Must be the absolute path of a folder on the server.")
        except OSError as error:
            raise Invalid(path=f"It cannot be opened: {error.strerror}.") from error
        settings["path"] = str(folder)
    if settings.get("observed") and not OBSERVER.is_remote:
        raise Invalid(observed="Set OPENMEMO_OBSERVER_URL and OPENMEMO_OBSERVER_MODEL first.")
    return settings
