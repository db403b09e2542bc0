"""The dashboard's menu: daily work first, and administration under Settings."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from governance.actors import Actor
from governance.models import Person
from governance.views.base import dashboard


class Link(NamedTuple):
    label: str
    name: str  # Of its route.
    paths: tuple[str, ...] = ()  # The other beginnings of a path that belong to it.
    purpose: str = ""

    @property
    def url(self) -> str:
        return reverse(self.name)

    def holds(self, path: str) -> bool:
        return path == self.url or path.startswith((f"{self.url}/", *self.paths))


SETTINGS = [
    Link("People", "people", purpose="Invite people, and set their roles."),
    Link(
        "Constitution",
        "constitution",
        purpose="The policy: what waits for review, what is recalled, and how long it is kept.",
    ),
    Link("Notifications", "notifications", purpose="Webhooks that announce reviews in your team's chat."),
    Link("Audit log", "audit", purpose="Everything that was done or refused, and by whom."),
    Link("Snapshots", "snapshots", purpose="Mark a moment, compare with it, and go back to it."),
    Link("Maintenance", "maintenance", purpose="The background jobs, and what each has changed."),
    Link("Admin", "admin:index", purpose="Every record, the collections and the vocabulary."),
    Link("API reference", "docs", purpose="Every route, to try in the browser."),
]
HOME, PROJECTS = Link("Overview", "home"), Link("Projects", "projects")
RULES, VIOLATIONS = (
    Link("Rule book", "rules", ("/imports", "/simulator")),
    Link("Violations", "violations", ("/report",)),
)
ENTRIES = Link("Entries", "cells", ("/contradictions", "/pyramid", "/products", "/recall"))
SECTIONS = {
    "": [HOME, Link("Reviews", "reviews"), PROJECTS, RULES, VIOLATIONS],
    "Memory": [
        ENTRIES,
        Link("End users", "end_users"),
        Link("Documents", "documents"),
        Link("Beliefs", "beliefs"),
        Link("Code", "code"),
    ],
    "Setup": [
        Link("Agents", "agents", ("/groups", "/undo", "/connect")),
        Link("Settings", "settings", ("/people", "/audit", "/snapshots", "/maintenance")),
    ],
}
MEMBERS = {
    "": [HOME, PROJECTS, RULES, ENTRIES, Link("Your proposals", "reviews"), VIOLATIONS, Link("Connect", "connect")]
}
TABS = [
    {
        "cells": "Entries",
        "recall": "Recall",
        "contradictions": "Contradictions",
        "pyramid": "Pyramid",
        "hierarchy": "Products",
    },
    {"rules": "In force", "imports": "Import and export", "simulator": "Simulator"},
    {"violations": "Violations", "report": "Report"},
    {"agents": "Agents and keys", "groups": "Groups", "connect": "Connect"},
    {link.name: link.label for link in SETTINGS[:-2]},
]


def is_open_to(person: Person, name: str) -> bool:
    return person.is_admin or name != "notifications"


@dashboard
def settings_index(request: HttpRequest, actor: Actor) -> HttpResponse:
    links = [link for link in SETTINGS if is_open_to(actor.principal.person, link.name)]
    return render(request, "settings.html", {"links": links})
