from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import tags
from governance.actors import Actor
from governance.errors import Invalid, Refusal
from governance.forms import Form, LongText, add_refusal
from governance.views.base import dashboard, form_status, posted
from memory.cells import hierarchy
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.views.edits import report_outcome

BELOW = {"": "product", "prod": "project", "proj": "initiative"}


class NodeForm(Form):
    parent = forms.ChoiceField(label="Add", required=False)
    name = forms.CharField(help_text="Short: it becomes a tag.")
    content = LongText(label="Description", rows=2)

    def submit(self, actor: Actor, taken: list[str]) -> Outcome:
        parent, name, content = (self.cleaned_data[field] for field in self.fields)
        collection = BELOW[parent.partition(":")[0]]
        if (tag := tags.make(hierarchy.LEVELS[collection].dimension, name, "name")) in taken:
            raise Invalid(name=f"There is already a {collection} of that name.")
        fields = {"content": content, "collection": collection, "tags": [tag, *filter(None, [parent])]}
        return write_cell(actor=actor, draft=Draft(fields))


@dashboard
def browse(request: HttpRequest, actor: Actor) -> HttpResponse:
    named = sorted({hierarchy.own_tag(cell.state) for cell in hierarchy.members(actor)})
    form, refusal = NodeForm(posted(request)), None
    below = [(tag, f"{BELOW[tag[:4]].capitalize()} of {tag[5:]}") for tag in named if tag[:4] in BELOW]
    form.fields["parent"].choices = [("", "Product"), *below]  # type: ignore[attr-defined]
    if form.is_valid():
        try:
            report_outcome(request, form.submit(actor, named))
            return redirect("hierarchy")
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"nodes": hierarchy.tree(actor), "form": form}
    return render(request, "memory/hierarchy.html", context, status=form_status(request, refusal))
