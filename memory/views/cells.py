from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from governance import end_users, keys, ownership
from governance.actors import Actor
from governance.agents import principal_filter
from governance.errors import NotFound
from governance.forms import EndOfMinute, Filters, TagList, choices
from governance.models import Erasure, Review
from governance.text_search import containing
from governance.views.base import open_to_members
from memory import traces
from memory.cells.diffs import compare_states
from memory.domain import scopes
from memory.domain.state import Status
from memory.forms import collection_names
from memory.lifecycle import report
from memory.models import Cell, CellVersion, Contradiction
from memory.rules import owners
from memory.storage import anchors, integrity, reads
from memory.views.guards import enforcement_of
from memory.views.overrides import overrides_of

PER_PAGE = 50


class CellFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Search", "data-key": "/"}))
    collection = forms.ChoiceField(choices=lambda: choices(collection_names(), blank="Any collection"))
    status = forms.ChoiceField(choices=[*((name, name.capitalize()) for name in Status.values), ("all", "Any status")])
    agent = forms.CharField(label="Agent or person", widget=forms.TextInput({"placeholder": "Agent"}))
    scene = forms.CharField(widget=forms.TextInput({"placeholder": "Scene"}))
    user_id = forms.CharField(label="End user", widget=forms.TextInput({"placeholder": "End user"}))
    tag = TagList(example="skill:deploy")
    stage = forms.ChoiceField(choices=choices(Cell.Stage.values, blank="Any stage"))
    rules = forms.BooleanField(label="Rules only")
    as_of = EndOfMinute(label="As of (UTC)")
    reader = forms.CharField(widget=forms.HiddenInput, max_length=200)
    before = forms.IntegerField(min_value=0, max_value=2**62)

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data)
        if not actor.reads_all:  # A member has no pages for end users.
            del self.fields["user_id"]

    def conditions(self) -> list[Q]:
        chosen = self.chosen
        status, prefix = chosen.get("status", Status.ACTIVE), "cell__" if "as_of" in chosen else ""
        lookups: dict[str, Any] = {
            "collection": chosen.get("collection"),
            f"{prefix}stage": chosen.get("stage"),
            "end_user__user_id": chosen.get("user_id"),
            "mandatory": chosen.get("rules"),
            f"{prefix}sequence__lte": chosen.get("before"),
        }
        return [
            Q(**{name: value for name, value in lookups.items() if value}),
            principal_filter("owner", chosen.get("agent")),
            Q() if status == "all" else reads.with_status(status, chosen.get("as_of")),
            reads.in_scene(chosen.get("scene", "")),
            reads.with_tags(chosen.get("tag", [])),
        ]


@open_to_members
def cells(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = CellFilters(request.GET, actor)
    reader = keys.seen_as(end_users.serving(actor, filters.chosen.get("user_id")), filters.chosen.get("reader"))
    moment, words = filters.chosen.get("as_of"), filters.chosen.get("q", "")
    if moment:
        versions = reads.versions_at(reader, moment).filter(*filters.conditions()).order_by("-cell__sequence")
        having = (containing(word, "payload__content") for word in words.split())
        found = [version.as_cell() for version in versions.filter(*having)[: PER_PAGE + 1]]
    else:
        visible = reads.visible_cells(reader).with_related().filter(*filters.conditions())
        found = reads.search_newest(visible, words, PER_PAGE + 1)
    older = found.pop().sequence if len(found) > PER_PAGE else None
    context = {"filters": filters, "cells": found, "older": older, "any_stored": reads.visible_cells(actor).exists}
    return render(request, "memory/cells.html", context)


class Earlier(Filters):
    before = forms.DateTimeField()


@open_to_members
def cell(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    shown = reads.get_cell(actor, id)
    anchors.mark_and_queue_stale(actor, [shown])
    if not (versions := list(reads.visible_versions(actor).filter(cell=shown).order_by("number"))):
        raise NotFound("There is no such cell.")
    by_number = {str(version.number): version for version in versions}
    new = by_number.get(request.GET.get("to", ""), versions[-1])
    old = by_number.get(request.GET.get("from", "")) or by_number.get(str(new.number - 1), new)
    context = {
        "cell": shown,
        "reach": scopes.describe(shown) if shown.mandatory else "",
        "versions": versions[::-1],
        "old": old,
        "new": new,
        "comparison": compare_states(old.as_cell().state, new.as_cell().state),
        "standing": report.lifecycle_report(actor, shown),
        "may_change": owners.may_change(actor, shown),
        "owners": ownership.names_in(owners.owners_of([shown])[0]),
        **overrides_of(actor, shown),
    }
    was_rule = any(version.mandatory for version in versions)
    if actor.reads_all:
        context |= _activity_of(request, shown, versions) | {"enforcement": was_rule and enforcement_of(actor, shown)}
    return render(request, "memory/cell.html", context)


def _activity_of(request: HttpRequest, cell: Cell, versions: list[CellVersion]) -> dict[str, Any]:
    """What others have done with a cell, which a member does not see."""
    contradictions = Contradiction.objects.involving(cell).values("review")
    waiting = Review.objects.open().filter(Q(subject_id=cell.id) | Q(pk__in=contradictions))
    return {
        "fault": integrity.fault_in(cell, versions) and next(integrity.verify(Cell.objects.filter(pk=cell.id)), None),
        "tombstones": Erasure.objects.filter(subject_id=cell.id).select_related("actor", "payload"),
        "trails": (trails := traces.trails(cell, Earlier(request.GET).chosen.get("before"))),
        "earlier": len(trails) == traces.SESSIONS and min(trail.receipt.created_at for trail in trails).isoformat(),
        "waiting": waiting.select_related("actor"),
        "replaced": Cell.objects.filter(superseded_by=cell)[:20],
        "nearest": Cell.objects.with_related().filter(pk__in=request.session.pop(f"nearest {cell.id}", [])),
    }
