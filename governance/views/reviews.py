"""The review queue."""

from dataclasses import dataclass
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

from governance import approvals, constitution, keys, listings, ownership, reviews, schedules, triage
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.decisions import Decision, ReviewDisplay
from governance.errors import Conflict, Invalid, Refusal
from governance.extensions import REVIEW_KINDS
from governance.forms import Filters, Form, LongText, unix_lines
from governance.models import Person, Review
from governance.secret_detection import masked
from governance.text import whole_number
from governance.views.base import dashboard, form_status, open_to_members, report
from governance.views.own_reviews import own_reviews
from openmemo.rules.tags import fold

LISTED = 100
MOST_AT_ONCE = 200
TYPED = ("content", "note", "expires_at", "comment", "why")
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
    project = forms.CharField(widget=forms.HiddenInput)
    before = forms.DateTimeField()


class TriageForm(Form):
    triage = forms.CharField()
    comment = LongText(required=False, max_length=MAX_REASON)


class BulkForm(Form):
    why = LongText(required=False, max_length=MAX_REASON)


class DecisionForm(Form):
    action = forms.CharField()
    token = forms.CharField()
    note = LongText(required=False, max_length=MAX_REASON)
    content = LongText(required=False, strip=False)
    shown = LongText(required=False, strip=False)  # The text before any edit.
    keep = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    expires_at = forms.DateTimeField(required=False)

    def clean_keep(self) -> list[UUID]:
        return [forms.UUIDField().clean(value) for value in self.cleaned_data["keep"] or ()]

    def decision(self, actor: Actor) -> Decision:
        given = self.valid_data()
        content = given["content"] if given["content"] != given["shown"] else None
        until = given["expires_at"] if given["action"] not in ("reject", "amend") else None
        return Decision(actor, given["action"], given["token"], given["note"], content, given["keep"], until)


def _filter_reviews(actor: Actor, chosen: dict[str, Any]) -> QuerySet[Review]:
    found = reviews.visible_to(actor)
    if "kind" in chosen:
        found = found.filter(kind=chosen["kind"])
    for word in chosen.get("q", "").split():
        found = found.filter(listings.with_word(word))
    if "by" in chosen:
        found = found.filter(actor__name=chosen["by"])
    if "project" in chosen:
        found = found.filter(scope__contains=[f"project:{fold(chosen['project'])}"])
    if (status := chosen.get("status")) == "closed":
        return found.filter(closed_at__lte=chosen.get("before", timezone.now())).order_by("-closed_at")
    snoozed = Q(snoozed_until__gt=timezone.now())
    found = found.filter(ownership.routed_to(actor.principal)) if status == "mine" else found
    found = found.filter(snoozed if status == "snoozed" else ~snoozed, status=Review.Status.OPEN)
    return found.order_by("rank", "created_at")


@dataclass
class Queue:
    """The list, as the address's filters have it."""

    filters: QueueFilters
    listed: list[Review]
    beyond: Review | None  # The first that is not listed.
    floods: list[dict[str, object]]

    @classmethod
    def of(cls, request: HttpRequest, actor: Actor) -> "Queue":
        found = _filter_reviews(actor, chosen := (filters := QueueFilters(request.GET)).chosen)
        fair = not chosen.keys() & {"q", "by"} and chosen.get("status", "open") == "open"
        listed = list((triage.limit_per_source(found) if fair else found)[: LISTED + 1])
        return cls(filters, listed[:LISTED], next(iter(listed[LISTED:]), None), triage.floods(found) if fair else [])


