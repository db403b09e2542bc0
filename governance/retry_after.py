"""How long another server has asked us to stay away."""

import time

import httpx
from django.utils.http import parse_http_date_safe


def seconds_asked(reply: httpx.Response, most: float) -> float:
    """Return what `Retry-After` says, in seconds or as a date, up to `most`. 0 if it says nothing."""
    given = reply.headers.get("Retry-After", "").strip()
    seconds = (
        float(given) if given.isascii() and given.isdecimal() else (parse_http_date_safe(given) or 0) - time.time()
    )
    return min(max(seconds, 0), most)
