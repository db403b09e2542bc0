from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal
from governance.forms import Form, LongText, add_refusal
from governance.views.base import dashboard, form_status, posted
from memory.safety import erasure

LISTED = 20


class ErasureForm(Form):
    extent = forms.ChoiceField(
        label="Erase",
        choices=[("text", "Only the text below; the entry stays"), ("all", "Everything; the entry is deleted")],
    )
    text = LongText(required=False, rows=2, help_text="As any version has it. Case does not matter.")
    reason = forms.CharField(max_length=MAX_REASON, help_text="Kept on the tombstone, with your name.")

    def clean(self) -> None:
        if (self.cleaned_data.get("extent") == "text") != bool(self.cleaned_data.get("text")):
            self.add_error("text", "Give the text to erase, or leave it empty and choose everything.")


@dashboard
def erase_cell(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    actor.require_admin("erase text")
    form, refusal = ErasureForm(posted(request)), None
    if form.is_valid():
        text, reason = form.cleaned_data["text"], form.cleaned_data["reason"]
        try:
            erased = erasure.erase(actor=actor, cell_id=id, text=text, reason=reason, token=request.POST.get("token"))
            done = {"count": len(erased.cells), "remains_in": erased.remains_in, "elsewhere": erased.elsewhere}
            request.session[f"erased {id}"] = done
            return redirect("erase_cell", id)
        except Refusal as error:
            add_refusal(form, refusal := error)
    cells, token = erasure.preview(actor=actor, cell_id=id)
    copies = [cell for cell in cells if cell.id != id]
    context = {
        "form": form,
        "cell": next(cell for cell in cells if cell.id == id),
        "copies": copies[:LISTED],
        "more": len(copies[LISTED:]),
        "token": token,
        "done": request.session.pop(f"erased {id}", None),
    }
    return render(request, "memory/erase.html", context, status=form_status(request, refusal))
