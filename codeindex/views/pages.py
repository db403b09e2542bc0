from itertools import pairwise
from uuid import UUID

from django import forms
from django.db.models import Case, Count, Q, When
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from codeindex import import_graph, observations, repositories, staleness
from codeindex.checkouts import View
from codeindex.models import Checkout, Repository, Symbol
from codeindex.pending import STALE
from codeindex.presenters import definitions_of
from governance.actors import Actor
from governance.diffs import word_diff
from governance.errors import NotFound
from governance.forms import Filters, choices
from governance.models import Review
from governance.text import storage_problem
from governance.views.base import dashboard
from memory.models import Cell
from memory.storage import anchors

LISTED = 50


class SymbolFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Symbol or path", "data-key": "/"}))
    repository = forms.ChoiceField(
        choices=lambda: choices(Repository.objects.values_list("name", flat=True), blank="Any repository")
    )
    gone = forms.BooleanField(label="Removed ones too")


def search(text: str, *conditions: Q) -> list[Symbol]:
    words = [Q(name__icontains=word) | Q(path__icontains=word) for word in text.replace("::", " ").split()]
    nearness = Case(
        When(Q(name__iexact=text) | Q(name__iendswith=f".{text}"), then=0),
        When(name__icontains=text, then=1),
        default=2,
    )
    found = Symbol.objects.filter(*words, *conditions, repository__removed_at=None).select_related("repository")
    return list(found.order_by(nearness, Length("name"), "path")[:LISTED])


@dashboard
def code(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = SymbolFilters(request.GET)
    chosen = filters.chosen
    conditions = [Q(repository__name=chosen["repository"])] if "repository" in chosen else []
    conditions += [] if "gone" in chosen else [Q(is_gone=False)]
    tracked = Checkout.objects.filter(holder=None, branch="").select_related("repository")
    context = {
        "filters": filters,
        "searched": "q" in chosen,
        "symbols": search(chosen["q"], *conditions) if "q" in chosen else [],
        "checkouts": tracked.annotate(file_count=Count("files")).order_by("repository__name"),
        "stale": Review.objects.open().filter(kind=STALE).count(),
    }
    return render(request, "codeindex/code.html", context)


@dashboard
def stale(request: HttpRequest, actor: Actor) -> HttpResponse:
    waiting = Review.objects.open().filter(kind=STALE).order_by("rank", "created_at")
    listed = list(waiting[:LISTED])
    cells = Cell.objects.with_related().in_bulk([review.subject_id for review in listed])
    anchors.mark_and_queue_stale(actor, cells.values())
    context = {
        "items": [(review, cells[review.subject_id]) for review in listed],
        "more": waiting.count() - len(listed),
    }
    return render(request, "codeindex/stale_queue.html", context)


@dashboard
def place(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A file's page; or with a symbol that the tracked branch has had, that symbol's."""
    repository = repositories.get_repository(actor, request.GET.get("repository", ""))
    path, name = (request.GET.get(part, "") for part in ("path", "symbol"))
    if storage_problem([path, name]):
        raise NotFound("There is no such file.")
    if found := name and Symbol.objects.filter(pk=Symbol.id_of(repository, path, name)).first():
        return redirect(found)
    view = View.tracked(repository)
    view.refresh([path])
    file, gone = view.file(path), repository.symbols.filter(path=path, is_gone=True).order_by("name")[:LISTED]
    if not (file or gone):
        raise NotFound(f"The tracked branch of {repository} has no such file.")
    outline = list(file.symbols.values()) if file else []
    context = {
        "repository": repository,
        "path": path,
        "file": file,
        "gone": gone,
        "anchor": file and f"{repository}:{path}",
        "provenance": view.provenance,
        "symbols": [(Symbol.id_of(repository, path, entry.name), entry) for entry in outline],
        "imports": import_graph.imports_of(view, file) if file else [],
        "dependents": import_graph.dependents_of(view, file) if file else [],
        "memories": observations.memories_about(actor, [{"repository": repository.name, "path": path}]),
    }
    return render(request, "codeindex/file.html", context)


@dashboard
def symbol(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    if not (shown := Symbol.objects.select_related("repository").filter(pk=id, repository__removed_at=None).first()):
        raise NotFound("There is no such symbol.")
    view, place = View.tracked(shown.repository), _place_of(shown)
    [finding] = staleness.examine(view, [_anchor_of(shown)])
    shown.refresh_from_db()
    file = None if shown.is_gone else view.file(shown.path)
    versions = list(shown.versions.select_related("actor").order_by("-number")[: LISTED + 1])
    namesakes = shown.repository.symbols.filter(name=shown.name, is_gone=True).exclude(pk=id)[:20]
    origins = zip(namesakes, staleness.examine(view, map(_anchor_of, namesakes)), strict=True)
    context = {
        "symbol": shown,
        "file": file,
        "anchor": file and f"{shown.repository}:{shown}",
        "now": file and file.symbols.get(shown.name),
        "docstring": file and next((definition["docstring"] for definition in definitions_of(file, shown.name)), None),
        "provenance": view.provenance,
        "moved_to": finding.pinned if finding.change == staleness.MOVED else None,
        "moved_from": [old for old, origin in origins if origin.pinned and place.items() <= origin.pinned.items()],
        "history": [
            (new, word_diff(old.signature if old else new.signature, new.signature))
            for new, old in pairwise([*versions, None][: LISTED + 1])
            if new
        ],
        "dependents": import_graph.dependents_of(view, file, shown.name) if file else [],
        "memories": observations.memories_about(actor, [place]),
    }
    return render(request, "codeindex/symbol.html", context)


def _place_of(symbol: Symbol) -> dict[str, str]:
    return {"repository": symbol.repository.name, "path": symbol.path, "symbol": symbol.name}


def _anchor_of(symbol: Symbol) -> dict[str, str]:
    return _place_of(symbol) | {"signature_hash": symbol.signature_hash, "body_hash": symbol.body_hash}
