"""Which cells an actor gets to see, now or at some time past."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import Exists, JSONField, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Now

from governance import tags
from governance.access import readable
from governance.actors import Actor
from governance.ciphers import keyring
from governance.errors import Invalid, NotFound
from governance.sql import Select
from governance.text import canonical_json, nfc
from governance.text_search import containing
from memory.domain.search_terms import term_hashers, terms
from memory.domain.state import CHUNK, CORE, LIVE, TIER, TURN, Status
from memory.models import Cell, CellVersion, Passage
from memory.models.cells import ENDED, UNLAPSED, CellQuerySet
from memory.storage.integrity import withhold_altered

CELLS_WITH_RELATED = Select(Cell, "owner", "scene", "end_user")
TIERS = {"core": CORE, "recall": TURN, "wiki": CHUNK}
SCANNED = 5000
WITHDRAWN = (Status.DELETED, Status.QUARANTINED)


def visible_cells(actor: Actor) -> CellQuerySet:
    cells = Cell.objects.filter(readable(actor))
    return cells if actor.reads_all else cells.live()


def get_cell(actor: Actor, cell_id: UUID) -> Cell:
    """Raises NotFound. To an agent, a cell is missing unless it is active, or is a fact that has ended."""
    cells = Cell.objects.filter(readable(actor), pk=cell_id).with_related()
    if not (found := as_seen_by(actor, cells if actor.reads_all else cells.live_or_ended())):
        raise NotFound("There is no such cell.")
    return found[0]


def as_seen_by(actor: Actor, cells: Iterable[Cell]) -> list[Cell]:
    """The cells, with altered ones withheld from an agent. A person sees those as they are, to deal with them."""
    return list(cells) if actor.reads_all else withhold_altered(cells)


def scene_names(actor: Actor) -> list[str]:
    in_scenes = visible_cells(actor).live().exclude(scene=None)
    return list(in_scenes.values_list("scene__name", flat=True).distinct().order_by("scene__name"))


def all_versions() -> QuerySet[CellVersion]:
    return CellVersion.objects.select_related("cell", "payload", "actor", "owner", "scene", "end_user")


def cell_at_version(cell_id: UUID, number: int) -> Cell:
    """The cell as it was then, whoever may read it."""
    return all_versions().get(cell=cell_id, number=number).as_cell()


def visible_versions(actor: Actor) -> QuerySet[CellVersion]:
    """The versions that the actor may read. An agent needs access then and now, and sees none withdrawn or undone."""
    if actor.reads_all:
        return all_versions().filter(readable(actor))
    allowed = readable(actor) & readable(actor, "cell__")
    undone = CellVersion.objects.filter(cell=OuterRef("cell"), number__gt=OuterRef("number"), change="undid")
    undone = undone.exclude(payload__content=OuterRef("payload__content"))
    return all_versions().filter(allowed, ~Exists(undone), status=Status.ACTIVE).exclude(cell__status__in=WITHDRAWN)


def superseded_ids(actor: Actor, cell: Cell) -> list[UUID]:
    return list(visible_versions(actor).filter(cell__superseded_by=cell.id).values_list("cell", flat=True).distinct())


def versions_at(actor: Actor, moment: datetime, *, or_held: bool = False) -> QuerySet[CellVersion]:
    """Each cell's version at that moment. `or_held` adds the facts that held then, of changes recorded since."""
    later = CellVersion.objects.filter(cell=OuterRef("cell"), number__gt=OuterRef("number"))
    as_stood = Q(~Exists(later.filter(created_at__lte=moment)), created_at__lte=moment)
    if or_held:
        before = Cell.objects.filter(ENDED, superseded_by=OuterRef("cell"))
        in_a_change = Q(cell__ended_at__gt=moment) | Q(Exists(before), cell__status=Status.ACTIVE)
        unknown_then = Q(~Exists(before.filter(created_at__lte=moment)), cell__created_at__gt=moment)
        is_last = ~Exists(later.filter(status=Status.ACTIVE))
        as_stood |= Q(unknown_then, in_a_change, is_last, observed_at__lte=moment)
    return visible_versions(actor).filter(as_stood)


def with_status(status: str, moment: datetime | None = None) -> Q:
    """Filter by status. A lapsed cell counts as expired, whether or not the worker has recorded that yet."""
    unlapsed = Q(expires_at=None) | Q(expires_at__gt=moment) if moment else UNLAPSED
    if status == Status.EXPIRED:
        return Q(status=status) | Q(status__in=LIVE, expires_at__lte=moment or Now())
    return Q(status=status) & unlapsed if status in LIVE else Q(status=status)


def with_tags(wanted: Iterable[str]) -> Q:
    """Filter by tags: any value within a dimension, and all the dimensions."""
    groups = tags.to_mapping(wanted).items()
    return Q(*(Q(tags__overlap=[f"{name}:{value}" for value in values]) for name, values in groups))


def with_metadata(part: Mapping[str, Any] | None, moment: datetime | None = None) -> Q:
    if part and moment:
        raise Invalid(metadata="Cannot be used together with as_of.")
    # The second half lets the index serve it.
    spellings = [part, *(cipher.blinded(dict(part)) for cipher in keyring().values())] if part else []
    # As text, since conditions are cached by equality, and to Python, true equals 1.
    exact = (Cast(Value(canonical_json(spelling)), JSONField()) for spelling in spellings)
    return reduce(or_, (Q(metadata__contains=value) for value in exact)) & ~Q(metadata={}) if part else Q()


def in_tier(kind: str, **more: Any) -> Q:
    return with_metadata({TIER: kind, **more})


def in_scene(name: str) -> Q:
    return Q(scene__name=nfc(name.strip())) if name.strip() else Q()


def with_word(word: str, passages: QuerySet[Passage] | None = None) -> Q:
    """As typed, or in any form that recall would match: `cafe` finds Café, and `deploying` finds deploy."""
    wanted, as_typed = terms(word, query=True), containing(word, "content") & Q(cipher_key="")
    having = reduce(or_, (Q(terms__contains=list(map(spell, wanted))) for spell in term_hashers()))
    indexed = (Passage.objects if passages is None else passages).filter(having, until_version=None).values("cell")
    return as_typed | Q(pk__in=indexed) if wanted else as_typed


def ids_with_word(word: str, ids: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
    """Those of these ids whose cells have the word. No other cell is read."""
    return Cell.objects.filter(with_word(word, Passage.objects.filter(cell__in=ids)), pk__in=ids).values("pk")


def search_newest(cells: CellQuerySet, words: str, most: int) -> list[Cell]:
    """The newest cells with these words. Part of a word takes a scan, so that is tried last, and among the newest."""
    newest, wanted = cells.order_by("-sequence"), terms(words, query=True)
    if not words.strip():
        return list(newest[:most])
    passages = Passage.objects.filter(cell=OuterRef("pk"), until_version=None)
    having = [
        Exists(passages.filter(reduce(or_, (Q(terms__contains=[spell(term)]) for spell in term_hashers()))))
        for term in list(dict.fromkeys(wanted))[:8]
    ]
    if having and (found := list(newest.filter(*having)[:most])):
        return found
    recent = Cell.objects.order_by("-sequence").values("pk")[:SCANNED]
    as_typed = [containing(word, "content") for word in words.split()]
    return list(newest.filter(*as_typed, pk__in=recent, cipher_key="")[:most])


def has_grants(handle: str) -> bool:
    return Cell.objects.filter(tags__overlap=[f"{name}:{handle}" for name in tags.ACCESS]).exists()
