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
from governance.errors import Invalid, Refusal
from governance.forms import Files, Form, LongText, add_refusal, unix_lines
from governance.secret_detection import unmasked
from governance.views.base import dashboard, form_status, posted
from memory.documents.content import Unreadable, decoded
from memory.instructions import exports, imports
from memory.instructions.entries import Entry
from memory.instructions.plans import Plan
from memory.models import RuleImport
from openmemo.guards.form import as_line
from openmemo.instructions import LARGEST, PASTED
from openmemo.rules import outline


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
        data = self.cleaned_data
        if data["everywhere"] == bool(data["project"]):
            raise Invalid(project="Name the project, or tick that they are for every project.")
        texts = {PASTED: data["text"]} if data["text"] else {}
        for file in data["uploads"] or ():
            try:
                if file.size > LARGEST or file.name in texts:
                    raise Unreadable("Another text has that name." if file.name in texts else "It is larger than 1 MB.")
                texts[file.name] = decoded(file.read())
            except Unreadable as error:
                raise Invalid(uploads=f"{file.name}: {error.message}") from error
        folder = f"{name}/" if (name := data["folder"].replace("\\", "/").removeprefix("./").strip("/")) else ""
        files = {folder + (f".cursor/rules/{n}" if n.endswith(".mdc") else n): text for n, text in texts.items()}
        return imports.start(actor=actor, files=files, project=data["project"])


@dashboard
def import_list(request: HttpRequest, actor: Actor) -> HttpResponse:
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


def _answers_for(entry: Entry) -> dict[str, tuple[str, dict[str, Any]]]:
    """How a flagged or conflicting entry can be settled: each answer's label, and the choice that it makes."""
    several, release = len(entry.conflicts) > 1, {"release": True} if entry.flags else {}
    harmless = "It is harmless. " if entry.flags else ""
    answers: dict[str, tuple[str, dict[str, Any]]] = {}
    if entry.conflicts:
        if all(finding.get("overridable") for finding in entry.conflicts):
            answers["override"] = f"{harmless}Make it an exception", {"resolution": "override"}
        answers["keep_both"] = harmless + ("Keep them all" if several else "Keep both"), {"resolution": "keep_both"}
        if all(finding.get("replaceable") for finding in entry.conflicts):
            answers["replace"] = f"{harmless}Replace the other{'s' if several else ''}", {"resolution": "replace"}
    else:
        answers["release"] = f"{harmless}Import it", {}
    answers = {name: (label, choice | release) for name, (label, choice) in answers.items()}
    return answers | {"skip": ("Leave this one out", {"ticked": False}), "later": ("Decide later, in the queue", {})}


def _choices_in(form: QueryDict, entries: list[Entry]) -> Iterator[dict[str, Any]]:
    ticked, rules = set(form.getlist("take")), set(form.getlist("rule"))
    for i, entry in enumerate(entries):
        choice = {"index": i, "ticked": str(i) in ticked, "add_tags": form.getlist(f"tag-{i}")}
        choice["guards"] = [guard for guard in entry.suggested_guards if as_line(guard) in form.getlist(f"guard-{i}")]
        if (text := form.get(f"content-{i}")) is not None:
            choice |= {
                "replaces": f"replaces-{i}" in form,
                "mandatory": str(i) in rules,
                "content": unmasked(unix_lines(text), entry.content),
            }
        if answer := _answers_for(entry).get(form.get(f"settle-{i}", "")):
            choice |= answer[1]
        yield choice


@dashboard
def import_detail(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    row, refusal = imports.get(actor, id), None
    plan = imports.plan_of(row)
    if "cancel" in request.POST:
        imports.cancel(actor=actor, import_id=id)
        messages.success(request, "Cancelled. Nothing was stored.")
        return redirect("imports")
    to_settle = [(i, entry) for i, entry in enumerate(plan.entries) if entry.flags or entry.conflicts]
    if request.method == "POST":
        choices = list(_choices_in(request.POST, plan.entries))
        try:
            return redirect(imports.accept(actor=actor, import_id=id, choices=choices))
        except Refusal as error:
            refusal = error
            for choice, entry in zip(choices, plan.entries, strict=True):
                vars(entry).update(choice)
    for i, entry in to_settle:
        chosen = request.POST.get(f"settle-{i}", "later")
        vars(entry)["answers"] = [(name, label, name == chosen) for name, (label, _) in _answers_for(entry).items()]
    context = {"row": row, "plan": plan, "to_settle": to_settle, "worker_is_up": schedules.worker_is_up}
    context["waits_for"] = imports.waits_for(row)
    if "findings" in request.GET:
        return render(request, "memory/import_polled.html", context)
    context |= {"refusal": refusal, **(_results(actor, row, plan) if row.state == "done" else _preview(plan))}
    return render(request, "memory/import.html", context, status=form_status(request, refusal))


def _preview(plan: Plan) -> dict[str, Any]:
    shown = {i: entry for i, entry in enumerate(plan.entries) if entry.status not in ("unchanged", "removed")}
    return {
        "offered": [(i, entry.place) for i, entry in shown.items() if entry.suggested_guards],
        "counts": Counter("moved" if entry.moved else entry.status for entry in plan.entries).items(),
        "outline": [(step, i, entry) for i, (step, entry) in zip(shown, outline.steps(shown.values()), strict=True)],
        "removed": [(i, entry) for i, entry in enumerate(plan.entries) if entry.status == "removed"],
    }


def _results(actor: Actor, row: RuleImport, plan: Plan) -> dict[str, Any]:
    noted = [entry for entry in plan.entries if entry.outcome and (entry.note or entry.status != "new")]
    scope = [f"project:{row.project}"] if row.project else []
    return {
        "outcomes": imports.outcomes(row),
        "noted": sorted((entry for entry in noted if entry.outcome != "moved"), key=lambda e: e.outcome != "failed"),
        "export_warnings": exports.export(actor, scope, "agents").warnings,
    }


@dashboard
def download(request: HttpRequest, actor: Actor) -> HttpResponse:
    scope = [tags.make("project", name, "project") for name in request.GET.getlist("project") if name.strip()]
    exported = exports.export(actor, scope, "mdc-file" if "mdc" in request.GET else "agents")
    [(name, text)] = exported.files.items()
    for warning in exported.warnings:
        messages.warning(request, warning)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, content_type="text/markdown; charset=utf-8", headers=headers)
