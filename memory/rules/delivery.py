"""Which rules reach an agent. No model and no limit has a part in this."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import Q

from governance import access, tags
from governance.access import readable
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.errors import Invalid
from governance.models import Agent, Visibility
from memory.domain.state import Priority
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.rules import vocabulary
from memory.rules.held_rules import tags_if_all_held
from memory.storage import anchors
from memory.storage.integrity import fallback_versions, withhold_altered
from memory.storage.reads import visible_cells
from openmemo.rules import globs, overrides
from openmemo.rules.block import by_priority
from openmemo.rules.matching import Situation, applies
from openmemo.rules.paths import paths_in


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
    if unless_held is not None and (carried := tags_if_all_held(situation, unless_held)) is not None:
        hidden = unlisted.difference(stated, carried)
        return Delivery([], [], situation.tags - hidden, detected - hidden, "")
    wanted = could_apply(situation)
    if situation.files:  # Texts are read only of the rules that match: one that cannot be decrypted may not apply.
        triggers = candidate_rows(actor, stated, wanted).values_list("id", "tags", "paths", named=True)
        wanted &= Q(pk__in=[row.id for row in triggers if applies(row, situation)])
    wanted |= admitted_by(situation.tags) & Q(overrides__isnull=False)  # A rule's note says where those hold.
    try:
        found, problem = candidates(actor, stated, wanted), ""
    except Undecryptable as error:  # If it was only a critical memory, the rules still arrive.
        found = candidates(actor, stated, wanted & Q(mandatory=True))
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


def candidates(actor: Actor, stated: Collection[str], condition: Q) -> list[Cell]:
    """Rules and critical entries, in order. The stand-ins of withheld rules are there whatever the condition."""
    cells = candidate_rows(actor, stated, condition)
    versions = fallback_versions(readable(actor) & _binding(actor, stated))
    standing_in = {version.cell_id: version.as_cell() for version in versions}
    found = {cell.id: cell for cell in withhold_altered(cells.with_related())} | standing_in
    return by_priority(sorted(found.values(), key=lambda cell: cell.sequence))


def candidate_rows(actor: Actor, stated: Collection[str], condition: Q) -> CellQuerySet:
    cells = visible_cells(actor).live().filter(Q(mandatory=True) | Q(priority=Priority.CRITICAL))
    return cells.filter(condition, Q(mandatory=False) | _binding(actor, stated))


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
    triggers = [tags.NO_TRIGGER, *tags.within(situation.tags, *tags.TRIGGERING)]
    triggered = Q(scope__overlap=[*triggers, tags.PATH_TRIGGER] if situation.files else triggers)
    return triggered & admitted_by(situation.tags)


def admitted_by(given: Collection[str]) -> Q:
    """`tags.admits` in the form that an index answers."""
    return Q(*(in_dimension(given, dimension) for dimension in tags.RESTRICTING))


def in_dimension(given: Collection[str], dimension: str) -> Q:
    return Q(scope__overlap=[tags.unrestricted(dimension), *tags.within(given, dimension)])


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
