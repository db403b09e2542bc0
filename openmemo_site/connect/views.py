"""The Connect page, and what its command downloads."""

import shlex
from importlib.resources import files

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from governance import enrolment
from governance.absolute_urls import absolute_url
from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import Form, add_refusal
from governance.models import Key
from governance.views import shown_once
from governance.views.base import form_status, open_to_members, posted
from openmemo.credentials import is_loopback
from openmemo_site.connect import wheel

HOSTS = {
    "Rules on every turn": {
        "claude-code": "Claude Code",
        "codex": "Codex",
        "copilot": "Copilot CLI",
        "gemini": "Gemini CLI",
        "opencode": "OpenCode",
        "hermes": "Hermes Agent",
        "openclaw": "OpenClaw",
    },
    "Rules in the editor's own rule files": {"cursor": "Cursor", "vscode": "VS Code"},
    "Rules when the agent asks": {"claude-desktop": "Claude Desktop"},
    "Other": {"none": "Only the SDK and the command"},
}
FETCH = {"posix": "curl -fsSL {script} | python3 - {arguments}", "windows": "irm {script} | py - {arguments}"}


class ConnectForm(Form):
    agent = forms.CharField(label="Agent's name", help_text="Its writes and proposals carry this name.")
    host = forms.ChoiceField(label="It runs in", choices=HOSTS)
    system = forms.ChoiceField(label="On", choices={"posix": "macOS or Linux", "windows": "Windows, in PowerShell"})

    def command(self, actor: Actor, url: str) -> str:
        agent, host, system = (self.cleaned_data[name] for name in ("agent", "host", "system"))
        arguments = [url, enrolment.invite(actor=actor, agent_name=agent), *([] if host == "none" else [host])]
        return FETCH[system].format(script=shlex.quote(f"{url}/connect/install.py"), arguments=shlex.join(arguments))


@open_to_members
def connect(request: HttpRequest, actor: Actor) -> HttpResponse:
    url, windows = absolute_url(request, "/").rstrip("/"), "Windows" in request.headers.get("User-Agent", "")
    initial = {"agent": f"{actor.principal.name}-laptop", "system": "windows" if windows else "posix"}
    made = shown_once.received(request)
    form, refusal = ConnectForm(posted(request), initial=initial | made), None
    if form.is_valid():
        try:
            return shown_once.redirect_with(request, "connect", command=form.command(actor, url), **form.cleaned_data)
        except Refusal as error:
            add_refusal(form, refusal := error)
    own = Key.objects.filter(principal__responsible=actor.principal.person, revoked_at=None)
    context = {
        "form": form,
        "command": made.get("command"),
        "url": url,
        "only_here": is_loopback(url),
        "keys": own.select_related("principal", "usage").order_by("-created_at"),
    }
    return render(request, "connect.html", context, status=form_status(request, refusal))


@require_safe
def installer(request: HttpRequest) -> HttpResponse:
    return HttpResponse((files("openmemo") / "installer.py").read_bytes(), content_type="text/plain; charset=utf-8")


@require_safe
def current_wheel(request: HttpRequest) -> HttpResponse:
    """pip needs the version in the file's name."""
    return redirect("client_wheel", wheel.NAME)


@require_safe
def client_wheel(request: HttpRequest, name: str) -> HttpResponse:
    if name != wheel.NAME:
        raise Http404
    return HttpResponse(wheel.client_wheel(), content_type="application/zip")
