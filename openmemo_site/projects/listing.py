"""The values of the `project` tag, as far as a reader may know of them."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Func

from codeindex import repositories
from governance import ownership, reviews, tags
from governance.actors import Actor
from governance.errors import NotFound
from governance.models import Project, Review
from governance.text import printable
from memory.storage.reads import visible_cells


class Listed(NamedTuple):
    name: str
    owners: list[str]
    rules: int
    exceptions: int
    waiting: int


def all_projects(actor: Actor) -> list[Listed]:
    tagged = visible_cells(actor).exclude(scope__contains=[tags.unrestricted("project")])
    carried = tagged.annotate(tag=Func("tags", function="unnest")).values_list("tag", flat=True).distinct()
    return _listed(
        actor, sorted(name for name in {*tags.values(carried, "project"), *_set_up(actor)} if _reaches(actor, name))
    )


def get_project(actor: Actor, given: str) -> Listed:
    name = ownership.project_name(given)
    is_known = name in _set_up(actor) or visible_cells(actor).filter(tags__contains=[f"project:{name}"]).exists()
    if not (is_known and _reaches(actor, name)):
        raise NotFound(f"There is no project '{printable(given)}'. One begins with the first entry that has its tag.")
    return _listed(actor, [name])[0]


def _set_up(actor: Actor) -> set[str]:
    """Those that have had owners, or have a repository, perhaps before any entry."""
    indexed = repositories.readable(actor).values_list("project", flat=True)
    return {*Project.objects.values_list("name", flat=True), *indexed} - {""}


def _reaches(actor: Actor, name: str) -> bool:
    return not actor.projects or name in actor.projects


def _listed(actor: Actor, names: list[str]) -> list[Listed]:
    wanted, owners = [f"project:{name}" for name in names], ownership.of_projects(names)
    rules = list(visible_cells(actor).in_force().filter(scope__overlap=wanted).values_list("tags", "overrides"))
    waiting = reviews.visible_to(actor).filter(status=Review.Status.OPEN, scope__overlap=wanted)
    counts = [
        Counter(tag for carried in rows for tag in carried)
        for rows in (
            [carried for carried, _ in rules],
            [carried for carried, overrides in rules if overrides],
            waiting.values_list("scope", flat=True),
        )
    ]
    return [
        Listed(name, list(owners[name].names) if name in owners else [], *(count[tag] for count in counts))
        for name, tag in zip(names, wanted, strict=True)
    ]
