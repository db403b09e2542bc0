from collections import Counter
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from governance import schedules, tags
from governance.actors import Actor
from governance.credentials import unmasked
from governance.errors import Invalid, Refusal
from governance.forms import Files, Form, LongText, add_refusal, unix_lines
from governance.views.base import dashboard, form_status, posted
from memory.documents.content import Unreadable, decoded
from memory.instructions import exporting, importing
from memory.instructions.entries import Entry
from memory.models import RuleImport
from openmemo.instructions import LARGEST, PASTED


class SourcesForm(Form):
    uploads = Files(
        label="Files",
        required=False,
        help_text="AGENTS.md, CLAUDE.md, MEMORY.md, .mdc files, and any that they import.",
    )
    text = LongText(label="Or paste the text", required=False, rows=8, max_length=LARGEST)
    project = forms.CharField(required=False, help_text="The repository's name, as its git remote has it.")
    everywhere = forms.BooleanField(label="These rules are for every project", required=False)
    folder = forms.CharField(required=False, help_text="If the files are not at the top of the repository.")

    def submit(self, actor: Actor) -> RuleImport:
        given = self.cleaned_data
        if given["everywhere"] == bool(given["project"]):
            raise Invalid(project="Name the project, or tick that they are for every project.")
        texts = {PASTED: given["text"]} if given["text"] else {}
        for file in given["uploads"] or ():
            try:
                if file.size > LARGEST or file.name in texts:
                    raise Unreadable("Another text has that name." if file.name in texts else "It is larger than 1 MB.")
                texts[file.name] = decoded(file.read())
            except Unreadable as error:
                raise Invalid(uploads=f"{file.name}: {error.message}") from error
        folder = f"{name}/" if (name := given["folder"].replace("\\", "/").removeprefix("./").strip("/")) else ""
        files = {folder + ".cursor/rules/" * name.endswith(".mdc") + name: text for name, text in texts.items()}
        return importing.start(actor=actor, files=files, project=given["project"])


@dashboard
def imports(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, refusal = SourcesForm(posted(request), request.FILES or None), None
    if form.is_valid():
        try:
            return redirect(form.submit(actor))
        except Refusal as error:
            add_refusal(form, refusal := error)
    earlier = RuleImport.objects.order_by("-created_at").values(
        "id", "project", "files", "state", "created_at", "actor__name"
    )
    context = {"form": form, "earlier": earlier[:15]}
    return render(request, "memory/imports.html", context, status=form_status(request, refusal))


def choices_in(form: QueryDict, entries: list[Entry]) -> Iterator[dict[str, Any]]:
    ticked, rules = set(form.getlist("take")), set(form.getlist("rule"))
    for i, entry in enumerate(entries):
        choice = {"index": i, "ticked": str(i) in ticked, "add_tags": form.getlist(f"tag-{i}")}
        if (text := form.get(f"content-{i}")) is not None:
            choice |= {
                "replaces": f"replaces-{i}" in form,
                "mandatory": str(i) in rules,
                "content": unmasked(unix_lines(text), entry.content),
            }
        yield choice


@dashboard
def one_import(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    row, refusal = importing.get(actor, id), None
    planned = importing.plan_of(row)
    if "cancel" in request.POST:
        importing.cancel(actor=actor, import_id=id)
        messages.success(request, "Cancelled. Nothing was stored.")
        return redirect("imports")
    if request.method == "POST":
        choices = list(choices_in(request.POST, planned.entries))
        try:
            return redirect(importing.accept(actor=actor, import_id=id, choices=choices))
        except Refusal as error:
            refusal = error
            for choice, entry in zip(choices, planned.entries, strict=True):
                vars(entry).update(choice)
    shown = [(i, entry) for i, entry in enumerate(planned.entries) if entry.status not in ("unchanged", "removed")]
    context = {
        "row": row,
        "plan": planned,
        "refusal": refusal,
        "counts": Counter(entry.status for entry in planned.entries).items(),
        "conflicts": sum(each["verdict"] != "duplicate" for entry in planned.entries for each in entry.findings),
        "entries": shown,
        "removed": [(i, entry) for i, entry in enumerate(planned.entries) if entry.status == "removed"],
        "outcomes": importing.outcomes(row),
        "worker_is_up": schedules.worker_is_up,
    }
    return render(request, "memory/import.html", context, status=form_status(request, refusal))


@dashboard
def download(request: HttpRequest, actor: Actor) -> HttpResponse:
    scope = [tags.make("project", name, "project") for name in request.GET.getlist("project") if name.strip()]
    [(name, text)] = exporting.export(actor, scope, "mdc-file" if "mdc" in request.GET else "agents").files.items()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, content_type="text/markdown; charset=utf-8", headers=headers)
