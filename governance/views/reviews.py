"""The review queue."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from governance import constitution, reviews, schedules, triage
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Invalid, Refusal
from governance.extensions import REVIEW_KINDS
from governance.forms import Filters, Form, LongText, unix_lines
from governance.models import KeyUsage, Person, Review, Role
from governance.views.base import dashboard, form_status

LISTED = 100
SNOOZES = {"an hour": timedelta(hours=1), "a day": timedelta(days=1), "a week": timedelta(days=7)}


class QueueFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Search", "data-key": "/"}))
    kind = forms.ChoiceField(
        choices=lambda: [("", "Any kind"), *((kind.name, kind.label) for kind in REVIEW_KINDS.values())]
    )
    status = forms.ChoiceField(
        choices=[("open", "Waiting"), ("mine", "Mine"), ("snoozed", "Snoozed"), ("closed", "Decided")]
    )
    by = forms.CharField(widget=forms.HiddenInput)


class TriageForm(Form):
    triage = forms.CharField()
    comment = LongText(required=False, max_length=MAX_REASON)


class DecisionForm(Form):
    action = forms.CharField()
    token = forms.CharField()
    note = LongText(required=False, max_length=MAX_REASON)
    content = LongText(required=False, strip=False)
    shown = LongText(required=False, strip=False)  # The text before any edit.

    def decision(self, actor: Actor) -> reviews.Decision:
        if not self.is_valid():
            raise Invalid(**{name: list(map(str, errors)) for name, errors in self.errors.items()})
        given = self.cleaned_data
        content = given["content"] if given["content"] != given["shown"] else None
        return reviews.Decision(actor, given["action"], given["token"], given["note"], content)


def _filter_reviews(actor: Actor, chosen: dict[str, Any]) -> QuerySet[Review]:
    found = reviews.visible_to(actor)
    if "kind" in chosen:
        found = found.filter(kind=chosen["kind"])
    for word in chosen.get("q", "").split():
        found = found.filter(Q(payload__content__icontains=word) | Q(actor__name__icontains=word))
    if "by" in chosen:
        found = found.filter(actor__name=chosen["by"])
    if (status := chosen.get("status")) == "closed":
        return found.exclude(closed_at=None).order_by("-closed_at")
    snoozed = Q(snoozed_until__gt=timezone.now())
    found = found.filter(assignee=actor.principal) if status == "mine" else found
    found = found.filter(snoozed if status == "snoozed" else ~snoozed, status=Review.Status.OPEN)
    return found.order_by("rank", "created_at")


@dashboard
def queue(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    filters = QueueFilters(request.GET)
    found = _filter_reviews(actor, filters.chosen)
    fair = not filters.chosen.keys() & {"q", "by"} and filters.chosen.get("status", "open") == "open"
    listed = list((triage.limit_per_source(found) if fair else found)[:LISTED])
    refusal, draft = None, {}
    if request.method == "POST" and id:
        form = DecisionForm(request.POST)
        try:
            if "triage" in request.POST:
                return _handle_triage(request, actor, id, listed)
            return _handle_decision(request, id, form.decision(actor), listed)
        except Refusal as error:
            content = unix_lines(request.POST.get("content", ""))
            edited = content != unix_lines(request.POST.get("shown", ""))
            note, comment = request.POST.get("note", ""), request.POST.get("comment", "")
            refusal, draft = error, {"note": note, "content": content, "edited": edited, "comment": comment}
    selected = reviews.get_review(actor, id) if id else next(iter(listed), None)
    display = selected and reviews.close_if_moot_and_show(selected)
    place = listed.index(selected) if selected in listed else -1
    context = {
        "filters": filters,
        "reviews": listed,
        "more": len(listed) == LISTED,
        "floods": triage.floods(found) if fair else [],
        "discussion": selected and triage.discussion(selected),
        "endorsed": display and reviews.endorsement(display),
        "needs_two": display and display.authors is not None and constitution.current().conflicts.second_approver,
        "reviewers": Person.objects.filter(is_active=True).exclude(role=Role.VIEWER),
        "snoozes": SNOOZES,
        "decided": request.session.pop("decided", None),
        "rejected": request.session.pop("rejected", None),
        "display": display,
        "opened": bool(id),
        "previous": listed[place - 1] if place > 0 else None,
        "following": listed[place + 1] if place + 1 < len(listed) else None,
        "refusal": refusal,
        "draft": draft,
        "any_agent_connected": KeyUsage.objects.exclude(key__kind="personal").exists,
        "worker_is_up": schedules.worker_is_up,
    }
    return render(request, "governance/queue.html", context, status=form_status(request, refusal))


def _redirect_with_filters(request: HttpRequest, path: str) -> HttpResponse:
    return redirect(f"{path}?{request.GET.urlencode()}" if request.GET else path)


def _handle_decision(request: HttpRequest, id: UUID, decision: reviews.Decision, listed: list[Review]) -> HttpResponse:
    if decision.action == "amend":
        reviews.amend(review_id=id, decision=decision)
        messages.success(request, "Saved and checked again. Nothing is decided yet.")
        return _redirect_with_filters(request, reverse("review", args=[id]))
    decided = reviews.decide(review_id=id, decision=decision)
    if decided.is_open:
        messages.success(request, "Your approval is recorded. A second reviewer must give theirs.")
    else:
        # Only the id: a message would copy the text into the session, which is neither encrypted nor erased.
        held = "led_to" in decided.details and "The change is held, and now waits in this queue."
        messages.success(request, held or REVIEW_KINDS[decided.kind].outcomes[decision.action])
        request.session["decided"] = {"id": str(id), "revision": decided.revision}
    return _redirect_to_next(request, id, listed)


def _handle_triage(request: HttpRequest, actor: Actor, id: UUID, listed: list[Review]) -> HttpResponse:
    """Whatever decides nothing."""
    form = TriageForm(request.POST)
    if not form.is_valid():
        raise Invalid(**{name: list(map(str, errors)) for name, errors in form.errors.items()})
    given = form.cleaned_data
    action, _, value = given["triage"].partition(" ")
    if action == "snooze" and value in SNOOZES:
        triage.snooze(actor=actor, review_id=id, until=timezone.now() + SNOOZES[value])
        messages.success(request, f"Snoozed for {value}.")
        return _redirect_to_next(request, id, listed)
    if action == "wake":
        triage.snooze(actor=actor, review_id=id, until=None)
    elif action == "assign":
        triage.assign(actor=actor, review_id=id, to=value)
    elif action == "undo":
        triage.undo(actor=actor, review_id=id, revision=int(value) if value.isdecimal() else None)
    else:
        triage.comment(actor=actor, review_id=id, text=given["comment"])
    done = {"wake": "It waits again.", "undo": "Undone. It waits again.", "assign": f"Assigned to {value or 'nobody'}."}
    messages.success(request, done.get(action, "Your comment is added."))
    return _redirect_with_filters(request, reverse("review", args=[id]))


def _redirect_to_next(request: HttpRequest, id: UUID, listed: list[Review]) -> HttpResponse:
    place = next((i for i, review in enumerate(listed) if review.id == id), 0)
    others = Review.objects.waiting().exclude(pk=id).filter(pk__in=[review.pk for review in listed])
    still_open = set(others.values_list("pk", flat=True))
    following = next((review for review in listed[place:] + listed[:place][::-1] if review.pk in still_open), None)
    return _redirect_with_filters(request, following.get_absolute_url() if following else reverse("reviews"))


@require_POST
@dashboard
def bulk_reject(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        seen = [(UUID(value[:36]), int(value[37:])) for value in request.POST.getlist("chosen")]
        if "undo" in request.POST:
            bulk = triage.undo_all(actor=actor, seen=seen[: triage.MOST_AT_ONCE])
            messages.success(request, f"Undone: {bulk.count} waiting again.")
        else:
            note = LongText(required=False, max_length=MAX_REASON).clean(request.POST.get("why"))
            bulk = triage.reject_all(actor=actor, seen=seen, note=note)
            messages.success(request, f"Rejected {bulk.count}.")
            request.session["rejected"] = [f"{id} {revision}" for id, revision in bulk.done]
        for problem in dict.fromkeys(bulk.problems):
            messages.warning(request, problem)
    except Invalid as refusal:
        messages.error(request, next(iter(refusal.fields.values()))[0])
    except (ValueError, forms.ValidationError):
        messages.error(request, f"Tick from 1 to {triage.MOST_AT_ONCE} reviews, and keep the note short.")
    return _redirect_with_filters(request, reverse("reviews"))


@dashboard
def counts(request: HttpRequest, actor: Actor) -> HttpResponse:
    return JsonResponse(triage.counts(actor))
