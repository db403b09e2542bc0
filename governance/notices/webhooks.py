"""Webhooks: setting them up, and what is queued for them."""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from governance import audit, ownership, schedules
from governance.absolute_urls import public_url
from governance.actors import Actor
from governance.errors import Invalid, NotFound
from governance.models import Notice, Review, Webhook
from governance.notices import delivery

OPENED, DECIDED = "review.opened", "review.decided"
EVENTS = {OPENED: "A review opens", DECIDED: "A review is decided"}
ADDRESS = re.compile(r"https?://([\w.-]+|\[[\w:.]+\])(:\d{1,5})?([/?][!-~]*)?", re.ASCII)


def create(*, actor: Actor, url: str, events: Collection[str], project: str = "") -> Webhook:
    """With a project, it hears only of that one's reviews. Only admins choose where the server sends requests."""
    with audit.refusals(actor, "webhook.create"), transaction.atomic():
        actor.require_admin("set up webhooks")
        project = ownership.project_name(project) if project.strip() else ""
        if not (found := ADDRESS.fullmatch(url)):
            raise Invalid(url="Must look like https://hooks.example.com/path, with no user name in it.")
        try:
            urlsplit(url).port  # noqa: B018
        except ValueError as error:
            raise Invalid(url="Its host or its port is not valid.") from error
        if delivery.is_link_local_host(found[1].strip("[]")):
            raise Invalid(url=delivery.OFF_LIMITS)
        alike = Webhook.objects.filter(url=url, events__overlap=list(events))
        if (alike.filter(project__in=["", project]) if project else alike).exists():
            raise Invalid(url="A webhook already sends that to this address.")
        webhook = Webhook.objects.create(url=url, events=sorted(events), project=project)
        audit.record(actor, "webhook.create", webhook.id, host=str(webhook))
    return webhook


def _get(actor: Actor, webhook_id: UUID) -> Webhook:
    actor.require_admin("set up webhooks")
    if not (webhook := Webhook.objects.filter(pk=webhook_id).first()):
        raise NotFound("There is no such webhook.")
    return webhook


def delete(*, actor: Actor, webhook_id: UUID) -> None:
    with audit.refusals(actor, "webhook.delete", webhook_id), transaction.atomic():
        webhook = _get(actor, webhook_id)
        audit.record(actor, "webhook.delete", webhook_id, host=str(webhook))
        webhook.delete()


def test(*, actor: Actor, webhook_id: UUID) -> None:
    with audit.refusals(actor, "webhook.test", webhook_id):
        _queue([_get(actor, webhook_id)], "test", f"{actor.principal} is testing this webhook.", "/", {})


def listening_for(event: str, review: Review) -> list[Webhook]:
    # The lock keeps one from being deleted under the write that this is part of.
    query = "SELECT * FROM governance_webhook WHERE %s = ANY(events) AND gone_at IS NULL FOR KEY SHARE"
    return [webhook for webhook in Webhook.objects.raw(query, [event]) if webhook.project in ("", *review.projects)]


def announce(webhooks: Collection[Webhook], review: Review, label: str) -> None:
    about = f"{label} from {review.actor}" + (f" in {', '.join(review.projects)}" if review.projects else "")
    choice = review.action.replace("_", " ")
    message = f"{about} waits for review." if review.is_open else f"{about}: {review.closed_by} chose “{choice}”."
    data = {
        "id": str(review.id),
        "kind": review.kind,
        "status": review.status,
        "action": review.action or None,
        "opened_by": review.actor.name,
        "closed_by": review.closed_by.name if review.closed_by else None,
        "projects": review.projects,
    }
    _queue(webhooks, OPENED if review.is_open else DECIDED, message, review.get_absolute_url(), data)


def _queue(webhooks: Collection[Webhook], event: str, message: str, path: str, data: dict[str, Any]) -> None:
    # An agent chooses its own name, which may not mention a whole channel.
    text = message.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")
    body = {"type": event, "timestamp": timezone.now().isoformat(), "data": data | {"url": public_url(path)}}
    body["text"] = f"{text} {public_url(path)}"
    now = timezone.now()
    Notice.objects.bulk_create(
        Notice(webhook=webhook, body=body, due_at=max(now, webhook.paused_until or now)) for webhook in webhooks
    )
    transaction.on_commit(lambda: schedules.wake(delivery.JOB))
