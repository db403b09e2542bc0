"""Removing a leaked secret, or personal data, from a cell, its history and its copies."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import transaction
from django.db.models import Func, Q, Value

from governance import audit, payloads
from governance.actors import Actor
from governance.errors import Conflict, Invalid, Stale
from governance.extensions import ERASURE_HOOKS
from governance.models import Erasure, Payload, Review
from governance.models.history import digest_of
from governance.payloads import ERASED, redacted
from governance.secret_detection import masked
from memory.cells import store
from memory.cells.succession import stands_in_for
from memory.documents.reads import of_document
from memory.domain.imported_source import SOURCE
from memory.domain.passages import sentences, text_digest
from memory.domain.state import DOCUMENT, LIVE, PLACE, TIER, CellState, Status
from memory.guards import exceptions, violations
from memory.judge.statements import statements
from memory.models import Cell, CellVersion, Contradiction, Mirror, PairScore, RuleImport
from memory.safety.mentions import mentions
from memory.storage import index, reads, rulebook
from memory.storage.encryption_keys import payloads_of
from openmemo.guards.form import KINDS
from openmemo.rules.outline import own_text
from openmemo.rules.tags import fold

SHORTEST = 3
MOST_TEXTS = 5
LABELS = ("tags", "paths", "scene", "anchors", "guards", "session_id")


@dataclass(frozen=True)
class ErasureHook:
    """Another app's part."""

    copies: Callable[[Collection[UUID]], Iterable[Payload]]  # Of these cells.
    mentions: Callable[[str], Iterable[str]]  # The pages of its entries that hold this text.
    needed: Collection[str] = ()  # Names that its metadata cannot do without.


@dataclass(frozen=True)
class Erased:
    tombstone: Erasure
    cells: list[Cell]
    elsewhere: list[str]
    remains_in: list[str]  # Of the parts that cannot be erased, those that hold the text.


def preview(*, actor: Actor, cell_id: UUID) -> tuple[list[Cell], str]:
    """Return the cells that an erasure may rewrite, and a token for them as they are."""
    actor.require_admin("erase text")
    reached = Cell.objects.with_related().filter(pk__in=_with_copies(reads.get_cell(actor, cell_id)))
    return (cells := list(reached.order_by("sequence"))), _token_for(cells)


def _token_for(cells: Iterable[Cell]) -> str:
    return digest_of([[cell.id, cell.version] for cell in cells])[:32]


def erase(*, actor: Actor, cell_id: UUID, reason: str, text: str = "", token: str | None = None) -> Erased:
    """Erase `text` from a cell and its copies, which stay in use; without it, erase all and delete the cell.

    Raises Stale if they are no longer those of the preview that gave `token`.
    """
    with audit.refusals(actor, "cell.erase", cell_id), transaction.atomic():
        actor.require_admin("erase text")
        _validate(reason, text)
        rulebook.lock()
        locked = Cell.objects.with_related().select_for_update(no_key=True, of=["self"]).order_by("sequence")
        cells = list(locked.filter(pk__in=_with_copies(reads.get_cell(actor, cell_id))))
        if token not in (None, _token_for(cells)):
            raise Stale("The entry or its copies have changed since you saw them, so nothing was erased. Look again.")
        spared = [cell for cell in cells if not text and cell.id != cell_id and _has_diverged(cell)]
        cells = [cell for cell in cells if cell not in spared]
        ids = [cell.id for cell in cells]
        texts = payloads_of(cells) | set(_notes_on_contradictions(ids))
        texts |= {payload for hook in ERASURE_HOOKS.values() for payload in hook.copies(ids)}
        requests = exceptions.requests_about(ids)  # One for several rules is filed under the first.
        texts |= {*payloads.beside([review.id for review in requests])}
        remains_in, in_calls = _labels_containing(text, ids), violations.erase(violations.beside(ids), text)
        if text and not in_calls and not any(_contains(payload, text) for payload in texts):
            labels = " and ".join(remains_in)
            only = labels and f"That text is only in this entry's {labels}, which cannot be erased."
            raise Conflict(only or "No version of this entry has that text.", code="nothing_to_erase")
        sought = {text} if text else _texts_of(next(cell for cell in cells if cell.id == cell_id))
        digests = {digest for payload in texts for digest in vector_digests(payload.content)}
        for cell in cells:  # First, while the cell still agrees with its last version.
            _keep_from_syncs(cell)
            store.change(store.Step(actor, cell, _erased_state(cell, text), "erased", reason))
        tombstone = payloads.erase(
            actor=actor,
            subject_id=cell_id,
            reason=payloads.about(cell_id, reason=reason),
            text=text,
            payloads=Payload.objects.filter(pk__in=[payload.pk for payload in texts]).select_for_update(no_key=True),
            kept={name for hook in ERASURE_HOOKS.values() for name in hook.needed},
        )
        requests.update(fingerprint="")
        _drop_derived_data(cells, digests)
        _drop_imports_with({*sought, *map(str, ids)})
    elsewhere = [cell.get_absolute_url() for cell in spared] + [url for part in sought for url in mentions(part)]
    own = {cell.get_absolute_url() for cell in cells}
    return Erased(tombstone, cells, [url for url in dict.fromkeys(elsewhere) if url not in own], remains_in)


def _texts_of(cell: Cell) -> set[str]:
    """What to look for elsewhere when all of it is erased."""
    newest = cell.versions.select_related("payload").order_by("-number")[:MOST_TEXTS]
    return {text for version in newest if len(text := version.payload.content.strip()) >= SHORTEST} - {ERASED}


