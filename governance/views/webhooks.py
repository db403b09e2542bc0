from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import Form, add_refusal
from governance.models import Notice, Webhook
from governance.notices import webhooks
from governance.views.base import dashboard, form_status, posted


class WebhookForm(Form):
    url = forms.CharField(label="Address", max_length=2000, help_text="A Slack incoming webhook works as it is.")
    events = forms.ChoiceField(
        label="Send when",
        choices=[*webhooks.EVENTS.items(), (" ".join(webhooks.EVENTS), "A review opens or is decided")],
    )
    project = forms.CharField(required=False, help_text="To send only this project's reviews.")


@dashboard
def notifications(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("set up webhooks")
    form = WebhookForm(posted(request), initial={"project": request.GET.get("project")})
    if form.is_valid():
        try:
            webhooks.create(actor=actor, **form.cleaned_data | {"events": form.cleaned_data["events"].split()})
            messages.success(request, "Added.")
            return redirect("notifications")
        except Refusal as refusal:
            add_refusal(form, refusal)
    context = {
        "form": form,
        "webhooks": Webhook.objects.order_by("created_at"),
        "notices": Notice.objects.select_related("webhook", "person")[:30],
        "mail_host": settings.EMAIL_HOST,
    }
    return render(request, "governance/notifications.html", context, status=form_status(request))


@require_POST
@dashboard
def change(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    deleting = "delete" in request.POST
    (webhooks.delete if deleting else webhooks.test)(actor=actor, webhook_id=id)
    messages.success(request, "Removed." if deleting else "The worker will send a test in a moment.")
    return redirect("notifications")
