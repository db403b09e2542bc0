import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from governance import outages


def failure(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    """A page for browsers and JSON for programs. Neither needs the database."""
    if request.path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
        return JsonResponse({"error": message, "code": code}, status=status)
    return HttpResponse(render_to_string("error.html", {"message": message, "status": status}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 400, "invalid", "The request is malformed, or has too many parameters.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 403, "forbidden", str(exception) or "Your role does not allow this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This form has expired, or came from another site. Copy any text you typed and reload the page."
    return failure(request, 403, "csrf", message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    hint = " Routes have no trailing slash." if request.path.endswith("/") else ""
    return failure(request, 404, "not_found", f"There is nothing at this address.{hint}")


def server_error(request: HttpRequest) -> HttpResponse:
    if (error := sys.exception()) and outages.is_outage(error):
        response = failure(request, 503, "unavailable", outages.report(error))
        response["Retry-After"] = "5"
        return response
    return failure(request, 500, "server_error", "The server failed. Its log, logs/web.log, has the cause.")
