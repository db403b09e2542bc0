"""The record of the tool calls that met a guard. The client decides, and reports here when it can."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance import access, audit, constitution, end_users
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound
from governance.locks import hold_lock
from governance.models import Review
from governance.payloads import ERASED, redacted
from governance.sql import insert
from governance.text import canonical_json, nfc
from governance.text_search import containing
from memory.models import CellVersion, Violation
from openmemo.guards.records import recorded_form
from openmemo.rules.tags import fold


@dataclass(frozen=True)
class ReportedCall:
    """One call, as its client tells it. Each match has `rule_id`, `version`, `guard` and `action`."""

    id: UUID
    outcome: str
    matches: Sequence[Mapping[str, Any]]
    detail: str
    tool: str = ""
    folder: str = ""
    digest: str = ""
    project: str = ""
    host: str = ""
    exception_id: UUID | None = None
    made_at: datetime | None = None


def fingerprint_of(actor: Actor, digest: str) -> str:
    """Keyed, so that a masked password cannot be guessed from it."""
    call = canonical_json([actor.principal.pk, actor.session_id, digest])
    return salted_hmac("guarded call", call, algorithm="sha256").hexdigest() if digest else ""


def record(*, actor: Actor, report: ReportedCall) -> bool:
    """Store a row for each rule that the call met, and return False if they were there. Raises NotFound or Invalid."""
    with audit.refusals(actor, "guard.report"), transaction.atomic():
        actor.require_writer()
        actor = end_users.enrolled(actor)
        hold_lock(f"violation {report.id}")
        if earlier := Violation.objects.filter(pk=report.id).first():
            if earlier.actor_id != actor.principal.pk:
                raise Conflict("That id is taken. Give each call a new one.", code="duplicate")
            return False
        _settle_exception(actor, report)
        shared = actor.attribution_with_user | {
            "call_id": report.id,
            "created_at": report.made_at or timezone.now(),
            "detail": recorded_form(nfc(report.detail)),
            "fingerprint": fingerprint_of(actor, report.digest),
            "project": fold(report.project)[:200],
            **{name: getattr(report, name) for name in ("outcome", "tool", "folder", "host", "exception_id")},
        }
        rows = [
            Violation(
                **shared,
                id=uuid5(report.id, str(match["rule_id"])) if place else report.id,
                rule_id=match["rule_id"],
                rule_version=match["version"],
                guard=match["guard"],
                action=match["action"],
            )
            for place, match in enumerate(_genuine(actor, report.matches))
        ]
        action = f"guard.{report.outcome}"
        insert(rows, [audit.event(actor, action, row.rule_id, version=row.rule_version) for row in rows])
    return True


def _genuine(actor: Actor, matches: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Those of a guard that the caller could once read. The rule may have gone during an outage."""
    named = Q(*(Q(cell=match["rule_id"], number=match["version"]) for match in matches), _connector=Q.OR)
    versions = CellVersion.objects.filter(named, access.readable(actor), status="active", guards__isnull=False)
    guards = {(rule, number): found or () for rule, number, found in versions.values_list("cell", "number", "guards")}
    known = {m["rule_id"]: m for m in matches if m["guard"] in guards.get((m["rule_id"], m["version"]), ())}
    if not known:
        raise NotFound("There is no such rule, or it had no such guard at that version.")
    return list(known.values())


def _settle_exception(actor: Actor, report: ReportedCall) -> None:
    """An allowed call must have used one. One that was used for a call that was stopped even so is given back."""
    theirs = Review.objects.filter(details__used_by=str(report.id), details__agent=str(actor.principal.pk))
    if report.outcome == Violation.Outcome.ALLOWED:
        if not theirs.filter(pk__in=[report.exception_id]).exists():
            raise Invalid(exception_id="An allowed call must name the exception that it used.")
    elif report.exception_id:
        raise Invalid(exception_id="Only an allowed call names an exception.")
    else:
        for review in theirs.filter(fingerprint=fingerprint_of(actor, report.digest)).select_for_update(no_key=True):
            del review.details["used_at"], review.details["used_by"]
            review.save(update_fields=["details"])


def visible_to(actor: Actor) -> QuerySet[Violation]:
    found = Violation.objects.select_related("actor").filter(access.done_by(actor), access.key_of(actor))
    # A member's pages quote each rule as it is now.
    return found.filter(access.readable(actor, "rule__")) if actor.is_person else found


def counts_by_rule() -> dict[UUID, int]:
    return dict(Violation.objects.values_list("rule").annotate(Count("pk")))


def beside(rule_ids: Collection[UUID]) -> QuerySet[Violation]:
    """Those of these rules, and the rows that the same calls left under other rules."""
    return Violation.objects.filter(call_id__in=Violation.objects.filter(rule__in=rule_ids).values("call_id"))


def erase(violations: QuerySet[Violation], text: str) -> int:
    """Remove `text` from them, or with none, all that the agent wrote. Return how many changed."""
    if not text:
        return violations.update(detail=ERASED, folder="", fingerprint="")
    changed = []
    for row in (
        violations.filter(containing(nfc(text), "detail", "folder", "session_id"))
        .only("detail", "folder", "session_id")
        .iterator()
    ):
        if (after := redacted(before := [row.detail, row.folder, row.session_id], text)) != before:
            row.detail, row.folder, row.session_id, row.fingerprint = after[0], after[1], after[2][:200], ""
            changed.append(row)
    return Violation.objects.bulk_update(changed, ["detail", "folder", "session_id", "fingerprint"], 500)


def drop_old() -> int:
    if not (days := constitution.current().retention.violations):
        return 0
    old = Violation.objects.filter(created_at__lt=timezone.now() - timedelta(days=days))
    return Violation.objects.filter(pk__in=old.values("pk")[:5000]).delete()[0]
