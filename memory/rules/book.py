"""The rule book's lock and revision."""

import uuid

from memory.models import RuleBook


def revision() -> uuid.UUID:
    return RuleBook.objects.values_list("revision", flat=True).get()


def lock() -> uuid.UUID:
    return RuleBook.objects.select_for_update().values_list("revision", flat=True).get()


def advance() -> None:
    RuleBook.objects.update(revision=uuid.uuid4())
