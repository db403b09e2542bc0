"""Every page of the dashboard, on the demo."""

from django.urls import get_resolver

from beliefs.models import Belief
from codeindex.models import Repository, Symbol
from governance.models import Agent, EndUser, Review
from memory.models import Cell, RuleImport, Snapshot, Summary

NOT_PAGES = {
    "logout",
    "schema",
    "docs",
    "export_rules",
    "review_counts",
    "reject_reviews",
    "release_agents",
    "check_rule",
    "try_guards",
    "offer_guards",
    "login",
    "second_step",
    "sso",
    "sso_return",
    "code_place",
}


def named(patterns):
    for entry in patterns:
        if hasattr(entry, "url_patterns"):
            yield from [] if entry.namespace else named(entry.url_patterns)
        elif entry.name and entry.name not in NOT_PAGES and not entry.pattern.converters:
            yield f"/{entry.pattern}"


def all_pages():
    """A new route without arguments is in this list by itself."""
    rule = Cell.objects.in_force().earliest("sequence")
    memory = Cell.objects.live().filter(mandatory=False).earliest("sequence")
    document = Cell.objects.get(metadata__name="handbook/carriers.csv", metadata__openmemo_tier="document")
    snapshot, symbol = Snapshot.objects.first(), Symbol.objects.earliest("name")
    rows = [
        rule,
        memory,
        symbol,
        Belief.objects.earliest("sequence"),
        *RuleImport.objects.order_by("state"),
        Repository.objects.first(),
        EndUser.objects.earliest("created_at"),
    ]
    rows += [
        Summary.objects.earliest("level", "created_at"),
        *Review.objects.open().order_by("kind", "created_at").distinct("kind"),
    ]
    return [
        *named(get_resolver().url_patterns),
        *(row.get_absolute_url() for row in rows),
        f"/agents/{Agent.objects.get(name='deploy-bot').id}",
        f"/documents/{document.id}",
        f"/cells/{rule.id}/edit",
        f"/cells/{rule.id}/erase",
        f"/snapshots/{snapshot.id}",
        f"/snapshots/{snapshot.id}/restore",
        "/simulator?agent=deploy-bot&text=Migrate+the+database&command=terraform+destroy",
        "/projects/billing",
        f"/cells/new?rule&overrides={rule.id}",
        *(row.get_absolute_url() for row in Cell.objects.filter(overrides__isnull=False)[:1]),
        "/rules?sort=violations",
        "/recall?query=returns",
        "/search?q=charge",
        "/documents?q=label",
        "/documents?q=Paketblitz",
        "/documents?deleted=on",
        "/undo?agent=deploy-bot",
        "/reviews?status=closed",
        "/cells?as_of=2999-01-01",
    ]
