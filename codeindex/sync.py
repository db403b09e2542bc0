"""Taking a repository from an agent's machine. It sends texts, never facts: the parsing is done here."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from django.utils import timezone

from codeindex import parses, repositories
from codeindex.models import Checkout, Repository
from codeindex.scanner import BATCH, locked
from codeindex.store import Reading, record
from governance import audit
from governance.actors import Actor
from governance.errors import Conflict
from openmemo.code.sources import rules_in

SECONDS = 5


@dataclass(frozen=True)
class Synced:
    checkout: Checkout
    wanted: list[str]  # While any are, nothing is changed.
    changed: int = 0
    left: int = 0


def receive(*, actor: Actor, repository: Repository, sources: Mapping[str, str]) -> None:
    with audit.refusals(actor, "code.sync", repository.id):
        repositories.require_may_sync(actor, repository)
    parses.store(repository, sources)


def sync(
    *, actor: Actor, repository: Repository, files: Mapping[str, Reading], under: str = "", force: bool = False
) -> Synced:
    """Update a checkout to `files`, which are all that it has in the folder `under`. Repeat until none are left."""
    with audit.refusals(actor, "code.sync", repository.id):
        repositories.require_may_sync(actor, repository)
    checkout, excluded = _checkout_for(actor, repository), rules_in(repository.excludes)
    files = {path: reading for path, reading in files.items() if not excluded.match_file(path)}
    if checkout.is_tracked and not (force or checkout.left):
        _refuse_mass_removal(checkout, files.keys(), under)
    ids = {path: parses.parse_id(repository, path, file.file_hash) for path, file in files.items() if file.file_hash}
    known = parses.known(repository, ids.values())
    if wanted := [path for path, id in ids.items() if id not in known]:
        return Synced(checkout, wanted)
    deadline, changed = time.monotonic() + SECONDS, 0
    with locked(repository):  # Throughout, so that two machines' files are not mixed.
        # A new checkout of one folder has the tracked branch's files elsewhere.
        if under and not checkout.checked_at and not checkout.is_tracked:
            tracked = Checkout.objects.get(pk=Checkout.id_of(repository))
            inherited = _readings_of(tracked)
            files = {path: reading for path, reading in inherited.items() if not _is_under(path, under)} | files
        stored = _readings_of(checkout)
        paths = [path for path, reading in files.items() if stored.get(path) != reading]
        paths += sorted(path for path in stored.keys() - files.keys() if _is_under(path, under))
        done = checkout.done if checkout.left else 0
        while paths and time.monotonic() < deadline:
            batch, paths = paths[: 5 * BATCH], paths[5 * BATCH :]
            changed += record(actor=actor, checkout=checkout, readings={path: files.get(path) for path in batch})
        checkout.done, checkout.left = done + changed, len(paths)
        if not paths:
            repository.checkouts.filter(holder=actor.principal).update(current=False)
            checkout.current, checkout.checked_at = not checkout.is_tracked, timezone.now()
        checkout.save()
    return Synced(checkout, [], changed, len(paths))


def _refuse_mass_removal(checkout: Checkout, paths: Collection[str], under: str) -> None:
    """The wrong folder would write into history that everything was removed."""
    stored = {path for path in checkout.files.values_list("path", flat=True) if _is_under(path, under)}
    if (gone := len(stored.difference(paths))) > len(stored) / 2 and (gone > 1 or not paths):
        problem = f"This would remove {gone:,} of {len(stored):,} files from {checkout}."
        raise Conflict(f"{problem} Is it the right folder? If so, add --force.", code="mass_removal")


def _is_under(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _readings_of(checkout: Checkout) -> dict[str, Reading]:
    rows = checkout.files.values_list("path", "file_hash", "skipped")
    return {path: Reading(hashed, "" if hashed else skipped) for path, hashed, skipped in rows}


def _checkout_for(actor: Actor, repository: Repository) -> Checkout:
    """Where the server has a folder, that alone is tracked."""
    if repository.tracks(actor.branch) and not repository.path:
        return repository.checkouts.get(pk=Checkout.id_of(repository))
    id = Checkout.id_of(repository, actor.principal, actor.branch)
    return repository.checkouts.get_or_create(pk=id, holder=actor.principal, branch=actor.branch)[0]
