from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal
from governance.forms import EndOfMinute, Filters, Form, add_refusal
from governance.models import Agent
from governance.views.base import dashboard, form_status, report
from memory.cells.diffs import compare_states
from memory.safety.undo import Result, Target, preview, undo


class TargetForm(Filters):
    agent = forms.ChoiceField(choices=lambda: [("", "—"), *Agent.objects.values_list("name", "name")])
    key = forms.CharField(label="Or a key", help_text="Its first characters.")
    since = forms.DateTimeField(label="From (UTC)", widget=EndOfMinute.widget)
    until = EndOfMinute(label="Until (UTC)")


class ReasonForm(Form):
    reason = forms.CharField(required=False, max_length=MAX_REASON, help_text="Kept in each entry's history.")


@dashboard
def undo_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_reviewer("undo an agent's writes")
    form, reason_form = TargetForm(request.GET), ReasonForm(request.POST or None)
    context: dict[str, Any] = {"form": form, "why": reason_form}
    if form.is_valid() and form.chosen:
        try:
            target = Target.of(**form.chosen)
            if reason_form.is_valid():
                tickets = set(request.POST.getlist("ticket"))
                _report(request, undo(actor=actor, target=target, tickets=tickets, **reason_form.cleaned_data))
                return redirect(request.get_full_path())
            plan = preview(actor, target)
            rows = [
                (item, item.action == "revert" and compare_states(item.cell.state, item.state)) for item in plan.items
            ]
            context |= {"plan": plan, "rows": rows, "target": target}
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "memory/undo.html", context, status=form_status(request))


def _report(request: HttpRequest, result: Result) -> None:
    done = f"Undone: {result.undone}. Entries can be reverted again; beliefs cannot."
    report(request, result.undone, done, "Nothing was undone.")
    if result.held:
        messages.warning(request, f"Waiting for review, since they now conflict with a rule: {result.held}.")
    for problem in result.problems[:10]:
        messages.error(request, problem)
