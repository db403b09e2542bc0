"""Agents and their keys."""

import json
import shlex
from datetime import timedelta
from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from governance import keys
from governance.absolute_urls import absolute_url
from governance.actors import Actor
from governance.errors import Invalid, Refusal
from governance.forms import Form, Lines, TagList, add_refusal
from governance.models import Agent, Key, ReservedName
from governance.views import shown_once
from governance.views.base import dashboard, form_status, open_to_members, posted, report


class KeyForm(Form):
    kind = forms.ChoiceField(
        label="For",
        choices=[
            (Key.Kind.AGENT, "One agent"),
            (Key.Kind.ANY_AGENT, "A backend that hosts many agents"),
            (Key.Kind.PERSONAL, "Myself"),
            (Key.Kind.SYNC, "Syncing one project's files from CI"),
        ],
    )
    agent = forms.CharField(label="Agent's name", required=False, help_text="A new name creates the agent.")
    label = forms.CharField(required=False, help_text="Where the key will be used.")
    projects = Lines(help_text="Limit the key to these, one on each line.")
    fixed_tags = TagList(help_text="Added to every context that it asks for.")
    default_visibility = forms.ChoiceField(
        label="Its writes are",
        required=False,
        choices=[("", "Private, unless it says otherwise"), ("shared", "Shared, unless it says otherwise")],
    )
    manages_end_users = forms.BooleanField(label="It may export and erase end users", required=False)
    days = forms.IntegerField(label="Expires after (days)", required=False, min_value=1, max_value=36500)

    def create(self, actor: Actor) -> tuple[Key, str]:
        options = dict(self.cleaned_data)
        kind, agent, days = options.pop("kind"), options.pop("agent"), options.pop("days")
        if agent and kind != Key.Kind.AGENT:
            raise Invalid(agent="Only a key for one agent has a name here.")
        if kind == Key.Kind.SYNC:
            if len(options["projects"]) != 1:
                raise Invalid(projects="Name the one project that it syncs.")
            options["sync"] = options.pop("projects")[0]
        return keys.create_key(
            actor=actor,
            agent_name=agent if kind == Key.Kind.AGENT else None,
            person=actor.principal.person if kind == Key.Kind.PERSONAL else None,
            expires_at=timezone.now() + timedelta(days=days) if days else None,
            **options,
        )


def _curl_example(request: HttpRequest, key: Key, secret: str) -> str:
    if key.kind == Key.Kind.SYNC:
        return f"OPENMEMO_URL={shlex.quote(absolute_url(request, '/'))} OPENMEMO_API_KEY={secret} openmemo sync-rules ."
    body = {"text": "Deploy the billing service"} | ({"agent_id": "my-agent"} if key.principal is None else {})
    return " \\\n  ".join(
        [
            f"curl {shlex.quote(absolute_url(request, '/api/v1/context'))}",
            f"-H 'Authorization: Bearer {secret}'",
            "-H 'Content-Type: application/json'",
            f"-d {shlex.quote(json.dumps(body))}",
        ]
    )


@dashboard
def agents(request: HttpRequest, actor: Actor) -> HttpResponse:
    for_sync = {"kind": Key.Kind.SYNC, "projects": request.GET["sync"]} if "sync" in request.GET else {}
    form, refusal = KeyForm(posted(request), initial=for_sync), None
    if form.is_valid():
        try:
            key, secret = form.create(actor)
            example = _curl_example(request, key, secret)
            return shown_once.redirect_with(request, "agents", holder=key.holder, secret=secret, example=example)
        except Refusal as error:
            add_refusal(form, refusal := error)
    all_keys = Key.objects.select_related("principal__responsible", "usage", "refused")
    all_keys = all_keys.order_by("-revoked_at", "-created_at")
    hosted = Agent.objects.filter(~Exists(Key.objects.filter(principal=OuterRef("pk"))))
    reserved = ReservedName.objects.exclude(handle__in=Agent.objects.exclude(keys=None).values("handle"))
    hosted = hosted.exclude(handle__in=reserved.values("handle"))
    context = {
        "form": form,
        "created": shown_once.received(request),
        "keys": Paginator(all_keys, 50).get_page(request.GET.get("page")),
        "hosted": hosted[:100],
        "hosted_count": hosted.count(),
        "reserved": reserved[:1000],
    }
    return render(request, "governance/agents.html", context, status=form_status(request, refusal))


@require_POST
@open_to_members
def revoke(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    key = get_object_or_404(Key.objects.filter(**{} if actor.reads_all else {"principal__in": actor.own_agents}), pk=id)
    revoked = keys.revoke_key(actor=actor, key=key)
    report(request, revoked, f"Revoked {key}. Its next request will be refused.", f"{key} was revoked already.")
    return redirect("people" if "from_people" in request.POST else "agents" if actor.reads_all else "connect")


@require_POST
@dashboard
def release(request: HttpRequest, actor: Actor) -> HttpResponse:
    released = keys.release_names(actor=actor, handles=request.POST.getlist("handle"))
    report(request, released, f"Any-agent keys can now act as {', '.join(released)}.", "Tick the agents first.")
    return redirect("agents")
