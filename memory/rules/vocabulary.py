"""The vocabulary that tags are detected with: the admins' entries, and the triggers of the rules in force."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from uuid import UUID

from django.db import transaction
from django.db.models import Func

from governance import audit, tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.text import clean_name
from memory.domain.globs import clean_globs
from memory.models import Cell, VocabularyEntry
from memory.storage import rulebook
from openmemo.rules.detection import Cue, Detector


def listed_cues() -> list[Cue]:
    return [Cue(str(entry), entry.words, tuple(entry.paths)) for entry in VocabularyEntry.objects.all()]


@lru_cache(maxsize=1)
def _detector(revision: UUID) -> tuple[Detector, set[str]]:
    listed = listed_cues()
    in_use = Cell.objects.in_force().annotate(tag=Func("tags", function="unnest")).values_list("tag", flat=True)
    unlisted = map(Cue, tags.within(in_use.distinct(), *tags.TRIGGERING))
    return Detector([*listed, *unlisted]), {cue.tag for cue in listed}


def detect(text: str, files: Collection[str]) -> tuple[set[str], set[str]]:
    """The tags found, and those of them that only some rule knows, which may be hidden from the caller."""
    if not text and not files:
        return set(), set()
    finder, listed = _detector(rulebook.revision())
    found = finder.detect(text, files)
    return found, found - listed


def save_entry(
    *, actor: Actor, entry: VocabularyEntry, dimension: str, value: str, words: Iterable[str], paths: Iterable[str]
) -> None:
    """Create or change a vocabulary entry, as an admin. Raises Invalid if its tag already has one."""
    with audit.refusals(actor, "vocabulary.save", entry.id), transaction.atomic():
        actor.require_admin("edit the vocabulary")
        rulebook.advance()
        entry.dimension, _, entry.value = tags.make(dimension, value, "value").partition(":")
        entry.words = sorted({clean_name("words", word) for word in words})
        entry.paths = list(clean_globs(paths))
        if VocabularyEntry.objects.filter(dimension=entry.dimension, value=entry.value).exclude(pk=entry.pk):
            raise Invalid(value="This tag already has an entry.")
        entry.save()
        audit.record(actor, "vocabulary.save", entry.id, tag=str(entry), words=entry.words, paths=entry.paths)


def delete_entry(*, actor: Actor, entry: VocabularyEntry) -> None:
    with audit.refusals(actor, "vocabulary.delete", entry.id), transaction.atomic():
        actor.require_admin("edit the vocabulary")
        rulebook.advance()
        audit.record(actor, "vocabulary.delete", entry.id, tag=str(entry), words=entry.words, paths=entry.paths)
        entry.delete()
