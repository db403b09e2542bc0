from django import template

from memory.models import Cell
from memory.rules import reach

register = template.Library()


@register.filter
def impact_of_losing(rule: Cell) -> list[reach.Impact]:
    return reach.impact(None, rule.state)
