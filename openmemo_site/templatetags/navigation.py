from typing import Any

from django import template
from django.urls import reverse

from openmemo_site.navigation import MEMBERS, SECTIONS, TABS, is_open_to

register = template.Library()


@register.simple_tag(takes_context=True)
def navigation(context: Any) -> list[tuple[str, list[dict[str, Any]]]]:
    request = context["request"]
    return [
        (title, [{**link._asdict(), "url": link.url, "current": link.holds(request.path)} for link in links])
        for title, links in (SECTIONS if request.user.reads_all else MEMBERS).items()
    ]


@register.simple_tag(takes_context=True)
def tabs(context: Any) -> list[tuple[str, str, bool]]:
    here, person = context["request"].resolver_match.url_name, context["request"].user
    group = next((group for group in TABS if here in group and person.reads_all), {})
    return [(label, reverse(name), name == here) for name, label in group.items() if is_open_to(person, name)]
