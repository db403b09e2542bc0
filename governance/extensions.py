"""Every place where one app plugs into a lower one. Apps register in their `AppConfig.ready`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar
from uuid import UUID

if TYPE_CHECKING:
    from governance.actors import Actor
    from governance.constitution import Constitution
    from governance.ownership import OwnedEntries
    from governance.reviews import ReviewKind
    from governance.schedules import Recurring
    from memory.context.extras import Extra
    from memory.end_users.erasure import EndUserData
    from memory.safety.erasure import ErasureHook
    from memory.safety.undo import ExternalItem, Target
    from memory.snapshots.kinds import SnapshotKind
    from memory.storage.anchors import AnchorResolver
    from memory.transfer.format import RecordKind

T = TypeVar("T")


class ExtensionPoint(Mapping[str, T]):
    """Extensions by name, in the order in which they were registered."""

    def __init__(self) -> None:
        self._extensions: dict[str, T] = {}

    def register(self, name: str, extension: T) -> None:
        if name in self._extensions:
            raise ValueError(f"An extension called {name!r} is registered already.")
        self._extensions[name] = extension

    def __getitem__(self, name: str) -> T:
        return self._extensions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._extensions)

    def __len__(self) -> int:
        return len(self._extensions)


# These names are stored, in reviews, schedules, snapshots and exports, so none can change.
REVIEW_KINDS: "ExtensionPoint[ReviewKind]" = ExtensionPoint()
JOBS: "ExtensionPoint[Recurring]" = ExtensionPoint()
SNAPSHOT_KINDS: "ExtensionPoint[SnapshotKind]" = ExtensionPoint()
EXPORT_KINDS: "ExtensionPoint[RecordKind]" = ExtensionPoint()

# What goes into a context beside memories, given a query and tags. The name is its key in requests and replies.
CONTEXT_SOURCES: "ExtensionPoint[Callable[[Actor, str, Collection[str]], Iterable[Extra]]]" = ExtensionPoint()
# What a cell's anchors point at. The one in use is called "code".
ANCHOR_RESOLVERS: "ExtensionPoint[AnchorResolver]" = ExtensionPoint()
# Who owns the rules that reviews are about. The one in use is called "rules".
OWNED_ENTRIES: "ExtensionPoint[OwnedEntries]" = ExtensionPoint()
# Copies and mentions of cells' text that an erasure must reach.
ERASURE_HOOKS: "ExtensionPoint[ErasureHook]" = ExtensionPoint()
# What is about an end user besides cells. The name is its key in their export.
END_USER_DATA: "ExtensionPoint[EndUserData]" = ExtensionPoint()
# What an agent or key wrote besides cells, for "undo this agent".
UNDO_SOURCES: "ExtensionPoint[Callable[[Target], Iterator[ExternalItem]]]" = ExtensionPoint()
# Whether anything is granted to a name, which a new agent must then not take.
GRANT_CHECKS: ExtensionPoint[Callable[[str], bool]] = ExtensionPoint()
# The id of the key that encrypts an entry, or "", given the id of the entry or of a review of it.
ENCRYPTION_KEYS: ExtensionPoint[Callable[[UUID], str]] = ExtensionPoint()
# Sentences on what an amendment would do, given the old and the new constitution and a query to try.
AMENDMENT_PREVIEWS: "ExtensionPoint[Callable[[Constitution, Constitution, str], Iterable[str]]]" = ExtensionPoint()

# These run inside the transaction that made the change.
AFTER_AMENDMENT: "ExtensionPoint[Callable[[Constitution, Constitution], None]]" = ExtensionPoint()
AFTER_GROUP_CHANGE: ExtensionPoint[Callable[[], None]] = ExtensionPoint()
