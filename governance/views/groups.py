from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import agents, groups
from governance.actors import Actor
from governance.errors import Invalid, Refusal, Stale
from governance.forms import Form, Lines, add_refusal
from governance.models import Agent
from governance.views.base import dashboard, form_status, posted, report


class Members(Lines):
    def split(self, text: str) -> list[str]:
        lines = [line.strip() for line in super().split(text)]
        whole = set(Agent.objects.filter(name__in=lines).values_list("name", flat=True))  # A name may hold a comma.
        return [name for line in lines for name in ([line] if line in whole else line.split(","))]


class GroupForm(Form):
    name = forms.CharField(help_text="Use it in an audience or editors tag.")
    members = Members(widget=forms.Textarea({"rows": 5}), help_text="Agents, on separate lines or with commas between.")
    basis = forms.CharField(required=False, widget=forms.HiddenInput)
    confirmed = forms.CharField(required=False, widget=forms.HiddenInput)  # The new agents that were asked about.

    def submit(self, actor: Actor) -> groups.Saved:
        actor.require_admin("change groups")
        name, members, basis, confirmed = (self.cleaned_data[field] for field in self.fields)
        unknown = ", ".join(member for member in members if not agents.find_agent(member, "members"))
        if unknown not in ("", confirmed):
            self.data = {**self.cleaned_data, "confirmed": unknown}
            raise Invalid(members=f"No agent is known as: {unknown}. Check the spelling, or save again to create them.")
        return groups.set_members(actor=actor, name=name, members=members, basis=basis)


def _describe(saved: groups.Saved) -> str:
    moves = (
        f" {verb}: {', '.join(names)}." for verb, names in [("Joined", saved.joined), ("Left", saved.left)] if names
    )
    return f"{'Created' if saved.created else 'Saved'} the group {saved.group}.{''.join(moves)}"


@dashboard
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    found, name, refusal = groups.members_by_group(), request.GET.get("name", ""), None
    form = GroupForm(posted(request), initial={"name": name})
    if editing := name in found:
        form.initial.update(members=list(map(str, found[name])), basis=groups.basis_of(name))
        form.fields["name"].disabled = True
    if form.is_valid():
        try:
            saved = form.submit(actor)
            report(request, saved.created or saved.joined or saved.left, _describe(saved))
            return redirect("groups")
        except Refusal as error:
            add_refusal(form, refusal := error)
            if isinstance(error, Stale):  # The page now lists their change.
                form.data = {**request.POST.dict(), "basis": groups.basis_of(name)}
    context = {"groups": found.items(), "form": form, "heading": "Edit the group" if editing else "New group"}
    return render(request, "governance/groups.html", context, status=form_status(request, refusal))
