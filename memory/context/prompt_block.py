"""A context: every rule that applies, then as much else as the budget allows."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from django.db.models import Case, When

from governance import constitution, keys, tags
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.constitution import Constitution
from memory.cells import memories_section
from memory.cells.contradictions import with_conflicts
from memory.context import extras, summaries
from memory.context.budget import Loaded, cells_of, load
from memory.context.extras import Extra
from memory.context.summaries import VisibleSummary
from memory.domain.state import Priority
from memory.domain.token_count import count_tokens
from memory.models import Cell
from memory.models.cells import AWAKE
from memory.recall.hits import Found, Hit
from memory.recall.scope import Scope
from memory.recall.search import search
from memory.rules.delivery import Delivery, deliver
from memory.storage import anchors
from memory.storage.integrity import withhold_altered
from openmemo.rules.block import rules_hash, rules_section
from openmemo.rules.paths import paths_in

RECALLED = 20
MAX_UNQUERIED = 50
PATIENCE = 0.7  # Seconds. Rules wait for this reply, so it does not wait for a large batch to be embedded.


@dataclass(frozen=True)
class Context:
    rules: list[Cell]
    memories: list[Loaded]
    block: str
    tags: Collection[str]
    detected: Collection[str]
    budget: int
    degraded: bool
    extras: Mapping[str, list[Extra]]
    summaries: list[VisibleSummary]
    problem: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.block)

    @property
    def over_budget(self) -> bool:
        return self.tokens > self.budget

    @property
    def rules_hash(self) -> str:
        return rules_hash(self.rules)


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
    leading: Callable[[Actor, Delivery, int], list[Loaded]] | None = None,
) -> Context:
    """Build the context for a task. `leading` gives what goes before all other memories, for so many bytes of room."""
    if actor.is_person and len(named := tags.values(given, "agent")) == 1:
        actor, given = keys.seen_as(actor, named[0]), set(given) - tags.within(given, *tags.NAMING_AGENTS)
    policy = constitution.current()
    budget = policy.recall.budget if budget is None else budget
    query = text if query is None else query
    delivery = deliver(actor, given=given, text=text, files=files)
    rules = rules_section(delivery.rules)
    room = budget * 4 - len((rules + memories_section.wrap([""])).encode())
    memories, problem = [], delivery.problem
    try:
        memories = leading(actor, delivery, room) if leading else []
    except Undecryptable as error:
        problem = f"Memories are left out. {error.message}"
    first = set(cells_of(memories))
    critical = [Hit(cell, why=["critical, and it applies"]) for cell in delivery.critical if cell not in first]
    memories += load(with_conflicts(actor, critical), room - sum(map(size_of, memories)), size_of)
    room -= sum(map(size_of, memories))
    added = extras.load(actor, query, delivery.tags, room, without)
    entries = [extra.entry for group in added.values() for extra in group]
    room -= len("".join(entries).encode())
    about_files, found = [], Found([])
    try:
        if room > 0:
            about_files = _anchored_in(actor, delivery, [*files, *paths_in(text)])
            found = _memories_for(actor, delivery, query, prefer_scene, policy)
    except Undecryptable as error:  # The rules could be read, so they still arrive.
        problem = f"Memories are left out. {error.message}"
    recalled = {hit.cell: hit for hit in found.hits}
    hits = [replace(recalled.pop(cell, Hit(cell)), why=["it is anchored in these files"]) for cell in about_files]
    hits = [hit for hit in (*hits, *recalled.values()) if hit.cell not in first]
    anchors.mark_and_queue_stale(actor, [hit.cell for hit in hits])
    loaded, summarised = _fill_budget(actor, delivery, with_conflicts(actor, hits), room, policy, squeeze=not memories)
    memories += loaded
    section = memories_section.wrap([*map(_entry_of, memories), *(shown.entry for shown in summarised), *entries])
    degraded = found.degraded or bool(problem)
    return Context(
        delivery.rules,
        memories,
        rules + section,
        delivery.tags,
        delivery.detected,
        budget,
        degraded,
        added,
        summarised,
        problem,
    )


def _fill_budget(
    actor: Actor, delivery: Delivery, hits: list[Hit], room: int, policy: Constitution, *, squeeze: bool
) -> tuple[list[Loaded], list[VisibleSummary]]:
    """Load the hits that fit. If not all do, summaries get a share: they say more for their size."""
    loaded = load(hits, room, size_of, squeeze=squeeze)
    if len(loaded) == len(hits) or not (share := int(room * policy.recall.summary_share)):
        return loaded, []
    fewer = load(hits, room - share, size_of, squeeze=squeeze)
    given = {cell.id for cell in (*cells_of(fewer), *delivery.critical)}
    with suppress(Undecryptable):
        found = summaries.covering_summaries(
            actor, [hit.cell for hit in hits if hit.cell.id not in given], delivery.memories
        )
        shown = summaries.fitted(found, room - sum(map(size_of, fewer)), given)
        if fewer and len(fewer) + sum(len(summary.lines) for summary in shown) > len(loaded):
            return fewer, shown
    return loaded, []


def _entry_of(loaded: Loaded) -> str:
    return memories_section.memory_entry(
        loaded.hit.cell, loaded.text, loaded.layer, disputed=bool(loaded.hit.conflicts)
    )


def size_of(loaded: Loaded) -> int:
    return len(_entry_of(loaded).encode())


def _anchored_in(actor: Actor, delivery: Delivery, files: Collection[str]) -> list[Cell]:
    if not (condition := files and anchors.resolver().in_files(actor, files, delivery.tags)):
        return []
    found = Scope(actor, delivery.memories & AWAKE).rows.filter(condition).select_related("owner", "scene")
    return [
        cell for cell in withhold_altered(found.order_by("-sequence")[:MAX_UNQUERIED]) if cell not in delivery.critical
    ]


def _memories_for(actor: Actor, delivery: Delivery, text: str, prefer_scene: str, policy: Constitution) -> Found:
    """What the text recalls; then what its tags trigger, or with neither, the newest."""
    scope = Scope(actor, delivery.memories & AWAKE)
    found = Found([])
    if text.strip():
        found = search(scope, text, RECALLED, prefer_scene=prefer_scene, policy=policy, patience=PATIENCE)
    cells = scope.rows.select_related("owner", "scene")
    unasked: list[Cell] = []
    if triggers := tags.within(delivery.tags, *tags.TRIGGERING):
        by_priority = Case(*(When(priority=name, then=place) for place, name in enumerate(Priority.values)))
        unasked += cells.filter(tags__overlap=list(triggers)).order_by(by_priority, "-sequence")[:MAX_UNQUERIED]
    elif not text.strip():
        unasked += cells.order_by("-sequence")[:MAX_UNQUERIED]
    hits = {hit.cell: hit for hit in found.hits}
    for cell in withhold_altered(unasked):
        hits.setdefault(cell, Hit(cell, why=["its tags are in this context" if triggers else "among the newest"]))
    return replace(found, hits=[hit for cell, hit in hits.items() if cell not in delivery.critical])
