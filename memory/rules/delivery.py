"""Which rules reach an agent. No model and no limit has a part in this."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from governance import access, tags
from governance.access import readable
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.errors import Invalid
from governance.models import Agent, Visibility
from governance.sql import compiled, fetch
from memory.domain.state import Priority
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.rules import vocabulary
from memory.rules.held_rules import tags_if_all_held
from memory.storage import anchors
from memory.storage.integrity import fallback_versions, withhold_altered
from memory.storage.reads import CELLS_WITH_RELATED
from openmemo.rules import globs, overrides
from openmemo.rules.block import by_priority
from openmemo.rules.matching import Situation, applies
from openmemo.rules.paths import paths_in


class Listed(NamedTuple):
    id: UUID
    version: int
    tags: list[str]
    paths: list[str]
    overrides: str | None


@dataclass(frozen=True)
class Delivery:
    rules: list[Cell]
    critical: list[Cell]  # Not mandatory, and first in line for the budget.
    tags: frozenset[str]  # Those of the context that the caller may be told.
    detected: set[str]
    problem: str

    @property
    def memories(self) -> Q:
        """The cells that may go beside these rules."""
        return compatible_with_tags(self.tags) & Q(mandatory=False)


def deliver(
    actor: Actor,
    *,
    given: Collection[str] = (),
    text: str = "",
    files: Collection[str] = (),
    unless_held: Collection[str] | None = None,
) -> Delivery:
    """The rules and critical entries that apply to a task. Raises Invalid if an agent's tags name an agent.

    It may give no entries at all if `unless_held` has the mark of every rule.
    """
    stated = stated_tags(actor, given)
    paths = globs.spellings(named := {*files, *paths_in(text)})
    detected, unlisted = vocabulary.detect(text, paths)
    situation = Situation(frozenset(stated | detected), frozenset(paths))
    admitted = admitted_by(situation.tags)
    if unless_held is not None and (carried := tags_if_all_held(admitted, situation, unless_held)) is not None:
        hidden = unlisted.difference(stated, carried)
        return Delivery([], [], situation.tags - hidden, detected - hidden, "")
    # A rule's note says where its exceptions hold, so those are read whatever their triggers.
    wanted = could_apply(situation) | (admitted & Q(overrides__isnull=False))
    try:
        found, problem = candidates(actor, stated, wanted, situation), ""
    except Undecryptable as error:  # If it was only a critical memory, the rules still arrive.
        found = candidates(actor, stated, wanted & Q(mandatory=True), situation)
        problem = f"Memories are left out. {error.message}"
    found = noted(overrides.for_task(found, situation.tags, named))
    anchors.mark_and_queue_stale(actor, found)
    hidden = unlisted.difference(stated, *(cell.tags for cell in found))
    return Delivery(
        rules=[cell for cell in found if cell.mandatory],
        critical=[cell for cell in found if not cell.mandatory],
        tags=situation.tags - hidden,
        detected=detected - hidden,
        problem=problem,
    )


def noted(rules: Iterable[tuple[Cell, str]]) -> list[Cell]:
    found = dict(rules)
    for rule, note in found.items():
        rule.scope_note = note
    return list(found)


def candidates(actor: Actor, stated: Collection[str], condition: Q, situation: Situation | None = None) -> list[Cell]:
    """Rules and critical entries, in order. The stand-ins of withheld rules are there whatever the condition."""
    cells = _read_all(_listing(_reaching(actor, stated) & condition), situation)
    versions = fallback_versions(readable(actor) & _binding(actor, stated))
    standing_in = {version.cell_id: version.as_cell() for version in versions}
    found = {cell.id: cell for cell in withhold_altered(cells)} | standing_in
    return by_priority(sorted(found.values(), key=lambda cell: cell.sequence))


def candidate_rows(actor: Actor, stated: Collection[str], condition: Q) -> CellQuerySet:
    return Cell.objects.live().filter(_reaching(actor, stated) & condition)


def _reaching(actor: Actor, stated: Collection[str]) -> Q:
    pressing = Q(mandatory=True) | Q(priority=Priority.CRITICAL)
    return readable(actor) & pressing & (Q(mandatory=False) | _binding(actor, stated))


@lru_cache(maxsize=2000)
def _listing(condition: Q) -> str:
    return compiled(Cell.objects.live().filter(condition).values_list(*Listed._fields))


def _read_all(listing: str, situation: Situation | None) -> list[Cell]:
    """Texts are read only of the rules that match the files: one that cannot be decrypted may not apply."""
    while True:
        rows = [Listed(*row) for row in fetch(listing)]
        if situation and situation.files:
            rows = [row for row in rows if row.overrides or applies(row, situation)]
        versions = {row.id: row.version for row in rows}
        cells = CELLS_WITH_RELATED.where("t.id = ANY(%s)", list(versions)) if versions else []
        if all(cell.version == versions[cell.id] for cell in cells):  # Or one has changed since it was listed.
            return cells


def stated_tags(actor: Actor, given: Collection[str]) -> set[str]:
    stated = {*given, *(actor.key.fixed_tags if actor.key else ())}
    if actor.is_person:
        return stated
    if tags.within(given, *tags.NAMING_AGENTS):
        raise Invalid(tags="An agent may not supply agent, audience or editors: its key says who it is.")
    access.require_projects(actor, given)
    if not tags.within(stated, "project"):
        stated |= {f"project:{name}" for name in actor.projects}
    return stated | {actor.tag("agent")}


def could_apply(situation: Situation) -> Q:
    """`matching.applies` in the form that an index answers. It lets through every rule with a path trigger."""
    triggers = [tags.NO_TRIGGER, *sorted(tags.within(situation.tags, *tags.TRIGGERING))]
    triggered = Q(scope__overlap=[*triggers, tags.PATH_TRIGGER] if situation.files else triggers)
    return triggered & admitted_by(situation.tags)


def admitted_by(given: Collection[str]) -> Q:
    """`tags.admits` in the form that an index answers."""
    return Q(*(in_dimension(given, dimension) for dimension in tags.RESTRICTING))


def in_dimension(given: Collection[str], dimension: str) -> Q:
    return Q(scope__overlap=[tags.unrestricted(dimension), *sorted(tags.within(given, dimension))])


def compatible_with_tags(given: Collection[str]) -> Q:
    """Cells that share a value with `given` in every restricting dimension that both carry."""
    return Q(*(in_dimension(given, name) for name in tags.RESTRICTING if tags.within(given, name)))


def _binding(actor: Actor, stated: Collection[str]) -> Q:
    """A restricted rule binds its audience, which need not include its owner."""
    if not actor.is_person:
        return access.addressed_to(actor)
    names = [name for dimension in ("agent", "audience") for name in tags.values(stated, dimension)]
    groups = [group for agent in Agent.objects.filter(handle__in=names) for group in agent.groups]
    audience = [f"audience:{name}" for name in names + groups]
    return Q(visibility=Visibility.SHARED) | Q(tags__overlap=audience)


def precedence(cell: Cell) -> tuple[int, int]:
    return Priority.values.index(cell.priority), cell.sequence
