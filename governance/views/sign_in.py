import time
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from governance import audit, first_admin, people, sign_in_limits, totp
from governance.actors import Actor
from governance.errors import Forbidden, Invalid, Refusal, Unauthenticated
from governance.forms import Form, add_refusal
from governance.models import Person
from governance.sso import provider
from governance.views.base import form_status, posted
from openmemo.rules.tags import fold

SECOND_STEP, SECONDS_FOR_A_CODE = "second step", 600
NO_PASSWORDS = "Passwords are turned off here. Use single sign-on."


class SignInForm(Form, AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That name or password is wrong."}


class SignIn(views.LoginView):
    template_name = "governance/sign_in.html"
    form_class = SignInForm
    extra_context = {
        "admin_exists": first_admin.admin_exists,
        "provider": provider.current,
        "passwords": provider.passwords_are_on,
        "problem": provider.problem,
    }

    def post(self, request: HttpRequest, *arguments: object, **options: object) -> HttpResponse:
        if not provider.passwords_are_on():
            return refused(request, Forbidden(NO_PASSWORDS))
        name = request.POST.get("username", "")
        self.source = sign_in_limits.source_of(request, name)
        if sign_in_limits.may_try(name, self.source):
            return super().post(request, *arguments, **options)
        message = (
            "There have been too many tries with this name. Wait ten minutes, or have an admin reset the password."
        )
        response = render(request, "error.html", {"message": message, "status": 429}, status=429)
        response["Retry-After"] = sign_in_limits.WINDOW.seconds
        return response

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        person = form.get_user()
        sign_in_limits.forget(person.name, self.source)
        if person.totp_secret:
            self.request.session.cycle_key()
            waiting = {"id": str(person.pk), "hash": person.get_session_auth_hash(), "at": time.time()}
            self.request.session[SECOND_STEP] = waiting | {"next": self.get_success_url()}
            return redirect("second_step")
        audit.record(Actor.of(person), "person.sign_in")
        return sign_in_limits.remember_browser(super().form_valid(form), person)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        if person := Person.objects.filter(principal__handle=fold(form.cleaned_data.get("username", ""))).first():
            audit.record_refusal(Actor.of(person), "person.sign_in", Unauthenticated("Signing in failed."))
        return super().form_invalid(form)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return render(request, "error.html", {"message": refusal.in_words, "status": 403}, status=403)


class CodeForm(Form):
    code = forms.CharField(
        max_length=20,
        help_text="The six digits from your authenticator app.",
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


@never_cache
@sensitive_post_parameters()
def second_step(request: HttpRequest) -> HttpResponse:
    waiting = request.session.get(SECOND_STEP)
    is_fresh = waiting and time.time() - waiting["at"] < SECONDS_FOR_A_CODE and provider.passwords_are_on()
    person = Person.objects.filter(pk=waiting["id"], is_active=True).first() if waiting and is_fresh else None
    if not (waiting and person and person.totp_secret and person.get_session_auth_hash() == waiting["hash"]):
        return redirect("login")
    form = CodeForm(posted(request))
    form.fields["code"].widget.attrs["autofocus"] = True
    try:
        if form.is_valid():
            totp.use_code(person, form.cleaned_data["code"])
            del request.session[SECOND_STEP]
            login(request, person)
            audit.record(Actor.of(person), "person.sign_in")
            return sign_in_limits.remember_browser(redirect(waiting["next"]), person)
    except Invalid as refusal:
        audit.record_refusal(Actor.of(person), "person.sign_in", Unauthenticated("The code was wrong."))
        add_refusal(form, refusal)
    return render(request, "governance/second_step.html", {"form": form}, status=form_status(request))


@never_cache
def enter(request: HttpRequest, token: str) -> HttpResponse:
    """It takes a click, since chat programs open the links that they are sent."""
    try:
        person = people.linked(token)
    except Forbidden as refusal:
        return refused(request, refusal)
    if request.method != "POST":
        return render(request, "governance/enter.html", {"person": person})
    audit.record(Actor.of(person), "person.sign_in", by="link")
    return _sign_in(request, person, f"Welcome, {person.name}.")


def _sign_in(request: HttpRequest, person: Person, message: str) -> HttpResponse:
    login(request, person)
    messages.success(request, message)
    return sign_in_limits.remember_browser(redirect("home"), person)


class SetupForm(Form):
    name = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}))
    password = forms.CharField(
        strip=False,
        help_text="At least 8 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@never_cache
@sensitive_post_parameters()
def setup(request: HttpRequest, token: str) -> HttpResponse:
    form = SetupForm(posted(request))
    try:
        first_admin.check_setup_token(token)
        if form.is_valid():
            person = first_admin.create_first_admin(token=token, **form.cleaned_data)
            return _sign_in(request, person, "Welcome. You are the first admin.")
    except Invalid as refusal:
        add_refusal(form, refusal)
    except Forbidden as refusal:
        return refused(request, refusal)
    return render(request, "governance/setup.html", {"form": form}, status=form_status(request))


class PasswordForm(Form):
    password = SetupForm.base_fields["password"]


@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, id: UUID, token: str) -> HttpResponse:
    form = PasswordForm(posted(request))
    try:
        person = people.invited(id, token)
        if not provider.passwords_are_on():
            raise Forbidden(NO_PASSWORDS)
        if form.is_valid():
            people.set_password(actor=Actor.of(person), person=person, **form.cleaned_data)
            return _sign_in(request, person, f"Welcome, {person.name}.")
    except Invalid as refusal:
        add_refusal(form, refusal)
    except Forbidden as refusal:
        return refused(request, refusal)
    return render(request, "governance/join.html", {"form": form, "person": person}, status=form_status(request))
