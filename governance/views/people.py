"""The team, and one's own account."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from governance import people, sign_in_limits
from governance.absolute_urls import absolute_url
from governance.actors import Actor
from governance.errors import Invalid, Refusal
from governance.forms import Form, add_refusal, choices
from governance.models import Person, Role
from governance.views import shown_once
from governance.views.base import dashboard, form_status, posted, report


class InviteForm(Form):
    name = forms.CharField(max_length=150, help_text="They sign in with it.")
    role = forms.ChoiceField(choices=choices(Role.values), initial=Role.REVIEWER)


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
    }
    return render(request, "governance/people.html", context, status=form_status(request, refusal))


def _show_link(request: HttpRequest, name: str, path: str) -> HttpResponse:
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


class AccountForm(Form):
    email = forms.EmailField(
        required=False, max_length=254, help_text="One digest a day, while reviews wait. Leave it empty for none."
    )
    current = forms.CharField(
        label="Current password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    password = forms.CharField(
        label="New password", required=False, strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


@sensitive_post_parameters()
@dashboard
def account(request: HttpRequest, actor: Actor) -> HttpResponse:
    person = actor.principal.person
    form = AccountForm(posted(request), initial={"email": person.email})
    try:
        if form.is_valid():
            if password := form.cleaned_data["password"]:
                if not sign_in_limits.may_try(person.name, sign_in_limits.SIGNED_IN):
                    raise Invalid(current="There have been too many tries. Wait ten minutes.")
                if not person.check_password(form.cleaned_data["current"]):
                    raise Invalid(current="That is not your password.")
                people.set_password(actor=actor, person=person, password=password)
                update_session_auth_hash(request, person)
            if "email" in form.changed_data:
                people.set_email(actor=actor, email=form.cleaned_data["email"])
            report(request, password or "email" in form.changed_data, "Saved.")
            return sign_in_limits.remember_browser(redirect("account"), person) if password else redirect("account")
    except Refusal as refusal:
        add_refusal(form, refusal)
    context = {"form": form, "can_mail": bool(settings.EMAIL_HOST)}
    return render(request, "governance/account.html", context, status=form_status(request))
