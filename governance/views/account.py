"""One's own account."""

import secrets

import segno
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from governance import people, sign_in_limits, totp
from governance.actors import Actor
from governance.errors import Forbidden, Invalid, Refusal
from governance.forms import Form, add_refusal
from governance.models import Person
from governance.sso import provider
from governance.views.base import form_status, open_to_members, posted, report
from governance.views.sign_in import CodeForm

NEW_SECRET = "new secret for codes"


def _has_password(person: Person) -> bool:
    return person.has_usable_password() and provider.passwords_are_on()


def _require_password(person: Person, password: str) -> None:
    if not sign_in_limits.may_try(person.name, sign_in_limits.SIGNED_IN):
        raise Invalid(current="There have been too many tries. Wait ten minutes.")
    if not person.check_password(password):
        raise Invalid(current="That is not your password.")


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
@open_to_members
def account(request: HttpRequest, actor: Actor) -> HttpResponse:
    person = actor.principal.person
    form = AccountForm(posted(request), initial={"email": person.email})
    if not person.reads_all:  # The digest is of the queue.
        del form.fields["email"]
    if not _has_password(person):
        del form.fields["current"], form.fields["password"]
    try:
        if form.is_valid():
            if password := form.cleaned_data.get("password"):
                _require_password(person, form.cleaned_data["current"])
                people.set_password(actor=actor, person=person, password=password)
                update_session_auth_hash(request, person)
            if "email" in form.changed_data:
                people.set_email(actor=actor, email=form.cleaned_data["email"])
            report(request, password or "email" in form.changed_data, "Saved.")
            return sign_in_limits.remember_browser(redirect("account"), person) if password else redirect("account")
    except Refusal as refusal:
        add_refusal(form, refusal)
    context = {"form": form, "can_mail": bool(settings.EMAIL_HOST), "has_password": _has_password(person)}
    if found := provider.current():
        context |= {"provider": found, "link": request.session.setdefault("link", secrets.token_urlsafe())}
    return render(request, "governance/account.html", context, status=form_status(request))


class TwoStepForm(CodeForm):
    current = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


@sensitive_post_parameters()
@open_to_members
def two_step(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Turn codes on, or off. Either takes a code and the password."""
    if not _has_password(person := actor.principal.person):
        raise Forbidden("Codes are a second step after a password, and you sign in without one.")
    secret = "" if person.totp_secret else request.session.setdefault(NEW_SECRET, totp.new_secret())
    form = TwoStepForm(posted(request))
    try:
        if form.is_valid():
            _require_password(person, form.cleaned_data["current"])
            totp.use_code(person, form.cleaned_data["code"], secret)
            totp.set_secret(actor=actor, person=person, secret=secret)
            request.session.pop(NEW_SECRET, None)
            messages.success(request, "From now on, signing in takes a code too." if secret else "Codes are off.")
            return redirect("account")
    except Invalid as refusal:
        add_refusal(form, refusal)
    picture = secret and segno.make(totp.address_of(person, secret)).png_data_uri(scale=4)
    context = {"form": form, "secret": secret, "picture": picture}
    return render(request, "governance/two_step.html", context, status=form_status(request))
