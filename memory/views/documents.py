from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html

from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import Files, Filters, Form, TagList, add_refusal, choices
from governance.models import Visibility
from governance.secret_detection import masked
from governance.views.base import dashboard, form_status, posted, report
from memory.cells.succession import describe_reach
from memory.context.budgeted_recall import recall
from memory.documents import loaders, reads, uploads, writes
from memory.domain.state import Status
from memory.models import Cell
from memory.storage.citations import citation_of
from memory.storage.reads import with_word
from openmemo.documents import FORMAT_OF

OUTCOMES = {
    "created": "stored as a new document.",
    "updated": "now at revision {revision}. Parts added: {added:,}; removed: {removed:,}.",
    "metadata_only": "now at revision {revision}, with the same text.",
    "unchanged": "the same as what is stored.",
}


class Search(Filters):
    q = forms.CharField(
        label="Search", widget=forms.SearchInput({"placeholder": "Search in documents", "data-key": "/"})
    )
    deleted = forms.BooleanField(label="Deleted ones")


class SeenForm(Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)


class AccessForm(SeenForm):
    tags = TagList(example="project:billing")
    visibility = forms.ChoiceField(choices=choices(Visibility.values))


class UploadForm(Form):
    uploads = Files(label="Files", accept=FORMAT_OF, help_text="Markdown, text, CSV, PDF or DOCX, of up to 50 MB each.")
    tags = TagList(example="project:billing")
    visibility = forms.ChoiceField(required=False, choices=choices(Visibility.values, blank="as before; shared if new"))
    keep_both = forms.BooleanField(
        label="Keep both, if a document has the same name",
        required=False,
        help_text="Otherwise a newer copy becomes its next revision, with the same access.",
    )

    def submit(self, request: HttpRequest, actor: Actor) -> None:
        fields = {name: self.cleaned_data[name] for name in ("tags", "visibility") if self.cleaned_data[name]}
        keep_both = self.cleaned_data["keep_both"]
        stored: list[UUID] = []
        for file in self.cleaned_data["uploads"]:
            try:
                done = uploads.upload(
                    actor=actor, **_read(file), fields=fields, keep_both=keep_both, just_stored=stored
                )
                stored.append(done.head.id)
                _report_stored(request, done)
            except Refusal as refusal:
                _report_refused(request, file, refusal)


class ReplaceForm(SeenForm):
    file = forms.FileField(allow_empty_file=True)
    replaces = forms.UUIDField()


def _read(file: UploadedFile) -> dict[str, Any]:
    loaders.require_small(file.size or 0)
    return {"name": file.name, "raw": file.read()}


def _report_stored(request: HttpRequest, done: writes.Ingested) -> None:
    head = done.head
    happened = OUTCOMES[done.outcome].format(revision=head.version, added=done.added, removed=done.removed)
    said = masked(" ".join([happened, f"It reaches {describe_reach(head)}.", *done.warnings]))
    link = reverse("document", args=[head.id]), masked(head.metadata["name"])
    level = messages.WARNING if done.warnings else messages.INFO if done.outcome == "unchanged" else messages.SUCCESS
    messages.add_message(request, level, format_html('<a dir="auto" href="{}">{}</a>: {}', *link, said))


def _report_refused(request: HttpRequest, file: UploadedFile, refusal: Refusal) -> None:
    messages.error(request, f"{masked(file.name or '')} was not stored. {refusal.in_words}")


def _replace(request: HttpRequest, actor: Actor) -> HttpResponse:
    given = ReplaceForm(request.POST, request.FILES).valid_data()
    try:
        which = {"document_id": given["replaces"], "revision": given["revision"]}
        _report_stored(request, uploads.replace_file(actor=actor, **which, **_read(given["file"])))
    except Refusal as refusal:
        _report_refused(request, given["file"], refusal)
    return redirect("document", given["replaces"])


@dashboard
def documents(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "replaces" in request.POST:  # Here, since only this address takes a body as large as a document.
        return _replace(request, actor)
    form, filters = UploadForm(posted(request), request.FILES or None), Search(request.GET)
    if form.is_valid():
        form.submit(request, actor)
        return redirect("documents")
    query, deleted = filters.chosen.get("q"), filters.chosen.get("deleted")
    heads = reads.gone(actor).filter(*map(with_word, (query or "").split())) if deleted else reads.heads(actor)
    found = recall(actor, query, top_k=20, tier="wiki").results if query and not deleted else None
    context = {
        "form": form,
        "filters": filters,
        "hits": None if found is None else [(loaded.hit, citation_of(loaded.hit.cell)) for loaded in found],
        "documents": Paginator(heads.order_by("-updated_at"), 50).get_page(request.GET.get("page")),
    }
    return render(request, "memory/documents.html", context, status=form_status(request))


@dashboard
def document(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    gone, refusal = reads.gone(actor).filter(pk=id).first(), None
    current = gone or reads.find(actor, str(id))
    if gone and request.method == "POST":
        messages.info(request, f"This document is {gone.present_status} already, so nothing was changed.")
        return redirect("document", id)
    if "delete" in request.POST:
        writes.delete(actor=actor, head=current, **SeenForm(request.POST).valid_data())
        messages.success(request, "Deleted. Its history is kept, on this page.")
        return redirect("document", id)
    initial = {"tags": current.tags, "visibility": current.visibility, "revision": current.version}
    if (form := AccessForm(posted(request), initial=initial)).is_valid():
        try:
            seen = form.cleaned_data.pop("revision")
            done = writes.amend(actor=actor, head=current, fields=form.cleaned_data, revision=seen)
            report(request, done.outcome != "unchanged", masked(f"Saved. All of it reaches {describe_reach(current)}."))
            return redirect("document", id)
        except Refusal as error:
            add_refusal(form, refusal := error)
            form.data = {**request.POST.dict(), "revision": current.version}  # The page now shows that one.
    revisions = reads.revisions(actor, current)
    revision = next((row.number for row in revisions if str(row.number) == request.GET.get("revision")), None)
    head, cells = reads.chunks(actor, current, revision)
    pages = reads.paged(head, cells)
    with_part = (i for i, page in enumerate(pages, 1) if any(str(cell.id) == request.GET.get("part") for cell in page))
    context = {
        "head": head,
        "now": current,
        "gone": gone,
        "is_latest": not revisions or head.version == revisions[-1].number,
        "form": form,
        "page": Paginator(pages, 1).get_page(next(with_part, request.GET.get("page"))),
        "revisions": revisions[::-1],
        "waiting": Cell.objects.filter(reads.of_document(current), status=Status.QUARANTINED).count(),
        **reads.links(actor, head),
    }
    return render(request, "memory/document.html", context, status=form_status(request, refusal))
