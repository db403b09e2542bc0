"""The worker sends each notice at least once, and tries again for about a day."""

import base64
import hmac
import ipaddress
import json
import smtplib
import socket
import time
from contextlib import suppress
from datetime import timedelta

import httpx
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.utils import timezone

from governance.models import Notice, Person, Webhook
from governance.retry_after import seconds_asked

JOB = "Send webhooks and email"
PAUSES = (1, 5, 30, 120, 360, 960)  # Minutes.
TIMEOUT, LONGEST_PAUSE = 10, 24 * 3600
KEPT_FOR = timedelta(days=14)
OFF_LIMITS = "That is a link-local address, where a cloud keeps its machines' credentials."


class Undelivered(Exception):
    def __init__(self, message: str, *, pause: float = 0, gone: bool = False) -> None:
        super().__init__(message)
        self.pause, self.gone = pause, gone


def waiting() -> int:
    return Notice.objects.exclude(due_at=None).count()


def send_next() -> int:
    now = timezone.now()
    # The attempt is counted first, so a second worker, or a crash, cannot repeat it at once.
    with transaction.atomic():
        due = Notice.objects.filter(due_at__lte=now).order_by("due_at")
        if not (notice := due.select_for_update(skip_locked=True).first()):
            Notice.objects.filter(due_at=None, created_at__lt=now - KEPT_FOR).delete()
            return 0
        again = now + timedelta(minutes=PAUSES[notice.attempts]) if notice.attempts < len(PAUSES) else None
        row = Notice.objects.filter(pk=notice.pk)
        row.update(attempts=notice.attempts + 1, due_at=again, error="It was interrupted.")
    try:
        if notice.webhook:
            _post(notice, notice.webhook)
        elif notice.person:
            _mail(notice, notice.person)
        row.update(due_at=None, error="")
        Webhook.objects.filter(notices=notice).exclude(gone_at=None).update(gone_at=None)
    except Undelivered as error:
        row.update(error=str(error)[:200])
        _stay_away(notice, error)
    return 1


def _stay_away(notice: Notice, error: Undelivered) -> None:
    """Or each of the others would wait out its own timeout, and hold up the worker."""
    now, others = timezone.now(), Notice.objects.filter(webhook=notice.webhook).exclude(due_at=None)
    if error.gone:  # As Standard Webhooks has it, the receiver wants no more.
        Webhook.objects.filter(notices=notice).update(gone_at=now)
        others.update(due_at=None, error=str(error))
    elif error.pause:
        until = now + timedelta(seconds=error.pause)
        others.filter(due_at__lt=until).update(due_at=until)
        Webhook.objects.filter(notices=notice).update(paused_until=until)
    else:
        others.filter(due_at__lte=now).update(due_at=now + timedelta(minutes=PAUSES[0]))


def is_link_local_host(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host.partition("%")[0])
        return (getattr(address, "ipv4_mapped", None) or address).is_link_local
    return False


def _signature_headers(webhook: Webhook, message_id: str, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has it."""
    stamp = str(int(time.time()))
    signature = hmac.digest(webhook.signing_key, f"{message_id}.{stamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": stamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _post(notice: Notice, webhook: Webhook) -> None:
    body = json.dumps(notice.body).encode()
    headers = _signature_headers(webhook, str(notice.id), body) | {"Content-Type": "application/json"}
    try:
        with suppress(socket.gaierror):  # Behind a proxy, this machine may resolve no names.
            if any(is_link_local_host(str(info[4][0])) for info in socket.getaddrinfo(str(webhook), None)):
                raise Undelivered(OFF_LIMITS)
        with httpx.stream("POST", webhook.url, content=body, headers=headers, timeout=TIMEOUT) as reply:
            if not reply.is_success:
                pause, gone = seconds_asked(reply, LONGEST_PAUSE), reply.status_code == httpx.codes.GONE
                raise Undelivered(f"It answered {reply.status_code}.", pause=pause, gone=gone)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        raise Undelivered(f"It cannot be reached ({type(error).__name__}).") from error


def _mail(notice: Notice, person: Person) -> None:
    try:
        if person.is_active and person.email and settings.EMAIL_HOST:
            send_mail(notice.body["subject"], notice.body["text"], None, [person.email])
    except (OSError, ValueError, smtplib.SMTPException) as error:
        raise Undelivered(f"The mail server failed ({type(error).__name__}).") from error
