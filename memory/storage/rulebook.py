"""The rule book's lock and revision."""

import uuid

from governance.sql import fetch
from memory.models import RuleBook


def revision() -> uuid.UUID:
    return fetch("SELECT revision FROM memory_rulebook", ())[0][0]


def lock() -> uuid.UUID:
    return RuleBook.objects.select_for_update().values_list("revision", flat=True).get()


def advance() -> None:
    RuleBook.objects.update(revision=uuid.uuid4())
