"""The team: inviting people, and changing their roles."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from governance import people
from governance.absolute_urls import absolute_url
from governance.actors import Actor
from governance.errors import Invalid, Refusal
from governance.forms import Form, add_refusal, choices
from governance.models import Person, Role
from governance.sso import provider
from governance.views import shown_once
from governance.views.base import dashboard, form_status, posted, report


class InviteForm(Form):
    name = forms.CharField(max_length=150, help_text="They sign in with it. For single sign-on, their email address.")
    role = forms.ChoiceField(choices=choices(Role.values), initial=Role.MEMBER)


@dashboard
def team(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    form, refusal = InviteForm(None if id else posted(request)), None
    try:
        if id and request.method == "POST":
            return _change(request, actor, get_object_or_404(Person, pk=id))
        if form.is_valid():
            return _show_link(request, form.cleaned_data["name"], people.invite(actor=actor, **form.cleaned_data))
    except Refusal as error:
        refusal = error
        messages.error(request, error.in_words) if id else add_refusal(form, error)
    context = {
        **shown_once.received(request),
        "form": form,
        "people": Person.objects.annotate(agent_count=Count("agents")).order_by("-is_active", "name"),
        "keys_left": people.keys_left_by(Person.objects.filter(is_active=False)),
        "roles": Role.values,
        "provider": provider.current(),
    }
    return render(request, "governance/people.html", context, status=form_status(request, refusal))


def _show_link(request: HttpRequest, name: str, path: str) -> HttpResponse:
    if not provider.passwords_are_on():
        messages.success(request, f"Done. Passwords are off, so {name} signs in through the provider.")
        return redirect("people")
    return shown_once.redirect_with(request, "people", name=name, link=absolute_url(request, path))


def _change(request: HttpRequest, actor: Actor, person: Person) -> HttpResponse:
    action, role = request.POST.get("action"), request.POST.get("role", person.role)
    if action == "reset":
        return _show_link(request, person.name, people.reset_password(actor=actor, person=person))
    if role not in Role.values:
        raise Invalid(role="There is no such role.")
    active = {"deactivate": False, "activate": True}.get(action or "")
    updated = people.update_person(
        actor=actor, person=person, role=None if active is False else request.POST.get("role"), is_active=active
    )
    report(request, updated.changed, updated.message)
    return redirect("people")
