"""What an operator's tools ask: whether this node lives, whether it is ready, and its figures."""

import logging
import os
import re
import time
import uuid
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from rest_framework.request import Request

from governance import schedules
from governance.api.base import KeyView
from governance.errors import Forbidden
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from memory import overview_counts
from memory.models import Cell, Receipt
from openmemo_site.logs import REQUEST_ID, route_of
from openmemo_site.middleware import Handler

log = logging.getLogger("openmemo.requests")

GIVEN_ID = re.compile(r"[0-9a-fA-F-]{8,36}")  # Nothing that could be a key, or words.
METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE")
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
REQUESTS = Histogram(
    "openmemo_request_seconds", "Requests to this node.", ["method", "route", "status"], buckets=BUCKETS
)


def observe(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        given, start = request.headers.get("X-Request-ID", ""), time.perf_counter()
        request.META["openmemo.id"] = request_id = given if GIVEN_ID.fullmatch(given) else uuid.uuid4().hex
        token = REQUEST_ID.set(request_id)
        try:
            response = handle(request)
            seconds, method = time.perf_counter() - start, request.method if request.method in METHODS else "other"
            REQUESTS.labels(method, route_of(request), response.status_code).observe(seconds)
            fields = {"status": response.status_code, "ms": round(seconds * 1000, 1)}
            log.info("%s %s", method, route_of(request), extra={"fields": fields})
        finally:
            REQUEST_ID.reset(token)
        response["X-Request-ID"] = request_id
        return response

    return middleware


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """It touches nothing, since restarting this process would not mend a database."""
    return JsonResponse(
        {"status": "ok", "service": "openmemo", "api_version": "v1", "engine_version": settings.VERSION}
    )


@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    """Whether rules can be delivered. That needs no model but leaves a receipt, so this writes one and undoes it."""
    with transaction.atomic():
        Receipt.objects.create(actor_id=uuid.uuid4(), cell_ids=[], versions=[])  # Only a commit checks the actor.
        transaction.set_rollback(True)
    return JsonResponse({"status": "ready"})


class Store(Collector):
    """The same from every node."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, tally, heartbeat = timezone.now(), overview_counts.current(), schedules.heartbeat()
        waiting = dict(Review.objects.waiting().values_list("kind").annotate(Count("pk")))
        oldest = Review.objects.waiting().aggregate(since=Min("created_at"))["since"] or now
        yield _gauge("reviews_waiting", "Reviews that wait.", "kind", dict.fromkeys(REVIEW_KINDS, 0) | waiting)
        yield _gauge("cells", "Active cells.", "stage", overview_counts.by_stage(tally))
        backlog = {name: tally.figures[name] for name in ("unembedded", "unchecked")}
        yield _gauge("backlog", "Work left.", "of", backlog)
        last_job = heartbeat.timestamp() if heartbeat else 0
        for name, description, value in [
            ("rules", "Rules in force.", Cell.objects.in_force().count()),
            ("oldest_review_seconds", "How long the oldest review has waited.", (now - oldest).total_seconds()),
            ("worker_heartbeat_timestamp_seconds", "When a worker last took a job.", last_job),
        ]:
            yield GaugeMetricFamily(f"openmemo_{name}", description, value)


def _gauge(name: str, description: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"openmemo_{name}", description, labels=[label])
    for label_value, value in values.items():
        family.add_metric([label_value], value)
    return family


class Metrics(KeyView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        self.read_query()
        if not self.actor.reads_all:
            raise Forbidden("These count every agent's memory, so they need a person's key. A viewer's will do.")
        (registry := CollectorRegistry()).register(Store())
        registry.register(MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY)
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
