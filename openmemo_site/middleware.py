from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from openmemo_site.views import failure

Handler = Callable[[HttpRequest], HttpResponse]
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
DRAINED_AT_MOST = 256 * 1024 * 1024
# In MB. Base64 adds a third.
UPLOADS = {
    "/api/v1/documents": (68, "A document may have at most 50 MB."),
    "/documents": (200, "A document may have at most 50 MB, and one upload 200 MB."),
}
PROBES = ("/health", "/ready")


def limit_for(path: str) -> tuple[int, str]:
    """Return a path's limit on the body in bytes, and the message for one that is over it."""
    usual = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
    megabytes, message = UPLOADS.get(path, (usual, f"A request may have at most {usual} MB."))
    return megabytes << 20, message


def content_security_policy(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        # Swagger UI styles its elements inline.
        extra = "; style-src 'self' 'unsafe-inline'" if request.path == "/docs" else ""
        response.headers.setdefault("Content-Security-Policy", POLICY + extra)
        return response

    return middleware


def check_request(handle: Handler) -> Handler:
    """Refuse a wrong host or an oversized body before anything parses it, and say which it was."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path in PROBES:
            request.META["HTTP_HOST"] = "localhost"  # A load balancer asks a node by its address.
        try:
            request.get_host()
        except DisallowedHost:
            message = "This host name is not allowed. Set OPENMEMO_PUBLIC_URL on the server to the address in use."
            return failure(request, 400, "host_not_allowed", message)
        length = request.META.get("CONTENT_LENGTH") or "0"
        limit, too_large = limit_for(request.path)
        if length.isdecimal() and int(length) > limit:
            # Most clients send everything before they read, and would see only a broken connection.
            while int(length) <= DRAINED_AT_MOST and request.read(1 << 20):
                pass
            return failure(request, 413, "too_large", too_large)
        return handle(request)

    return middleware
