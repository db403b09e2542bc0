import math
from typing import Any

from django.conf import settings
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from governance.models import Key
from governance.sql import fetch

COUNT_REQUEST = """
    INSERT INTO governance_keyusage AS usage (key_id, window_start, requests, last_used_at)
    VALUES (%s, now(), 1, now())
    ON CONFLICT (key_id) DO UPDATE SET
        requests = CASE WHEN usage.window_start > now() - make_interval(secs => %s)
            THEN usage.requests + 1 ELSE 1 END,
        window_start = CASE WHEN usage.window_start > now() - make_interval(secs => %s)
            THEN usage.window_start ELSE now() END,
        last_used_at = now()
    RETURNING requests, extract(epoch FROM now() - window_start)
"""


class KeyThrottle(BaseThrottle):
    """Counts in the database, so that the limit is the same however many processes serve."""

    def allow_request(self, request: Request, view: Any) -> bool:
        if not isinstance(request.auth, Key):
            return True
        allowed, seconds = settings.RATE_LIMIT or (math.inf, 60)
        [[requests, elapsed]] = fetch(COUNT_REQUEST, [request.auth.pk, seconds, seconds])
        if requests > allowed:
            raise Throttled(max(1, seconds - elapsed), f"This key may make {allowed} requests in {seconds} s.")
        return True
