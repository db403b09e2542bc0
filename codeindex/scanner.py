"""Reading a repository from its folder on the server: all of it for the worker, or a few files for a reader."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from codeindex import jobs, parses
from codeindex.models import Checkout, File, Repository
from codeindex.store import Reading, file_id, record
from governance import schedules
from governance.actors import Actor, system_principal
from governance.errors import Conflict
from governance.locks import hold_lock, hold_lock_within
from governance.sql import insert
from openmemo.code.facts import Unreadable, file_hash
from openmemo.code.sources import UNPRINTABLE, Skipped, Tree
from openmemo.project import branch_of, is_switching

BETWEEN_SCANS = timedelta(seconds=45)
PARSED_FOR_A_READER = 400_000  # Characters. More would keep its rules waiting.
BATCH = 20  # Files in one transaction, for which a reader may have to wait.


class ScanUnderWay(Exception):
    pass


class Folder:
    """Raises Unreadable if this machine does not have it."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self.tree = repository, Tree(repository.path, repository.excludes)
        self.branch = branch_of(self.tree.root)
        self.checkout = self.checkout_of("" if repository.tracks(self.branch) else self.branch)

    def checkout_of(self, branch: str) -> Checkout:
        checkout_id = Checkout.id_of(self.repository, None, branch)
        if found := self.repository.checkouts.filter(pk=checkout_id).first():
            return found
        with transaction.atomic():  # A branch starts as a copy, so that it answers before it has been scanned.
            checkout, new = self.repository.checkouts.get_or_create(pk=checkout_id, branch=branch)
            files = list(File.objects.filter(checkout=Checkout.id_of(self.repository))) if new else []
            for file in files:
                file.id, file.checkout, file.unobserved = file_id(checkout, file.path), checkout, 0
            insert(files)
        return checkout

    def scan(self, seconds: float, patience: float | None = None) -> None:
        """Scan for about `seconds`. The checkout then says how many files are left. Raises ScanUnderWay."""
        deadline, checkout = time.monotonic() + seconds, self.checkout
        stored = dict(checkout.files.values_list("path", "stamp"))
        found = {}
        for path, stamp in self.tree.files():
            found[_storable(path)] = (path, stamp)
            if patience and time.monotonic() > deadline:
                raise ScanUnderWay
        # Removals come last, so that what has moved is already in its new place.
        paths = [path for path, (_, stamp) in found.items() if stored.get(path) != stamp]
        paths += sorted(stored.keys() - found.keys())
        done = checkout.done if checkout.left else 0
        while paths:
            batch, paths = paths[:BATCH], paths[BATCH:]
            self.record({path: found.get(path) for path in batch}, patience)
            done += len(batch)
            self.report(done=done, left=len(paths))
            if paths and time.monotonic() > deadline:
                return
        self.report(left=0, problem="", checked_at=timezone.now())

    def report(self, **progress: object) -> None:
        vars(self.checkout).update(progress)
        Checkout.objects.filter(pk=self.checkout.pk).update(**progress)

    def refresh(self, paths: Collection[str], patience: float) -> bool:
        """Compare these files' hashes with the disk, and parse any that differ. Returns whether any did."""
        stored = self.checkout.files.filter(pk__in=[file_id(self.checkout, path) for path in paths])
        hashes = dict(stored.values_list("path", "file_hash"))
        differing = {}
        for path in paths:
            admitted = self.tree.admits(path)
            if (self.hash_of(path) if admitted else None) != hashes.get(path):
                differing[path] = (path, "") if admitted else None
        if differing:
            self.record(differing, patience)
        return bool(differing)

    def hash_of(self, path: str) -> str:
        try:
            return file_hash(self.tree.read(path))
        except Skipped:
            return ""

    def record(self, files: dict[str, tuple[str, str] | None], patience: float | None) -> None:
        """Read and store these files, under the lock, or an older reading could be recorded over a newer one."""
        with locked(self.repository, patience):
            readings: dict[str, Reading | None] = {
                path: None for path, entry in files.items() if not entry and not self.tree.admits(path)
            }
            sources, stamps = {}, {}
            for path, (on_disk, stamps[path]) in ((path, entry) for path, entry in files.items() if entry):
                try:
                    sources[path] = self.tree.read(on_disk)
                except Skipped as error:
                    readings[path] = Reading(skipped=error.reason, stamp=stamps[path])
            if branch_of(self.tree.root) != self.branch or is_switching(self.tree.root):
                raise ScanUnderWay
            if patience and sum(map(len, sources.values())) > PARSED_FOR_A_READER:
                raise ScanUnderWay
            hashes = parses.store(self.repository, sources)
            readings |= {path: Reading(hashed, stamp=stamps[path]) for path, hashed in hashes.items()}
            record(actor=Actor(system_principal("scanner")), checkout=self.checkout, readings=readings)


def _storable(path: str) -> str:
    return UNPRINTABLE.sub("?", path).encode()[:1000].decode(errors="ignore")


@contextmanager
def locked(repository: Repository, patience: float | None = None) -> Iterator[None]:
    with transaction.atomic():
        if patience is None:
            hold_lock(f"repository {repository.id}")
        elif not hold_lock_within(f"repository {repository.id}", patience):
            raise ScanUnderWay
        yield


def _scan(repository: Repository, seconds: float) -> str:
    """Returns why the tracked branch was not read, if it was not."""
    tracked = Checkout.objects.filter(pk=Checkout.id_of(repository))
    try:
        folder = Folder(repository)
        folder.scan(seconds)
    except ScanUnderWay:
        repository.checkouts.filter(holder=None).update(left=0)  # Until its next turn.
        return "The folder was changing branches. Scan it again."
    except (Unreadable, OSError) as error:
        repository.checkouts.filter(holder=None).update(left=0)
        tracked.update(problem=(problem := _storable(str(error))))
        return problem
    repository.checkouts.filter(holder=None).exclude(pk=folder.checkout.pk).update(left=0)
    if folder.checkout.is_tracked:
        return ""
    wanted = repository.branch or "main or master"
    tracked.update(
        problem=(problem := f"The folder is on the branch {folder.branch}, not {wanted}, so history is not updated.")
    )
    return problem


class Scanned(NamedTuple):
    goes_on: bool  # In the worker.
    problem: str


def scan_now(*, actor: Actor, repository: Repository, seconds: float) -> Scanned:
    """Scan for about `seconds`, and leave the rest to the worker."""
    actor.require_reviewer("start a scan")
    if not (repository.path and repository.is_active):
        raise Conflict(f"{repository} has no folder on the server, or is switched off.", code="not_scanned")
    problem = _scan(repository, seconds)
    if goes_on := _is_scanning(repository):
        schedules.wake(jobs.SCAN)
    return Scanned(goes_on, problem)


def _is_scanning(repository: Repository) -> bool:
    return repository.checkouts.filter(holder=None, left__gt=0).exists()


def scan_next() -> int:
    """Scan the repository that has waited longest, if one is due."""
    unfinished = Checkout.objects.filter(holder=None, left__gt=0).values("repository")
    due = Q(visited_at=None) | Q(visited_at__lt=timezone.now() - BETWEEN_SCANS) | Q(pk__in=unfinished)
    scanned = Repository.objects.filter(due, is_active=True).exclude(path="")
    if repository := scanned.order_by(F("visited_at").asc(nulls_first=True)).first():
        Repository.objects.filter(pk=repository.pk).update(visited_at=timezone.now())
        _scan(repository, schedules.SECONDS_AT_A_TIME)
    return bool(repository)
