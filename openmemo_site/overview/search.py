"""One box over everything. Each kind is searched as its own page searches it."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from beliefs.models import Belief, Status
from beliefs.search import matching_text
from codeindex.views.pages import search as search_symbols
from governance.actors import Actor
from governance.forms import Filters
from governance.models import Agent
from governance.text_search import containing
from governance.views.base import open_to_members
from memory.context.budgeted_recall import recall
from memory.domain.state import CHUNK, DOCUMENT, TIER

LISTED = 8


class Query(Filters):
    q = forms.CharField(max_length=500)


@open_to_members
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not (text := Query(request.GET).chosen.get("q", "")):
        return render(request, "search.html")
    hits = [result.hit for result in recall(actor, text, top_k=5 * LISTED, dormant=True).results]
    if not actor.reads_all:  # The pages of the other kinds are closed to them.
        context = {"cells": hits, "everything_for": text, "any_found": bool(hits)}
        return render(request, "search.html", context)
    in_documents = [hit for hit in hits if hit.cell.metadata.get(TIER) in (CHUNK, DOCUMENT)]
    matching, nearest = matching_text(actor, text, LISTED)
    claims = Belief.objects.filter(matching, status=Status.ACTIVE).select_related("owner").order_by("-sequence")
    found = {
        "cells": [hit for hit in hits if hit not in in_documents][:LISTED],
        "documents": in_documents[:LISTED],
        "beliefs": list(dict.fromkeys([*nearest, *claims[:LISTED]]))[:LISTED],
        "symbols": search_symbols(text, Q(is_gone=False))[:LISTED],
        "agents": list(Agent.objects.filter(containing(text, "name"))[:LISTED]),
    }
    return render(request, "search.html", found | {"everything_for": text, "any_found": any(found.values())})
