"""Following the paths and symbols that rules name, and opening a review when one of them goes.

These are no anchors in the rule itself, since the worker may not write a version of a rule.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from uuid import UUID

from django.db import transaction

from codeindex.models import Checkout, Reference
from codeindex.parses import last_part
from governance import payloads, reviews, tags
from governance.actors import Actor, system_principal
from governance.models import Review
from memory.cells.pending import RANK_OF_RULES
from memory.cells.subjects import concerning
from memory.models import Cell
from openmemo.checks import checkouts, paths
from openmemo.checks.local import homes_of
from openmemo.checks.mentions import Mention, mentions_in
from openmemo.code.facts import Unreadable
from openmemo.code.sources import Tree
from openmemo.project import branch_of, is_switching

DEAD = "dead_reference"
SYMBOL = re.compile(r"`(?:[\w./-]+::)?([A-Za-z_][\w.]*)(\([^`()]*\))?`")
LOOKS_LIKE_CODE = re.compile(r"\w_\w|[a-z][A-Z]")
State = Reference.State


class Code:
    """A repository's tracked branch. Without a folder on the server, only its source files are known."""

    def __init__(self, checkout: Checkout, folder: checkouts.Checkout | None) -> None:
        self.checkout, self.folder = checkout, folder

    @classmethod
    def of(cls, checkout: Checkout) -> "Code | None":
        """None while it cannot be trusted to be whole."""
        repository = checkout.repository
        if checkout.left or checkout.problem or not checkout.checked_at:
            return None
        if not repository.path:
            return cls(checkout, None)
        with suppress(Unreadable, OSError):
            folder = checkouts.Checkout(tree := Tree(repository.path))
            if folder.files and repository.tracks(branch_of(tree.root)) and not is_switching(tree.root):
                return cls(checkout, folder)
        return None

    @cached_property
    def files(self) -> set[str]:
        return set(self.checkout.files.values_list("path", flat=True))

    @cached_property
    def symbols(self) -> set[str]:
        return {name for names in self.checkout.files.values_list("parse__names", flat=True) for name in names or ()}

    def has(self, mention: Mention, homes: Collection[str]) -> bool:
        if mention.kind == "symbol":
            return last_part(mention.text) in self.symbols
        places = paths.places_of(mention.text, homes)
        return any(self.folder.lists(place) if self.folder else place in self.files for place in places)

    def surely_lacks(self, mention: Mention, homes: Collection[str]) -> bool:
        return bool(self.folder and mention.kind != "symbol" and any(paths.dead_among([mention], homes, self.folder)))


def named_in(rule: Cell) -> dict[UUID, Mention]:
    """By the id that its reference has. What the rule is anchored to has a review of its own."""
    found = [
        mention
        for mention in mentions_in(rule.content)
        if mention.kind in ("path", "link", "word") and paths.is_plainly_a_path(mention)
    ]
    found += [
        Mention("symbol", name, 1)
        for name, call in SYMBOL.findall(rule.content)
        if (call or LOOKS_LIKE_CODE.search(name)) and not paths.has_extension(name)
    ]
    anchored = {name for anchor in rule.anchors or () for name in (anchor["path"], last_part(anchor["symbol"]))}
    return {Reference.id_of(rule.id, mention.text): mention for mention in found if mention.text not in anchored}


def dead_in(rules: Collection[Cell]) -> Iterator[tuple[Cell, list[str]]]:
    """Each rule that names something which is not there, unless a person has said that it is still true."""
    dead = Reference.objects.filter(rule__in=rules).exclude(state=State.THERE).exclude(review__action="still_true")
    rows = dict(dead.values_list("id", "rule"))
    concerned = set(rows.values())
    for rule in (rule for rule in rules if rule.id in concerned):
        if names := [mention.text for id, mention in named_in(rule).items() if id in rows]:
            yield rule, names


def follow() -> int:
    """Look for what the rules of each indexed project name. Returns how many reviews that opened."""
    tracked = Checkout.objects.filter(holder=None, branch="", repository__is_active=True, repository__removed_at=None)
    by_project: dict[str, list[Code | None]] = defaultdict(list)
    for checkout in tracked.select_related("repository"):
        by_project[checkout.repository.project].append(Code.of(checkout))
    rules = Cell.objects.in_force().filter(scope__overlap=[f"project:{name}" for name in by_project])
    known, opened = Reference.objects.filter(rule__in=rules).select_related("review").in_bulk(), 0
    for rule in rules.with_related():
        codes = [code for name in tags.values(rule.tags, "project") for code in by_project.get(name, ())]
        if rule.is_intact and all(codes):
            rows = list(_updated(rule, list(filter(None, codes)), known))
            opened += _review(rule, [row for row in rows if row.state == State.GONE and not row.has_been_raised])
    for review in Review.objects.open().filter(kind=DEAD):
        close_if_moot(review)
    return opened


def _updated(rule: Cell, codes: Sequence[Code], known: dict[UUID, Reference]) -> Iterator[Reference]:
    homes = homes_of(rule.layout.file) if rule.layout else []
    for id, mention in named_in(rule).items():
        row = known.get(id) or Reference(id=id, rule=rule)
        if any(code.has(mention, homes) for code in codes):
            state = State.THERE
        elif row.state in (State.THERE, State.GONE):
            state = State.GONE
        elif row.state or all(code.surely_lacks(mention, homes) for code in codes):
            state = State.NEVER_SEEN
        else:
            continue
        if state != row.state:
            row.state, row.review = state, None
            row.save()
        yield row


@transaction.atomic
def _review(rule: Cell, gone: Collection[Reference]) -> bool:
    if not gone:
        return False
    waiting = Review.objects.open().filter(subject_id=rule.id, kind=DEAD).first()
    review = waiting or reviews.open_review(
        Actor(system_principal("scanner")),
        **concerning(rule),
        kind=DEAD,
        rank=RANK_OF_RULES,
        subject_id=rule.id,
        payload=payloads.about(rule.id, content=rule.content),
    )
    Reference.objects.filter(pk__in=[row.id for row in gone]).update(review=review)
    return not waiting


def raised_in(review: Review, rule: Cell) -> list[str]:
    ids = set(Reference.objects.filter(review=review).values_list("id", flat=True))
    return [mention.text for id, mention in named_in(rule).items() if id in ids]


def is_moot(review: Review, rule: Cell) -> bool:
    return not (rule.state.in_force and raised_in(review, rule))


def close_if_moot(review: Review) -> None:
    if is_moot(review, Cell.objects.get(pk=review.subject_id)):
        reviews.close_as_moot(review)
