from typing import Any

from django import template
from django.urls import reverse

register = template.Library()

# Each link's label, its route, and the other beginnings of a path that belong to it.
SECTIONS: dict[str, list[tuple[str, ...]]] = {
    "": [("Overview", "home"), ("Reviews", "reviews")],
    "Rules": [("Rule book", "rules", "/imports"), ("Violations", "violations", "/report"), ("Simulator", "simulator")],
    "Memory": [
        ("Entries", "cells", "/contradictions", "/pyramid", "/products", "/recall"),
        ("Documents", "documents"),
        ("Beliefs", "beliefs"),
        ("Code", "code"),
    ],
    "Team": [("Agents", "agents", "/groups", "/undo", "/connect"), ("People", "people"), ("Audit log", "audit")],
    "System": [
        ("Constitution", "constitution"),
        ("Notifications", "notifications"),
        ("Snapshots", "snapshots"),
        ("Maintenance", "maintenance"),
        ("Admin", "admin:index"),
        ("API reference", "docs"),
    ],
}
TABS = [
    {
        "cells": "Entries",
        "recall": "Recall",
        "contradictions": "Contradictions",
        "pyramid": "Pyramid",
        "hierarchy": "Products",
    },
    {"rules": "In force", "imports": "Import and export"},
    {"violations": "Violations", "report": "Report"},
    {"agents": "Agents and keys", "groups": "Groups", "connect": "Connect"},
]


@register.simple_tag(takes_context=True)
def navigation(context: Any) -> list[tuple[str, list[dict[str, Any]]]]:
    request = context["request"]

    def link(label: str, name: str, *others: str) -> dict[str, Any]:
        url = reverse(name)
        current = request.path == url or request.path.startswith((f"{url}/", *others))
        return {"label": label, "name": name, "url": url, "current": current}

    hidden = [] if request.user.is_admin else ["notifications"]
    return [(title, [link(*entry) for entry in links if entry[1] not in hidden]) for title, links in SECTIONS.items()]


@register.simple_tag(takes_context=True)
def tabs(context: Any) -> list[tuple[str, str, bool]]:
    here = context["request"].resolver_match.url_name
    return [(label, reverse(name), name == here) for group in TABS if here in group for name, label in group.items()]
