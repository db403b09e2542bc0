from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import Files, Filters, Form, TagList, add_refusal, choices
from governance.models import Visibility
from governance.views.base import dashboard, form_status, posted
from memory.context.budgeted_recall import recall
from memory.documents import loaders, reads, writes
from memory.domain.state import Status
from memory.models import Cell
from memory.storage.citations import citation_of
from openmemo.documents import FORMAT_OF


class Search(Filters):
    q = forms.CharField(
        label="Search", widget=forms.SearchInput({"placeholder": "Search in documents", "data-key": "/"})
    )


class AccessForm(Form):
    tags = TagList(example="project:billing")
    visibility = forms.ChoiceField(choices=choices(Visibility.values))


class UploadForm(Form):
    uploads = Files(label="Files", accept=FORMAT_OF, help_text="Markdown, text, CSV, PDF or DOCX, of up to 50 MB each.")
    tags = TagList(example="project:billing", help_text="A name that is already in this project gets a new revision.")
    visibility = forms.ChoiceField(required=False, choices=choices(Visibility.values, blank="as before; shared if new"))

    def submit(self, actor: Actor) -> list[tuple[str, writes.Ingested | None, str]]:
        fields = {name: self.cleaned_data[name] for name in ("tags", "visibility") if self.cleaned_data[name]}
        results: list[Any] = []
        for file in self.cleaned_data["uploads"]:
            try:
                loaders.require_small(file.size)
                ingested = writes.ingest(actor=actor, name=file.name, raw=file.read(), fields=fields)
                results.append((file.name, ingested, ""))
            except Refusal as refusal:
                results.append((file.name, None, refusal.message))
        return results


@dashboard
def documents(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, filters = UploadForm(posted(request), request.FILES or None), Search(request.GET)
    results = form.submit(actor) if form.is_valid() else []
    found = recall(actor, query, top_k=20, tier="wiki").results if (query := filters.chosen.get("q")) else None
    context = {
        "form": UploadForm() if results else form,
        "filters": filters,
        "results": results,
        "hits": None if found is None else [(loaded.hit, citation_of(loaded.hit.cell)) for loaded in found],
        "documents": Paginator(reads.heads(actor).order_by("-updated_at"), 50).get_page(request.GET.get("page")),
    }
    return render(request, "memory/documents.html", context, status=200 if results else form_status(request))


@dashboard
def document(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    current, refusal = reads.find(actor, str(id)), None
    if "delete" in request.POST:
        writes.delete(actor=actor, head=current)
        messages.success(request, "Deleted. Its history is kept.")
        return redirect("documents")
    form = AccessForm(posted(request), initial={"tags": current.tags, "visibility": current.visibility})
    if form.is_valid():
        try:
            writes.amend(actor=actor, head=current, fields=form.cleaned_data)
            messages.success(request, "Saved, for every part of it.")
            return redirect("document", id)
        except Refusal as error:
            add_refusal(form, refusal := error)
    revisions = reads.revisions(actor, current)
    revision = next((row.number for row in revisions if str(row.number) == request.GET.get("revision")), None)
    head, cells = reads.chunks(actor, current, revision)
    pages = reads.paged(head, cells)
    with_part = (i for i, page in enumerate(pages, 1) if any(str(cell.id) == request.GET.get("part") for cell in page))
    context = {
        "head": head,
        "now": current,
        "form": form,
        "page": Paginator(pages, 1).get_page(next(with_part, request.GET.get("page"))),
        "revisions": revisions[::-1],
        "waiting": Cell.objects.filter(reads.of_document(current), status=Status.QUARANTINED).count(),
        **reads.links(actor, head),
    }
    return render(request, "memory/document.html", context, status=form_status(request, refusal))
