"""A context: every rule that applies, then as much else as the budget allows."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Case, When

from governance import constitution, keys, tags
from governance.actors import Actor
from governance.models.history import digest_of
from memory.cells.reads import visible_cells
from memory.cells.state import Priority
from memory.context import block
from memory.models import Cell
from memory.recall.search import search
from memory.rules.delivery import Delivery, deliver, not_ruled_out

RECALLED = 20
UNASKED = 50


@dataclass(frozen=True)
class Context:
    rules: list[Cell]
    memories: list[Cell]
    block: str
    tags: Collection[str]
    budget: int
    degraded: bool

    @property
    def tokens(self) -> int:
        return block.count_tokens(self.block)

    @property
    def over_budget(self) -> bool:
        return self.tokens > self.budget

    @property
    def rules_hash(self) -> str:
        """Changes exactly when the rules that the agent reads do."""
        return digest_of([[rule.id, block.rule_entry(rule)] for rule in self.rules])


def assemble(
    actor: Actor,
    *,
    text: str = "",
    files: Collection[str] = (),
    given: Collection[str] = (),
    budget: int | None = None,
) -> Context:
    if actor.is_person and len(named := tags.values(given, "agent")) == 1:
        actor, given = keys.seen_as(actor, named[0]), set(given) - tags.within(given, *tags.NAMING_AGENTS)
    budget = constitution.current().recall.budget if budget is None else budget
    delivery = deliver(actor, given=given, text=text, files=files)
    rules = block.rules_section(delivery.rules)
    room = budget * 4 - len((rules + block.memories_section([""])).encode())
    candidates, degraded = memories_for(actor, delivery, text) if room > 0 else ([], False)
    entries = {}
    for cell in candidates:
        entry = block.memory_entry(cell, cell.content)
        if (size := len(entry.encode())) <= room:
            entries[cell], room = entry, room - size
    memories = block.memories_section(list(entries.values()))
    return Context(delivery.rules, list(entries), rules + memories, delivery.tags, budget, degraded)


def memories_for(actor: Actor, delivery: Delivery, text: str) -> tuple[list[Cell], bool]:
    """Critical entries; then what the text recalls; then what its tags trigger, or with neither, the newest."""
    situation = delivery.tags
    cells = visible_cells(actor).live().filter(not_ruled_out(situation), mandatory=False)
    found = search(cells, text, RECALLED) if text.strip() else None
    unasked: list[Cell] = []
    if triggers := tags.within(situation, *tags.TRIGGERING):
        by_priority = Case(*(When(priority=name, then=place) for place, name in enumerate(Priority.values)))
        unasked += cells.whole().filter(tags__overlap=list(triggers)).order_by(by_priority, "-sequence")[:UNASKED]
    elif not found:
        unasked += cells.whole().order_by("-sequence")[:UNASKED]
    recalled = [hit.cell for hit in found.hits] if found else []
    return list(dict.fromkeys([*delivery.critical, *recalled, *unasked])), bool(found and found.degraded)
