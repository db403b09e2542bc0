"""MCP over streamable HTTP. It keeps no sessions, so any web process can take any request, under that request's key."""

import io
import secrets
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from governance import lanes
from governance.api.authentication import secret_in
from governance.errors import Busy
from openmemo.credentials import Credentials, require_agent_key
from openmemo.errors import NotConfigured, Refused, Unreachable
from openmemo.memory import Memory
from openmemo.tools import call_tool
from openmemo.transport import API, Answer, Request, Transport, encoded
from openmemo_site.admission import lane_for

LONGEST = 60
SESSION = "Mcp-Session-Id"
handler = cache(WSGIHandler)


class InProcess(Transport):
    """Calls the API on this thread. Over a socket, a busy server's threads would all wait for each other."""

    def __init__(self, outer: HttpRequest) -> None:
        secret = secret_in(outer.headers.get("Authorization", ""))
        super().__init__(Credentials("The server", secret), timeout=0)
        self.outer = outer

    def answer_to(self, request: Request, deadline: float, *, watch: bool) -> Answer:
        path, _, query = request.target.partition("?")
        body = b"" if request.body is None else encoded(request.body)
        inner = {"REQUEST_METHOD": request.method, "PATH_INFO": unquote(path, "latin-1"), "QUERY_STRING": query}
        content = {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(body)), "wsgi.input": io.BytesIO(body)}
        try:
            if path != f"{API}whoami":  # Every exchange begins with it.
                lanes.move_to(lane_for(request.method, path, len(body)), holds_no_locks=True)
        except Busy as busy:
            return Answer(busy.status, encoded(busy.as_dict()), str(busy.wait))
        response = handler().get_response(WSGIRequest(self.outer.META | inner | content | {"HTTP_ACCEPT": "*/*"}))
        return Answer(response.status_code, response.getvalue(), response.get("Retry-After", ""))


@csrf_exempt
@require_POST
def mcp(request: HttpRequest) -> HttpResponse:
    """`?project=` names the project, `?user_id=` the one end user, and `?agent_id=` the agent of an any-agent key."""
    own_origin = settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
    if request.headers.get("Origin", own_origin).lower() != own_origin:
        return _refusal(403, "This origin is not allowed. OPENMEMO_PUBLIC_URL names the one that is.")
    named = {name: request.GET.get(name) for name in ("agent_id", "user_id", "project", "session_id")}
    named["session_id"] = named["session_id"] or request.headers.get(SESSION)
    try:
        memory = Memory(transport=(transport := InProcess(request)), offline=False, **named)  # type: ignore[arg-type]
        memory.host = "mcp"
        memory.fetch("whoami")
        require_agent_key(transport.credentials)
    except NotConfigured as error:
        return _refusal(403, str(error))
    except (Refused, Unreachable) as error:
        response = _refusal(error.status or 503, str(error))
        if error.status == 401:
            response["WWW-Authenticate"] = "Bearer"
        if isinstance(error, Unreachable) and error.retry_after:
            response["Retry-After"] = f"{error.retry_after:.0f}"
        return response
    headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in request.headers.items()]
    response = async_to_sync(exchange)(memory, headers, request.body)
    if b'"initialize"' in request.body and SESSION not in request.headers:
        response[SESSION] = f"mcp-{secrets.token_hex(6)}"  # Only a name for receipts.
    return response


def _refusal(status: int, message: str) -> HttpResponse:
    """As JSON-RPC, or a client shows no cause."""
    return JsonResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}, status=status)


async def exchange(memory: Memory, headers: list[tuple[bytes, bytes]], body: bytes) -> HttpResponse:
    # Late: the SDK takes a second to import, and many servers never need it.
    import anyio
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from openmemo.mcp_server import build_server

    response, unread = HttpResponse(), [{"type": "http.request", "body": body}]

    async def receive() -> Any:
        return unread.pop() if unread else await anyio.sleep_forever()

    async def send(message: Any) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", ()):
            response[name.decode()] = value.decode()
        response.write(message.get("body", b""))

    manager = StreamableHTTPSessionManager(
        build_server(sync_to_async(partial(call_tool, memory))),
        json_response=True,
        stateless=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b"", "headers": headers}
    async with manager.run():
        with anyio.move_on_after(LONGEST):  # A client may ask for a stream that never ends.
            await manager.handle_request(scope, receive, send)
    return response
