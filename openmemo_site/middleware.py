from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from governance.errors import Busy
from openmemo_site.admission import REFUSAL, limit_for
from openmemo_site.views import failure

Handler = Callable[[HttpRequest], HttpResponse]
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
PROBES = ("/health", "/ready")


def content_security_policy(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        # Swagger UI styles its elements inline.
        extra = "; style-src 'self' 'unsafe-inline'" if request.path == "/docs" else ""
        response.headers.setdefault("Content-Security-Policy", POLICY + extra)
        return response

    return middleware


def check_request(handle: Handler) -> Handler:
    """Refuse a wrong host, an oversized body or what was not admitted, before anything parses it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path in PROBES:
            request.META["HTTP_HOST"] = "localhost"  # A load balancer asks a node by its address.
        try:
            request.get_host()
        except DisallowedHost:
            message = "This host name is not allowed. Set OPENMEMO_PUBLIC_URL on the server to the address in use."
            return failure(request, 400, "host_not_allowed", message)
        if refusal := request.META.get(REFUSAL):
            response = failure(request, refusal.status, refusal.code, refusal.message)
            response["Retry-After"] = Busy.wait
            return response
        length = request.META.get("CONTENT_LENGTH") or "0"
        limit, too_large = limit_for(request.path)
        if length.isdecimal() and int(length) > limit:
            return failure(request, 413, "too_large", too_large)
        return handle(request)

    return middleware