def _validate(reason: str, text: str) -> None:
    if not reason.strip():
        raise Invalid(reason="Say why, for the tombstone.")
    if text and (len(text.strip()) < SHORTEST or text.lower() in ERASED):
        raise Invalid(text=f"Give at least {SHORTEST} characters, or none to erase everything.")
    if text and redacted(reason, text) != reason:
        raise Invalid(reason="The reason is kept, so it may not hold the text.")


def _with_copies(cell: Cell) -> set[UUID]:
    """It, and the rewordings that were folded into it or that it was folded into; or the chunks that it heads."""
    if cell.metadata.get(TIER) == DOCUMENT:
        return {cell.id, *Cell.objects.filter(of_document(cell)).values_list("pk", flat=True)}
    found, level = set(), {cell.id}
    while level:
        found |= level
        merged = CellVersion.objects.filter(Q(cell__in=level) | Q(cell__superseded_by__in=level), change="merged")
        level = {pk for pair in merged.values_list("cell", "superseded_by") for pk in pair if pk} - found
    return found


def _has_diverged(copy: Cell) -> bool:
    """It is now more than a copy, so erasing all of it is a decision of its own."""
    rewritten = any(version.payload.content != copy.content for version in copy.versions.all())
    return TIER not in copy.metadata and (copy.is_locked or rewritten)


def vector_digests(text: str) -> set[UUID]:
    """The judge keeps a vector of each statement too, and in release 0.1.0 it kept one of each sentence."""
    parts = [text, text.strip(), *(text[start:end] for start, end in sentences(text))]
    return set(map(text_digest, [*parts, *(statement.text for statement in statements(masked(text)))]))


def _notes_on_contradictions(ids: Collection[UUID]) -> Iterable[Payload]:
    """Such a review is filed under the newer cell."""
    return Payload.objects.filter(pk__in=Contradiction.objects.filter(older__in=ids).values("review__note"))


def _contains(payload: Payload, text: str) -> bool:
    return redacted(whole := [payload.content, payload.reason, payload.metadata], text) != whole


def _labels_containing(text: str, ids: Collection[UUID]) -> list[str]:
    """They are sealed into each version, and kept with each proposed edit. With no text, any label counts."""
    versions = CellVersion.objects.filter(cell__in=ids)
    held: list[Mapping[str, object]] = list(
        versions.values("tags", "paths", "anchors", "guards", "session_id").distinct()
    )
    held += [{"scene": scene} for scene in versions.values_list("scene__name", "scene__description").distinct()]
    held += filter(None, Review.objects.filter(subject_id__in=ids).values_list("details__changes", flat=True))
    words = {name: [word for row in held for word in _words_in(row.get(name))] for name in LABELS}
    return [name for name in LABELS if any(fold(text) in fold(word) for word in words[name])]


def _words_in(label: object) -> list[str]:
    if isinstance(label, dict):  # A guard; or an anchor, whose hashes are nobody's text.
        return _words_in([label.get(name) for name in (*PLACE, *KINDS)])
    if isinstance(label, list | tuple):
        return [word for part in label for word in _words_in(part)]
    return [str(label)] if label else []


def _erased_state(cell: Cell, text: str) -> CellState:
    if not text:
        return replace(cell.state, content=ERASED, metadata={}, status=Status.DELETED)
    state = replace(cell.state, content=redacted(cell.content, text), metadata=redacted(cell.metadata, text))
    twins = Cell.objects.filter(identity=state.identity(cell.owner_id), status__in=LIVE).exclude(pk=cell.pk)
    if not (twin := state.status in LIVE and twins.first()):
        return state
    if state.status == Status.ACTIVE and not (state.lapsed or stands_in_for(twin, state)):
        raise Conflict(f"That would give this entry the text of {twin.id}. Edit or delete one of them first.")
    return replace(state, status=Status.DELETED)


def _drop_derived_data(cells: list[Cell], digests: Collection[UUID]) -> None:
    """Drop or rebuild what was computed from the text."""
    for cell in cells:
        index.rebuild(cell)
    index.drop_unused_vectors(digests)
    Review.objects.filter(subject_id__in=[cell.id for cell in cells]).update(fingerprint="")
    PairScore.objects.exclude(note="").update(note="")


def _drop_imports_with(texts: Collection[str]) -> None:
    for row in RuleImport.objects.unaccepted():
        if row.is_unreadable or any(redacted(plan := row.plan, text) != plan for text in texts):
            row.delete()
    for mirror in Mirror.objects.all():
        if any(redacted(files := mirror.files, text) != files for text in texts):
            Mirror.drop_files(pk=mirror.pk)


def _keep_from_syncs(cell: Cell) -> None:
    """Its file may still have it, and once it is erased, nothing else would tell the next sync so."""
    if isinstance(source := cell.metadata.get(SOURCE), dict):
        mirror = Mirror.objects.filter(project=source.get("project"))
        for digest in (str(source.get("digest")), Mirror.digest_of(own_text(cell))):
            mirror.update(erased=Func("erased", Value(digest), function="array_append"))
        Mirror.drop_files(project=source.get("project"))


def wholly_erased(ids: Collection[UUID]) -> set[UUID]:
    erased = CellVersion.objects.filter(cell__in=ids, change="erased", status=Status.DELETED).select_related("payload")
    return {version.cell_id for version in erased if version.payload.content == ERASED}
