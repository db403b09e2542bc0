"""The review queue."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import Truncator

from governance import reviews, schedules
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.credentials import masked
from governance.errors import Invalid, Refusal
from governance.forms import Filters, Form, LongText, unix_lines
from governance.models import KeyUsage, Review
from governance.views.base import dashboard, form_status

LISTED = 100


class QueueFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Search", "data-key": "/"}))
    kind = forms.ChoiceField(
        choices=lambda: [("", "Any kind"), *((kind.name, kind.label) for kind in reviews.KINDS.values())]
    )
    status = forms.ChoiceField(choices=[("open", "Waiting"), ("closed", "Decided")])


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


def matching(actor: Actor, chosen: dict[str, Any]) -> QuerySet[Review]:
    found = reviews.visible_to(actor)
    if "kind" in chosen:
        found = found.filter(kind=chosen["kind"])
    for word in chosen.get("q", "").split():
        found = found.filter(Q(payload__content__icontains=word) | Q(actor__name__icontains=word))
    if chosen.get("status") == "closed":
        return found.exclude(status=Review.Status.OPEN).order_by("-closed_at")
    return found.filter(status=Review.Status.OPEN).order_by("rank", "created_at")


@dashboard
def queue(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    filters = QueueFilters(request.GET)
    found = matching(actor, filters.chosen)
    listed = list(found[:LISTED])
    refusal, draft = None, {}
    if request.method == "POST" and id:
        form = DecisionForm(request.POST)
        try:
            return act(request, id, form.decision(actor), listed)
        except Refusal as error:
            content = unix_lines(request.POST.get("content", ""))
            edited = content != unix_lines(request.POST.get("shown", ""))
            refusal, draft = (
                error,
                {"note": request.POST.get("note", ""), "content": content, "edited": edited},
            )
    selected = reviews.get_review(actor, id) if id else next(iter(listed), None)
    showing = selected and reviews.show(selected)
    place = listed.index(selected) if selected in listed else -1
    context = {
        "filters": filters,
        "reviews": listed,
        "more": found.count() - LISTED if len(listed) == LISTED else 0,
        "showing": showing,
        "opened": bool(id),
        "previous": listed[place - 1] if place > 0 else None,
        "following": listed[place + 1] if place + 1 < len(listed) else None,
        "refusal": refusal,
        "draft": draft,
        "any_agent_connected": KeyUsage.objects.exclude(key__kind="personal").exists,
        "worker_is_up": schedules.worker_is_up,
    }
    return render(request, "governance/queue.html", context, status=form_status(request, refusal))


def act(request: HttpRequest, id: UUID, decision: reviews.Decision, listed: list[Review]) -> HttpResponse:
    query = f"?{request.GET.urlencode()}" if request.GET else ""
    if decision.action == "amend":
        reviews.amend(review_id=id, decision=decision)
        messages.success(request, "Saved and checked again. Nothing is decided yet.")
        return redirect(reverse("review", args=[id]) + query)
    decided = reviews.decide(review_id=id, decision=decision)
    about = Truncator(masked(decided.payload.content)).chars(70)
    messages.success(request, f"{reviews.KINDS[decided.kind].outcomes[decision.action]} “{about}”")
    place = listed.index(decided) if decided in listed else 0
    still_open = set(Review.objects.open().filter(pk__in=[each.pk for each in listed]).values_list("pk", flat=True))
    following = next((each for each in listed[place:] + listed[:place][::-1] if each.pk in still_open), None)
    return redirect((following.get_absolute_url() if following else reverse("reviews")) + query)
