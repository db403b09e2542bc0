from collections.abc import Iterable
from typing import Any

from django import template

from governance.models import Agent, Key
from memory.context import hosts

register = template.Library()


@register.inclusion_tag("memory/deliveries.html")
def deliveries(keys: Iterable[Key], hosted: Iterable[Agent]) -> dict[str, Any]:
    """How the agents of a page get their rules."""
    keyed = [key.principal for key in keys if key.principal and key.kind == Key.Kind.AGENT and key.state == "active"]
    return {"agents": hosts.reach_of(list(dict.fromkeys([*keyed, *hosted])))}
