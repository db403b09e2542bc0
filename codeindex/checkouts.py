"""Which state of a repository answers a reader, and how fresh it is."""

import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from codeindex import jobs
from codeindex.models import Checkout, File, Parse, Repository
from codeindex.scanner import Folder, ScanUnderWay, locked
from codeindex.stored_checkout import DISK, SCAN, Stored
from governance import schedules
from governance.actors import Actor
from openmemo.code.facts import Unreadable

PATIENCE = 1.5  # Seconds. Rules wait for this, so what it cannot do in that time is left to the worker.
KEPT_FOR = timedelta(days=30)


class View(Stored):
    """With a folder, what is asked about is first compared with the disk."""

    def __init__(self, checkout: Checkout, folder: Folder | None = None) -> None:
        super().__init__(checkout)
        self.folder, self.deadline, self.has_scanned = folder, time.monotonic() + PATIENCE, False
        self.refreshed: set[str] = set()
        self.basis = DISK if folder else self.basis

    @classmethod
    def of(cls, reader: Actor, repository: Repository) -> "View":
        own = repository.checkouts.filter(holder=reader.principal.pk).exclude(checked_at=None)
        if checkout := (own.filter(branch=reader.branch) if reader.branch else own.filter(current=True)).first():
            return cls(checkout)
        folder = _folder_of(repository)
        if folder and (not reader.branch or folder.branch == reader.branch):
            return cls(folder.checkout, folder)
        return cls.tracked(repository)

    @classmethod
    def tracked(cls, repository: Repository) -> "View":
        if (folder := _folder_of(repository)) and folder.checkout.is_tracked:
            return cls(folder.checkout, folder)
        return cls(repository.checkouts.get(pk=Checkout.id_of(repository)))

    @property
    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise ScanUnderWay
        return left

    def refresh(self, paths: Collection[str]) -> bool:
        paths, changed = sorted(set(paths) - self.refreshed), False
        self.refreshed.update(paths)
        try:
            for start in range(0, len(paths) if self.folder else 0, 10):
                assert self.folder
                changed |= self.folder.refresh(paths[start : start + 10], self.seconds_left)
        except (ScanUnderWay, Unreadable, OSError):
            self.leave_to_the_worker()
        self.forget()
        return changed

    def look_further(self) -> bool:
        """Scan the folder, once, for a symbol that is not where it was expected. Returns whether it tried."""
        if not self.folder or self.has_scanned:
            return False
        self.has_scanned = True
        try:
            self.folder.scan(self.seconds_left / 2, self.seconds_left)
            if self.checkout.left:
                schedules.wake(jobs.SCAN)
        except (ScanUnderWay, Unreadable, OSError):
            self.leave_to_the_worker()
        self.forget()
        return True

    def leave_to_the_worker(self) -> None:
        self.folder, self.basis = None, SCAN
        schedules.wake(jobs.SCAN)


def _folder_of(repository: Repository) -> Folder | None:
    with suppress(Unreadable, OSError):
        return Folder(repository) if repository.path and repository.is_active else None
    return None


def prune() -> int:
    """Delete branches that nobody has synced for a month, and parses that no file has. Returns how many rows."""
    dropped, now = 0, timezone.now()
    for repository in Repository.objects.all():
        with locked(repository):
            old = repository.checkouts.filter(created_at__lt=now - KEPT_FOR).exclude(checked_at__gte=now - KEPT_FOR)
            dropped += old.exclude(pk=Checkout.id_of(repository)).delete()[0]
            files = File.objects.filter(checkout__repository=repository)
            unused = Parse.objects.filter(~Exists(files.filter(parse=OuterRef("pk"))), repository=repository)
            unused = unused.filter(created_at__lt=now - timedelta(days=1))
            dropped += unused.exclude(file_hash__in=files.values("file_hash")).only("pk").delete()[0]
    return dropped
