"""Beliefs' part in an erasure."""

from collections.abc import Collection, Iterable
from uuid import UUID

from beliefs.models import Belief, Evidence
from governance.models import Payload
from governance.text_search import containing
from memory.safety.erasure import ErasureHook
from memory.safety.mentions import LISTED


def _citing(cell_ids: Collection[UUID]) -> Iterable[Payload]:
    return Payload.objects.filter(pk__in=Evidence.objects.filter(cell__in=cell_ids).values("payload"))


def _mentions(text: str) -> list[str]:
    found = Belief.objects.filter(containing(text, "claim", "evidence__payload__content", "evidence__session_id"))
    return [belief.get_absolute_url() for belief in found.distinct()[:LISTED]]


EVIDENCE = ErasureHook(_citing, _mentions, needed=["source_ref"])
