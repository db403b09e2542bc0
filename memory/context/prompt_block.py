"""A context: every rule that applies, then as much else as the budget allows."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import Case, QuerySet, When

from governance import constitution, deadlines, keys, tags
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.constitution import Constitution
from governance.extensions import CONTEXT_SOURCES
from memory.cells.contradictions import with_conflicts
from memory.context import extras, summaries
from memory.context.budget import Loaded, cells_of, load
from memory.context.extras import Extra
from memory.context.held import Held, mark_of
from memory.context.summaries import VisibleSummary
from memory.domain.state import Priority
from memory.domain.token_count import count_tokens
from memory.inference.endpoint import hurrying
from memory.models import Cell
from memory.models.cells import AWAKE
from memory.recall.hits import Found, Hit
from memory.recall.scope import Scope
from memory.recall.timeline import search_in_time
from memory.rules.delivery import Delivery, deliver
from memory.storage import anchors
from memory.storage.integrity import withhold_altered
from openmemo.rules import globs
from openmemo.rules.block import memories_section, rules_hash, rules_section
from openmemo.rules.outline import own_text
from openmemo.rules.paths import paths_in

RECALLED = 20
MAX_UNQUERIED = 50
FOCUSED_EVIDENCE = 1.5  # Where 1 is related beyond chance.
PATIENCE = 0.7  # Seconds. Rules wait for this reply, so it does not wait for a large batch to be embedded.
ENDPOINT_PATIENCE = 2.0  # For all calls to one. A hook waits for four.

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A memory, a summary or a belief in the block."""

    marks: list[str]
    text: str
    as_written: str = ""  # If it was imported, as its instruction file has it.


@dataclass
class Context:
    applying: list[Cell]  # Every rule that applies, with those that the caller holds.
    tags: Collection[str]
    detected: Collection[str]
    budget: int = 0
    held: Held = field(default_factory=Held)
    memories: list[Loaded] = field(default_factory=list)
    summaries: list[VisibleSummary] = field(default_factory=list)
    extras: dict[str, list[Extra]] = field(default_factory=lambda: {name: [] for name in CONTEXT_SOURCES})
    entries: list[Entry] = field(default_factory=list)
    degraded: bool = False
    problem: str = ""

    @cached_property
    def rules(self) -> list[Cell]:
        return list(filter(self.held.lacks, self.applying))

    @cached_property
    def rules_section(self) -> str:
        return rules_section(self.rules)

    @property
    def block(self) -> str:
        return self.rules_section + memories_section([entry.text for entry in self.entries])

    @property
    def tokens(self) -> int:
        return count_tokens(self.block)

    @property
    def over_budget(self) -> bool:
        return self.tokens > self.budget

    @property
    def rules_hash(self) -> str:
        return rules_hash(self.rules)

    @property
    def room(self) -> int:
        """The bytes of the budget that are left."""
        taken = [self.rules_section, memories_section([""]), *(entry.text for entry in self.entries)]
        return self.budget * 4 - sum(len(text.encode()) for text in taken)

    def add(self, loaded: list[Loaded], summarised: Collection[VisibleSummary] = ()) -> None:
        """The entries of other apps stay last."""
        entries = [Entry([mark_of(item.hit.cell)], item.entry, _as_written(item.hit.cell)) for item in loaded]
        entries += [Entry([mark_of(line.cell) for line in shown.lines], shown.entry) for shown in summarised]
        self.entries[len(self.memories) : len(self.memories)] = entries
        self.memories += loaded
        self.summaries += summarised

    @contextmanager
    def doing_without(self, what: str) -> Iterator[None]:
        """Log whatever fails in this, and go on: no fault in another feature may cost an agent its rules."""
        try:
            yield
        except Undecryptable as error:
            self.degraded, self.problem = True, f"{what} are left out. {error.message}"
        except Exception as error:
            if deadlines.ran_out(error):
                self.degraded, self.problem = True, f"{what} are left out, since they could not be had in time."
                return
            log.exception("%s are left out of a context.", what)
            self.degraded, self.problem = True, f"{what} are left out, after an error that is in the server's log."


@hurrying(ENDPOINT_PATIENCE)
def assemble(
    actor: Actor,
    *,
    text: str = "",
    query: str | None = None,
    files: Collection[str] = (),
    given: Collection[str] = (),
    budget: int | None = None,
    prefer_scene: str = "",
    without: Collection[str] = (),
    held: Held | None = None,
    focused: bool = False,
    leading: Callable[[Actor, Delivery, int], list[Loaded]] | None = None,
) -> Context:
    """Build the context for a task. `leading` gives what goes before all other memories, for so many bytes of room.

    With `held`, it leaves out what the caller has, and memories that are merely new. If `focused`, also memories that
    are only loosely related, or are about other files.
    """
    if actor.is_person and len(named := tags.values(given, "agent")) == 1:
        actor, given = keys.seen_as(actor, named[0]), set(given) - tags.within(given, *tags.NAMING_AGENTS)
    query = text if query is None else query
    only_rules = budget == 0 and not leading
    marks = [*held.earlier, *held.file] if held and only_rules else None
    delivery = deliver(actor, given=given, text=text, files=files, unless_held=marks)
    context = Context(delivery.rules, delivery.tags, delivery.detected, budget or 0, held or Held())
    context.degraded, context.problem = bool(delivery.problem), delivery.problem
    if only_rules:
        return context
    policy = None
    with context.doing_without("Memories"):
        policy = constitution.current()
        context.budget = policy.recall.budget if budget is None else budget
        context.add(leading(actor, delivery, context.room) if leading else [])
    with context.doing_without("Memories"):
        critical = [Hit(cell, why=["critical, and it applies"]) for cell in delivery.critical]
        context.add(load(with_conflicts(actor, _new_to(context, critical)), context.room, size_of))
    with context.doing_without("Memories"), deadlines.for_memories():
        with context.doing_without("Beliefs"):
            context.extras = extras.load(actor, query, delivery.tags, context.room, without, context.held)
            context.entries += [Entry([mark_of(extra)], extra.entry) for extra in chain(*context.extras.values())]
        if policy and context.room > 0:
            found = _memories_for(actor, delivery, query, prefer_scene, policy, newest=held is None, focused=focused)
            context.degraded |= found.degraded
            named = [*files, *paths_in(text)]
            hits = _new_to(context, _after_anchored(actor, delivery, named, found.hits))
            hits = _about_these_files(hits, named) if focused else hits
            context.add(*_fill_budget(actor, delivery, with_conflicts(actor, hits), context, policy))
    return context


