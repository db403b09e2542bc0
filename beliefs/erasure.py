"""Beliefs' part in an erasure."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import Q

from beliefs.models import Belief, Evidence
from governance.models import Payload
from memory.safety.erasure import LISTED, ErasureHook


def _citing(cell_ids: Collection[UUID]) -> Iterable[Payload]:
    return Payload.objects.filter(pk__in=Evidence.objects.filter(cell__in=cell_ids).values("payload"))


def _mentions(text: str) -> list[str]:
    found = Belief.objects.filter(Q(claim__icontains=text) | Q(evidence__payload__content__icontains=text))
    return [belief.get_absolute_url() for belief in found.distinct()[:LISTED]]


EVIDENCE = ErasureHook(_citing, _mentions, needed=["source_ref"])
