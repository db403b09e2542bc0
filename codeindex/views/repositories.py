from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from codeindex import repositories, scanner
from codeindex.forms import RepositoryForm
from codeindex.models import Checkout
from codeindex.reads import troubled
from governance.actors import Actor
from governance.errors import Refusal
from governance.forms import add_refusal
from governance.views.base import dashboard, form_status, posted

LISTED = 200


@dashboard
def repository(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    shown = repositories.get_repository(actor, name)
    if "remove" in request.POST:
        repositories.remove(actor=actor, repository=shown)
        messages.success(request, f"Removed {shown}. Memories about its code stay.")
        return redirect("code")
    if request.method == "POST":
        if (scanned := scanner.scan_now(actor=actor, repository=shown, seconds=1)).problem:
            messages.error(request, scanned.problem)
        else:
            messages.success(request, "The worker goes on with the scan." if scanned.goes_on else "Scanned.")
        return redirect(shown)
    tracked = shown.checkouts.get(pk=Checkout.id_of(shown))
    parsed = tracked.files.exclude(parse=None).only("checkout", "path", "changed_at")
    context = {
        "repository": shown,
        "tracked": tracked,
        "files": parsed.order_by("-changed_at", "path")[:LISTED],
        "file_count": tracked.files.count(),
        "symbol_count": shown.symbols.filter(is_gone=False).count(),
        "troubled": troubled(tracked),
        "others": shown.checkouts.exclude(pk=tracked.pk).select_related("holder").order_by("-checked_at")[:20],
        "keys": shown.keys.select_related("principal"),
        "unobserved": tracked.files.filter(unobserved__gt=0).count(),
    }
    return render(request, "codeindex/repository.html", context)


@dashboard
def settings(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    actor.require_admin("register or change a repository")
    shown = repositories.get_repository(actor, name) if name else None
    form, refusal = RepositoryForm(posted(request)), None
    form.start_from(shown)
    if form.is_valid():
        try:
            return redirect(form.submit(actor, shown))
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"form": form, "repository": shown}
    return render(request, "codeindex/settings.html", context, status=form_status(request, refusal))
