"""Beliefs in an export."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Prefetch
from rest_framework import serializers as s

from beliefs import index, pending, reads, store
from beliefs.models import WAITING, Belief, BeliefType, BeliefVersion, Evidence, Status
from governance import audit, tags
from governance.actors import Actor
from governance.api.fields import Choice, Flag, Fraction, Instant, JSONObject, Strings, TagMap, Text
from governance.errors import Invalid
from governance.models import Payload, Visibility
from governance.sql import insert
from governance.text import canonical_json
from memory.models import Cell
from memory.transfer.format import (
    AttributedRecord,
    BaseVersionRecord,
    ImportState,
    Json,
    PrincipalRecord,
    attribution_record,
    principal_record,
    require_in_order,
)

OF_BELIEF = ("id", "claim", "belief_type", "is_summary", "visibility", "labels", "source_agent")
OF_EVIDENCE = ["id", "source", "fingerprint", "supports", "weight", "reliability", "scope", "observed_at", "expires_at"]
OF_EVIDENCE += ["cell_id", "premise_id", "status", "since", "until"]


class EvidenceRecord(AttributedRecord):
    id = s.UUIDField()
    content = Text(allow_blank=True)
    metadata = JSONObject()
    source = s.UUIDField()  # type: ignore[assignment]
    fingerprint = Text(max_length=64)
    supports = Flag()
    weight = Fraction()
    reliability = Fraction()
    scope = Text(allow_blank=True, max_length=200)
    observed_at = Instant()
    expires_at = Instant(allow_null=True)
    cell_id = s.UUIDField(allow_null=True)
    premise_id = s.UUIDField(allow_null=True)
    status = Choice(Status.values)
    since = Instant(allow_null=True)
    until = Instant(allow_null=True)


class BeliefLink(BaseVersionRecord):
    status = Choice(Status.values)
    evidence_id = s.UUIDField(allow_null=True)


class BeliefRecord(s.Serializer):
    id = s.UUIDField()
    owner = PrincipalRecord()
    user_id = Text(allow_null=True, default=None, max_length=200)
    claim = Text()
    belief_type = Choice(BeliefType.values)
    is_summary = Flag()
    visibility = Choice(Visibility.values)
    tags = TagMap()
    labels = Strings(child=Text())
    source_agent = Text(allow_blank=True)
    evidence = EvidenceRecord(many=True)
    versions = BeliefLink(many=True, allow_empty=False)


class Beliefs:
    shape: type[s.Serializer] = BeliefRecord

    def records(self, **which: object) -> Iterator[Json]:
        versions = Prefetch("versions", BeliefVersion.objects.select_related("payload", "actor").order_by("number"))
        evidence = Evidence.objects.select_related("payload", "actor").order_by("created_at", "id")
        beliefs = (
            Belief.objects.filter(**which)
            .select_related("owner", "end_user")
            .prefetch_related(versions, Prefetch("evidence", evidence))
        )
        for belief in beliefs.order_by("sequence").iterator(500):
            yield {name: getattr(belief, name) for name in OF_BELIEF} | {
                "owner": principal_record(belief.owner),
                "user_id": belief.end_user and belief.end_user.user_id,
                "tags": tags.to_mapping(belief.tags),
                "evidence": [
                    {name: getattr(item, name) for name in OF_EVIDENCE}
                    | {"content": item.payload.content, "metadata": item.payload.metadata, **attribution_record(item)}
                    for item in belief.evidence.all()
                ],
                "versions": [
                    {
                        "version": link.number,
                        "change": link.change,
                        "reason": link.payload.reason,
                        **attribution_record(link),
                        "status": link.status,
                        "evidence_id": link.evidence_id,
                    }
                    for link in belief.versions.all()
                ],
            }

    def needs(self, record: Json) -> Iterable[tuple[Any, UUID]]:
        pointers = ((Cell, "cell_id"), (Belief, "premise_id"))
        return [(model, item[name]) for item in record["evidence"] for model, name in pointers if item[name]]

    def examine(self, record: Json, importing: ImportState) -> str:
        require_in_order(record["versions"])
        ids = [item["id"] for item in record["evidence"]]
        if sorted(ids) != sorted({link["evidence_id"] for link in record["versions"]} - {None}):
            raise Invalid(evidence="Must be exactly the items that the versions name.")
        for item in record["evidence"]:
            counted = item["status"] in (Status.ACTIVE, Status.RETRACTED)
            if not isinstance(item["metadata"].get("source_ref"), str) or (counted and not item["since"]):
                raise Invalid(evidence="Each needs a source_ref in its metadata, and `since` once it has counted.")
        if here := Belief.objects.filter(pk=record["id"]).values_list("version", flat=True).first():
            return "present" if here >= len(record["versions"]) else "kept"
        importing.note_access(record["owner"], record["tags"])
        if importing.seen.intersection(ids) or Evidence.objects.filter(pk__in=ids).exists():
            raise Invalid(evidence="Another belief has evidence of the same id.")
        importing.seen.update(ids)
        return "added"

    def add(self, record: Json, importing: ImportState) -> None:
        belief = Belief(**{name: record[name] for name in OF_BELIEF}, owner=importing.principal(record["owner"]))
        belief.end_user = importing.end_user(record["user_id"])
        belief.tags, belief.scope = list(record["tags"]), tags.scope_keys(record["tags"])
        belief.digest, belief.created_at = reads.digest_of_claim(belief.claim), record["versions"][0]["created_at"]
        items = {
            item["id"]: Evidence(
                **{name: item[name] for name in OF_EVIDENCE},
                **importing.attribution(item),
                belief=belief,
                payload=Payload(content=item["content"], metadata_json=canonical_json(item["metadata"])),
            )
            for item in record["evidence"]
        }
        versions = [_version_of(belief, link, items.get(link["evidence_id"]), importing) for link in record["versions"]]
        payloads = [*(version.payload for version in versions), *(item.payload for item in items.values())]
        event = audit.event(importing.actor, "belief.import", belief.id, version=belief.version)
        insert([belief], payloads, list(items.values()), versions, [event])
        index.row_for(belief, None, judged=False).save()  # The worker embeds it, and finds its rivals.
        importing.last.append(partial(_open_holds, belief, list(items.values())))


def _version_of(belief: Belief, given: Json, item: Evidence | None, importing: ImportState) -> BeliefVersion:
    belief.status = given["status"]
    version = BeliefVersion(
        **belief.columns(),
        **importing.attribution(given),
        belief=belief,
        number=given["version"],
        change=given["change"],
        evidence=item,
        evidence_seal=item.seal() if item else "",
        payload=store.payload_of(belief, given["reason"]),
    )
    version.seal(belief.version_hash)
    belief.version, belief.version_hash, belief.updated_at = version.number, version.hash, version.created_at
    return version


def _open_holds(belief: Belief, items: list[Evidence]) -> None:
    if belief.status in WAITING:
        pending.hold(Actor(belief.owner, end_user=belief.end_user), belief)
    for item in items:
        if item.status in WAITING and belief.status == Status.ACTIVE:
            pending.hold(Actor(item.actor, end_user=belief.end_user), item)