@open_to_members
def queue(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    if not actor.reads_all:
        return own_reviews(request, actor, id)
    shown = Queue.of(request, actor)
    if request.method == "POST" and id:
        try:
            if "triage" in request.POST:
                return _handle_triage(request, actor, id, shown.listed)
            return _handle_decision(request, id, DecisionForm(request.POST).decision(actor), shown.listed)
        except Refusal as refusal:
            return _render_queue(request, actor, shown, id, refusal)
    return _render_queue(request, actor, shown, id)


def _draft_in(request: HttpRequest, display: ReviewDisplay | None) -> dict[str, Any]:
    """What was typed. An edit of a text that has changed since is set aside, or the next key would undo that change."""
    draft: dict[str, Any] = {name: unix_lines(request.POST.get(name, "")) for name in TYPED}
    draft["keep"] = request.POST.getlist("keep")
    if draft["content"] != (shown := unix_lines(request.POST.get("shown", ""))):
        is_current = display and display.review.is_open and masked(display.editable_text or "") == shown
        draft["edited" if is_current else "set_aside"] = True
    return draft


def _render_queue(
    request: HttpRequest, actor: Actor, shown: Queue, id: UUID | None, refusal: Refusal | None = None
) -> HttpResponse:
    listed, beyond = shown.listed, shown.beyond
    selected = reviews.get_review(actor, id) if id else next(iter(listed), None)
    display = reviews.close_if_moot_and_show(selected) if selected else None
    place = listed.index(selected) if selected in listed else -1
    context = {
        "filters": shown.filters,
        "listings": list(
            zip(listings.listings_of(listed), map(ownership.names_in, ownership.of_reviews(listed)), strict=True)
        ),
        "more": beyond and beyond.is_open,
        "older": beyond and beyond.closed_at and beyond.closed_at.isoformat(),
        "floods": shown.floods,
        "snoozed": Review.objects.open().filter(snoozed_until__gt=timezone.now()).count,
        "discussion": selected and triage.discussion(selected),
        **(_approvals_in(actor, display) if display else {}),
        "needs_two": display and display.authors is not None and constitution.current().conflicts.second_approver,
        "reviewers": Person.objects.reviewers(),
        "snoozes": SNOOZES,
        "decided": request.session.pop("decided", None),
        "rejected": request.session.pop("rejected", None),
        "display": display,
        "opened": bool(id),
        "previous": listed[place - 1] if place > 0 else None,
        "following": listed[place + 1] if place + 1 < len(listed) else None,
        "refusal": refusal,
        "draft": _draft_in(request, display),
        "ticked": request.POST.getlist("chosen"),
        "any_agent_connected": keys.usage_by_agents().exists,
        "worker_is_up": schedules.worker_is_up,
    }
    return render(request, "governance/queue.html", context, status=form_status(request, refusal))


def _approvals_in(actor: Actor, display: ReviewDisplay) -> dict[str, Any]:
    needed, consents = approvals.needed(display), approvals.consents(display)
    until = next((part["expires_at"] for part in reversed(consents) if part["expires_at"]), None)
    return {
        "endorsed": approvals.endorsement(display),
        "consents": consents if needed else [],
        "awaited": approvals.awaited(display),
        "owners": needed,
        "has_a_say": not needed or ownership.lacking(actor, needed) != needed,
        "may_expire": any(action.may_expire for action in display.actions),
        "agreed_until": until and until[:16],
    }


def _redirect_with_filters(request: HttpRequest, path: str) -> HttpResponse:
    return redirect(f"{path}?{request.GET.urlencode()}" if request.GET else path)


def _handle_decision(request: HttpRequest, id: UUID, decision: Decision, listed: list[Review]) -> HttpResponse:
    if decision.action == "amend":
        reviews.amend(review_id=id, decision=decision)
        report(request, decision.content is not None, "Saved and checked again. Nothing is decided yet.")
        return _redirect_with_filters(request, reverse("review", args=[id]))
    decided = reviews.decide(review_id=id, decision=decision)
    if decided.is_open:
        messages.success(request, "Your approval is recorded. Someone else must give theirs too.")
    else:
        # Only the id: a message would copy the text into the session, which is neither encrypted nor erased.
        held = "led_to" in decided.details and "The change is held, and now waits in this queue."
        messages.success(request, held or REVIEW_KINDS[decided.kind].outcomes[decision.action])
        request.session["decided"] = {"id": str(id), "revision": decided.revision}
    return _redirect_to_next(request, id, listed)


def _handle_triage(request: HttpRequest, actor: Actor, id: UUID, listed: list[Review]) -> HttpResponse:
    """Whatever decides nothing."""
    given = TriageForm(request.POST).valid_data()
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
        triage.undo(actor=actor, review_id=id, revision=whole_number(value))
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
    chosen, undoing = request.POST.getlist("chosen"), "undo" in request.POST
    actor.require_reviewer("decide a review")
    try:
        if not 0 < len(chosen) <= MOST_AT_ONCE:
            raise Invalid(chosen=f"Tick from 1 to {MOST_AT_ONCE} reviews.")
        if undoing:
            bulk = triage.undo_all(actor=actor, tickets=chosen)
        else:
            bulk = triage.reject_all(actor=actor, tickets=chosen, note=BulkForm(request.POST).valid_data()["why"])
        if not bulk.done:
            raise Conflict(" ".join(dict.fromkeys(bulk.problems)))
    except Refusal as refusal:
        messages.error(request, refusal.in_words)
        response = _render_queue(request, actor, Queue.of(request, actor), None)
        response.status_code = form_status(request, refusal)
        return response
    messages.success(request, f"Undone: {len(bulk.done)} waiting again." if undoing else f"Rejected {len(bulk.done)}.")
    for problem in dict.fromkeys(bulk.problems):
        messages.error(request, problem)
    if not undoing:
        request.session["rejected"] = bulk.done
    return _redirect_with_filters(request, reverse("reviews"))


@dashboard
def counts(request: HttpRequest, actor: Actor) -> HttpResponse:
    return JsonResponse(triage.counts(actor))
