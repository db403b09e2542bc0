"""Taking back what one agent or key wrote in a time range, as new versions."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, islice, pairwise
from operator import attrgetter
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from governance import agents, audit, keys, triage
from governance.actors import Actor
from governance.errors import Invalid, NotFound, Refusal
from governance.extensions import UNDO_SOURCES
from governance.listings import Listing, listings_of
from governance.models import Principal, Review
from memory.cells import edits, pending
from memory.domain.state import LIVE, CellState, Status
from memory.models import Cell, CellVersion
from memory.storage.reads import all_versions

AT_ONCE = 500


@dataclass(frozen=True)
class Target:
    name: str
    condition: Q  # On anything attributed: versions and reviews alike.

    @classmethod
    def of(
        cls, agent: str = "", key: str = "", since: datetime | None = None, until: datetime | None = None
    ) -> "Target":
        if bool(agent) == bool(key):
            raise Invalid(agent="Name either an agent or a key.")
        if since and until and since > until:
            raise Invalid(until="Must not be before the start.")
        times = {name: value for name, value in [("created_at__gte", since), ("created_at__lte", until)] if value}
        if key:
            return cls(f"the key {(found := keys.find_key(key))}", Q(key=found, **times))
        if not (named := agents.find_agent(agent, "agent")):
            raise NotFound("There is no such agent.", fields={"agent": ["There is no such agent."]})
        return cls(named.name, Q(actor=named, **times))


@dataclass(frozen=True)
class Item:
    cell: Cell
    state: CellState
    # Whoever has changed or approved it since. Such an item is undone only if it is asked for by itself.
    touched_by: Principal | None = None

    @property
    def ticket(self) -> str:
        """Names the item as it was previewed."""
        return f"{self.cell.id}:{self.cell.version}"

    @property
    def action(self) -> str:
        if self.state.status == Status.DELETED:
            return "delete"
        return "revert" if self.cell.status in LIVE else "restore"


@dataclass(frozen=True)
class ExternalItem:
    """Something of another app's, which undoing deletes."""

    ticket: str
    kind: str
    text: str
    url: str
    touched_by: Principal | None
    delete: Callable[[Actor, str], None]


@dataclass(frozen=True)
class Preview:
    items: list[Item]
    requests: list[Listing]  # Its changes and flags that still wait for review. They are rejected.
    others: list[ExternalItem]
    more: bool


@dataclass(frozen=True)
class Result:
    undone: int
    held: int
    problems: list[str]


def preview(actor: Actor, target: Target) -> Preview:
    actor.require_reviewer("undo an agent's writes")
    items = list(islice(_items_of(target), AT_ONCE + 1))
    asked = Review.objects.open().filter(target.condition, pending.CHANGES_AND_FLAGS)
    requests = listings_of(list(asked.select_related("payload").order_by("created_at")))
    others = [other for written_by in UNDO_SOURCES.values() for other in written_by(target)]
    return Preview(items[:AT_ONCE], requests, others, len(items) > AT_ONCE or len(others) >= AT_ONCE)


def _items_of(target: Target) -> Iterator[Item]:
    approved = Review.objects.filter(target.condition, status=Review.Status.APPROVED)
    theirs = CellVersion.objects.filter(target.condition | Q(review__in=list(approved.values_list("id", flat=True))))
    versions = all_versions().filter(cell__in=theirs.values("cell")).order_by("-cell__sequence", "number")
    versions = versions.annotate(theirs=Exists(theirs.filter(pk=OuterRef("pk"))))
    for _, group in groupby(versions.iterator(AT_ONCE), attrgetter("cell_id")):
        if item := _item_of(list(group), theirs):
            yield item
            yield from _displaced_by(item, theirs)


def _item_of(versions: list[Any], theirs: QuerySet[CellVersion]) -> Item | None:
    cell, first = versions[-1].as_cell(), next(i for i, version in enumerate(versions) if version.theirs)
    state = cell.state
    if first == 0:
        state = replace(state, status=Status.DELETED) if cell.status in (*LIVE, Status.SUPERSEDED) else state
    else:
        # Field by field and newest first, so that what others have set since stays.
        for before, after in reversed(list(pairwise(versions))):
            old, new = before.as_cell().state, after.as_cell().state
            changed = old.difference_from(new) if after.theirs else {}
            intact = {name: changed[name] for name in changed.keys() - state.difference_from(new).keys()}
            state = replace(state, **intact)
        if state.status == Status.SUPERSEDED and theirs.filter(cell=state.superseded_by).exists():
            state = replace(state, status=Status.ACTIVE, superseded_by=None)
    others = [
        version
        for version in versions[first:]
        if version.actor.kind != Principal.Kind.SYSTEM
        and (not version.theirs or (version.review_id and version.number > 1))
    ]
    return Item(cell, state, others[-1].actor if others else None) if state.difference_from(cell.state) else None


def _displaced_by(item: Item, theirs: QuerySet[CellVersion]) -> Iterator[Item]:
    """What gave way to a text that is now taken back."""
    if item.action == "delete" or item.state.content != item.cell.content:
        since = theirs.filter(cell=item.cell.id).earliest("number").created_at
        gone = Cell.objects.with_related().filter(
            superseded_by=item.cell.id, status=Status.SUPERSEDED, updated_at__gte=since
        )
        for cell in gone.exclude(pk__in=theirs.values("cell")):
            yield Item(cell, replace(cell.state, status=Status.ACTIVE, superseded_by=None), item.touched_by)


def undo(*, actor: Actor, target: Target, tickets: Collection[str], reason: str = "") -> Result:
    """Undo the previewed items that `tickets` names. Each is a change of its own, checked like any other."""
    with audit.refusals(actor, "agent.undo"):
        plan = preview(actor, target)
    reason, held = reason or f"Undid what {target.name} wrote.", 0
    known = {other.ticket for other in plan.others} | {item.ticket for item in plan.items}
    known |= {listing.ticket for listing in plan.requests}
    outdated = [ticket for ticket in tickets if ticket not in known]
    problems = [f"{ticket.partition(':')[0]} has changed since the preview." for ticket in outdated]
    requests = [listing.ticket for listing in plan.requests if listing.ticket in tickets]
    rejected = triage.reject_all(actor=actor, tickets=requests, note=reason)
    undone, problems = len(rejected.done), problems + rejected.problems
    for other in (other for other in plan.others if other.ticket in tickets):
        other.delete(actor, reason)
        undone += 1
    # Removals first, or what comes back would clash with them.
    items = [item for item in plan.items if item.ticket in tickets]
    for item in sorted(items, key=lambda item: item.action == "restore"):
        try:
            outcome = edits.restore_state(
                actor=actor, cell_id=item.cell.id, version=item.cell.version, state=item.state, reason=reason
            )
            undone, held = (undone, held + 1) if outcome.review_id else (undone + 1, held)
        except Refusal as refusal:
            problems.append(f"“{item.cell}”: {refusal.in_words}")
    audit.record(actor, "agent.undo", target=target.name, undone=undone, held=held, refused=len(problems))
    return Result(undone, held, problems)
