from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from governance.secret_detection import masked
from memory.models import Cell
from memory.rules import reach
from openmemo.guards.form import as_line
from openmemo.rules.outline import own_text
from openmemo.rules.words import visible

register = template.Library()
register.filter(own_text)
register.filter(visible)
register.filter("guard_line", as_line)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A relative link would lead into the dashboard, so it stays as it was written."""
        return url.lower().startswith(("https://", "http://"))


def _render_link(renderer: Any, tokens: Any, place: int, options: Any, environment: Any) -> str:
    link = tokens[place]
    link.attrs |= {"rel": "noreferrer nofollow", "title": f"{link.attrs['href']} {link.attrs.get('title', '')}".strip()}
    return renderer.renderToken(tokens, place, options, environment)


def _render_unstyled(renderer: Any, tokens: Any, place: int, options: Any, environment: Any) -> str:
    """The content security policy allows no inline style, which is how a column's alignment would come."""
    return f"<{tokens[place].tag}>"


# HTML stays text. Images would call other hosts, and a link's definition would vanish from the page.
MARKDOWN = _Markdown("js-default").disable(["image", "reference", "heading", "lheading"])
MARKDOWN.add_render_rule("link_open", _render_link)
MARKDOWN.add_render_rule("th_open", _render_unstyled)
MARKDOWN.add_render_rule("td_open", _render_unstyled)
LONGEST_RENDERED = 10_000


@register.filter
def markdown(text: str) -> SafeString:
    shown = visible(masked(text[: LONGEST_RENDERED + 1000]))
    ellipsis = " …" if len(shown) > LONGEST_RENDERED else ""
    return mark_safe(MARKDOWN.render(shown[:LONGEST_RENDERED] + ellipsis))


@register.filter
def markdown_line(text: str) -> SafeString:
    return mark_safe(MARKDOWN.renderInline(visible(masked(text[:LONGEST_RENDERED]))))


@register.filter
def impact_of_losing(rule: Cell) -> list[reach.Impact]:
    return reach.impact(None, rule.state)


@register.filter
def effect(action: str) -> str:
    return {"deny": "Stopped", "ask": "Put to the user", "warn": "Let through with a warning"}[action]


@register.filter
def stage_meaning(stage: str) -> str:
    return {
        "exploration": "new, and not yet proven",
        "consolidation": "it keeps coming up",
        "mastery": "it has worked many times, and fades slowest",
        "dormant": "long unused, so recall leaves it out",
    }[stage]
