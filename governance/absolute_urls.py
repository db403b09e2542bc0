import os

from django.conf import settings
from django.http import HttpRequest


def absolute_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def public_url(path: str) -> str:
    """Return a path's full address, for the worker and commands, which have no request to go by."""
    return (settings.PUBLIC_URL or os.environ.get("OPENMEMO_SERVED_AT", "")) + path