def _new_to(context: Context, hits: list[Hit]) -> list[Hit]:
    present = set(cells_of(context.memories))
    return [hit for hit in hits if hit.cell not in present and context.held.lacks(hit.cell)]


def _about_these_files(hits: list[Hit], files: Collection[str]) -> list[Hit]:
    spelled = globs.spellings(files)
    return [hit for hit in hits if not hit.cell.paths or globs.matches(hit.cell.paths, spelled)]


def _after_anchored(actor: Actor, delivery: Delivery, files: Collection[str], recalled: list[Hit]) -> list[Hit]:
    """The memories that are anchored in these files, and then the other hits."""
    by_cell, why = {hit.cell: hit for hit in recalled}, ["it is anchored in these files"]
    hits = [replace(by_cell.pop(cell, Hit(cell)), why=why) for cell in _anchored_in(actor, delivery, files)]
    hits += by_cell.values()
    anchors.mark_and_queue_stale(actor, [hit.cell for hit in hits])
    return hits


def _fill_budget(
    actor: Actor, delivery: Delivery, hits: list[Hit], context: Context, policy: Constitution
) -> tuple[list[Loaded], list[VisibleSummary]]:
    """Load the hits that fit. If not all do, summaries get a share: they say more for their size."""
    room, squeeze = context.room, not context.memories
    loaded = load(hits, room, size_of, squeeze=squeeze)
    if len(loaded) == len(hits) or not (share := int(room * policy.recall.summary_share)):
        return loaded, []
    fewer = load(hits, room - share, size_of, squeeze=squeeze)
    given = {cell.id for cell in (*cells_of(fewer), *delivery.critical)}
    with context.doing_without("Summaries"):
        found = summaries.covering_summaries(
            actor, [hit.cell for hit in hits if hit.cell.id not in given], delivery.memories
        )
        given |= {line.cell.id for item in found for line in item.lines if not context.held.lacks(line.cell)}
        shown = summaries.fitted(found, room - sum(map(size_of, fewer)), given)
        if fewer and len(fewer) + sum(len(summary.lines) for summary in shown) > len(loaded):
            return fewer, shown
    return loaded, []


def _as_written(cell: Cell) -> str:
    return own_text(cell) if cell.layout and not cell.stale_note else ""


def size_of(loaded: Loaded) -> int:
    return len(loaded.entry.encode())


def _anchored_in(actor: Actor, delivery: Delivery, files: Collection[str]) -> list[Cell]:
    if not (condition := files and anchors.resolver().in_files(actor, files, delivery.tags)):
        return []
    found = _first_of(Scope(actor, delivery.memories & AWAKE).rows.filter(condition).order_by("-sequence"))
    return [cell for cell in withhold_altered(found) if cell not in delivery.critical]


def _first_of(cells: QuerySet[Cell]) -> list[Cell]:
    return list(cells.select_related("owner", "scene", "end_user")[:MAX_UNQUERIED])


def _memories_for(
    actor: Actor, delivery: Delivery, text: str, prefer_scene: str, policy: Constitution, *, newest: bool, focused: bool
) -> Found:
    """What the text recalls; then what its tags trigger, or with neither, the newest."""
    scope = Scope(actor, delivery.memories & AWAKE, projects=tags.values(delivery.tags, "project"))
    found = Found([])
    if text.strip():
        options: dict[str, Any] = {"patience": PATIENCE, "least_evidence": FOCUSED_EVIDENCE if focused else 1}
        found = search_in_time(scope, text, RECALLED, prefer_scene=prefer_scene, policy=policy, **options)
    unasked: list[Cell] = []
    if triggers := tags.within(delivery.tags, *tags.TRIGGERING):
        by_priority = Case(*(When(priority=name, then=place) for place, name in enumerate(Priority.values)))
        unasked += _first_of(scope.rows.filter(tags__overlap=list(triggers)).order_by(by_priority, "-sequence"))
    elif newest and not text.strip():
        unasked += _first_of(scope.rows.order_by("-sequence"))
    hits = {hit.cell: hit for hit in found.hits}
    for cell in withhold_altered(unasked):
        hits.setdefault(cell, Hit(cell, why=["its tags are in this context" if triggers else "among the newest"]))
    return replace(found, hits=[hit for cell, hit in hits.items() if cell not in delivery.critical])
