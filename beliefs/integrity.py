"""Whether beliefs and their evidence are still what their history says."""

from collections.abc import Iterator

from django.db.models import Prefetch

from beliefs import reads, store
from beliefs.models import Belief, BeliefVersion, Evidence
from governance.history import first_broken_link


def verify() -> Iterator[tuple[Belief, str]]:
    versions = Prefetch("versions", BeliefVersion.objects.select_related("payload").order_by("number"))
    evidence = Prefetch("evidence", Evidence.objects.select_related("payload"))
    for belief in Belief.objects.prefetch_related(versions, evidence).iterator(500):
        # Once more, since it may have changed between the reads.
        if _fault_in(belief) and (
            fault := _fault_in(Belief.objects.prefetch_related(versions, evidence).get(pk=belief.pk))
        ):
            yield belief, fault


def _fault_in(belief: Belief) -> str:
    versions = list(belief.versions.all())
    if broken := first_broken_link(versions) or (len(versions) + 1 if len(versions) < max(belief.version, 1) else None):
        return f"version {broken} is missing or altered"
    last, text = versions[-1], store.payload_of(belief)
    sealed = (last.hash, last.columns(), last.payload.content, last.payload.metadata_json, True)
    if sealed != (belief.version_hash, belief.columns(), text.content, text.metadata_json, reads.is_intact(belief)):
        return "it differs from its last version"
    seals = {version.evidence_id: version.evidence_seal for version in versions if version.evidence_id}
    return "" if seals == {item.id: item.seal() for item in belief.evidence.all()} else "its evidence was altered"
