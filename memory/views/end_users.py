"""The people whom agents remember: a list, and each one's facts in order of time."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import NotFound, Refusal
from governance.extensions import END_USER_DATA
from governance.forms import Filters, Form, add_refusal
from governance.models import EndUser
from governance.text_search import containing
from governance.views.base import dashboard, form_status, posted
from memory.domain.state import CellType, Status
from memory.end_users import erasure, exports
from memory.models import Cell
from memory.models.cells import ENDED

PER_PAGE = 50
TURNS = Q(cell_type=CellType.CONVERSATION)


class Search(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "User id", "data-key": "/"}))


class ErasureForm(Form):
    reason = forms.CharField(
        required=False, max_length=MAX_REASON, help_text="Kept in the audit log, with your name. Leave theirs out."
    )


@dashboard
def end_user_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = Search(request.GET)
    found = EndUser.objects.filter(*(containing(word, "user_id") for word in filters.chosen.get("q", "").split()))
    page = Paginator(found.order_by("-created_at", "id"), PER_PAGE).get_page(request.GET.get("page"))
    counts = Cell.objects.filter(end_user__in=list(page)).values("end_user")
    counts = counts.annotate(
        facts=Count("pk", filter=Q(status=Status.ACTIVE) & ~TURNS),
        ended=Count("pk", filter=ENDED),
        last=Max("updated_at"),
    )
    by_user = {row["end_user"]: row for row in counts}
    context = {
        "filters": filters,
        "page": page,
        "rows": [(end_user, by_user.get(end_user.pk)) for end_user in page],
        "elsewhere": request.session.pop("erased end user", None),
    }
    return render(request, "memory/end_users.html", context)


@dashboard
def end_user(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    shown, form, refusal = _get(id), ErasureForm(posted(request)), None
    if form.is_valid():
        try:
            erased = erasure.erase(actor=actor, user_id=shown.user_id, **form.cleaned_data)
        except Refusal as error:
            add_refusal(form, refusal := error)
        else:
            request.session["erased end user"] = erased.elsewhere
            messages.success(request, "The end user is erased. Older backups and exports still have them.")
            return redirect("end_users")
    cells = Cell.objects.with_related().filter(end_user=shown).order_by("-observed_at", "-sequence")
    facts = cells.filter(ENDED | ~Q(status__in=(Status.SUPERSEDED, Status.DELETED))).exclude(TURNS)
    context = {
        "end_user": shown,
        "form": form,
        "page": Paginator(facts.select_related("superseded_by"), PER_PAGE).get_page(request.GET.get("page")),
        "turns": cells.filter(TURNS).count(),
        "beliefs": END_USER_DATA["beliefs"].entries.filter(end_user=shown, status=Status.ACTIVE)[:PER_PAGE],
        "waiting": exports.reviews_about(shown).filter(status="open").select_related("actor")[:PER_PAGE],
    }
    return render(request, "memory/end_user.html", context, status=form_status(request, refusal))


@require_POST
@dashboard
def export(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    exported = exports.export(actor=actor, user_id=_get(id).user_id)
    headers = {"Content-Disposition": f'attachment; filename="end-user-{id.hex[:8]}.json"'}
    return JsonResponse(exported, json_dumps_params={"indent": 2, "ensure_ascii": False}, headers=headers)


def _get(id: UUID) -> EndUser:
    if not (found := EndUser.objects.filter(pk=id).first()):
        raise NotFound("There is no such end user. They may have been erased.")
    return found
