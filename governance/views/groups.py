from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import groups
from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import Form, Lines, add_refusal
from governance.views.base import dashboard, form_status, posted


class GroupForm(Form):
    name = forms.CharField(help_text="Use it in an audience or editors tag.")
    members = Lines(widget=forms.Textarea({"rows": 5}), help_text="One agent on each line.")


@dashboard
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    found, name, refusal = groups.members_by_group(), request.GET.get("name", ""), None
    form = GroupForm(posted(request), initial={"name": name, "members": list(map(str, found.get(name, [])))})
    if form.is_valid():
        try:
            messages.success(request, f"Saved the group {groups.set_members(actor=actor, **form.cleaned_data)}.")
            return redirect("groups")
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"groups": found.items(), "form": form}
    return render(request, "governance/groups.html", context, status=form_status(request, refusal))
