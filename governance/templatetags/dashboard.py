import json
from collections.abc import Iterable
from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from governance.diffs import Run, word_diff
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from governance.secret_detection import masked, masked_json

register = template.Library()
ELEMENTS = {"same": "span", "removed": "del", "added": "ins", "marked": "mark"}
UNITS = [(365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "min")]


@register.filter
def runs(pieces: Iterable[Run]) -> SafeString:
    return format_html_join("", "<{0}>{1}</{0}>", ((ELEMENTS[run.kind], run.text) for run in pieces))


@register.filter
def without(pieces: Iterable[Run], kind: str) -> list[Run]:
    return [run for run in pieces if run.kind != kind]


register.filter(masked)
register.filter(word_diff)


@register.filter
def excerpt(text: str, length: int) -> str:
    """Masked first: half a secret would no longer be recognised."""
    return Truncator(masked(text[: length + 1000])).chars(length)


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


def _span_of(seconds: float) -> str:
    return next((f"{seconds // size:.0f} {unit}" for size, unit in UNITS if seconds >= size), "")


@register.filter
def waited(since: datetime) -> str:
    return _span_of((timezone.now() - since).total_seconds()) or "under a minute"


@register.filter
def ago(moment: datetime) -> SafeString:
    seconds = (timezone.now() - moment).total_seconds()
    span = _span_of(abs(seconds))
    past = f"{span} ago" if span else "just now"
    words = past if seconds >= 0 else f"in {span or 'a moment'}"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def kind_label(review: Review) -> str:
    return REVIEW_KINDS[review.kind].label


@register.filter
def can_be_rejected(review: Review) -> bool:
    return review.is_open and bool(REVIEW_KINDS[review.kind].rejection)


@register.simple_tag
def open_review_count() -> int:
    return Review.objects.waiting().count()


@register.filter
def as_json(value: object) -> str:
    return json.dumps(masked_json(value), ensure_ascii=False)


@register.filter
def in_words(value: object) -> str:
    """Any JSON, for a person to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict) and value.keys() == {"old", "new"}:
        return f"{in_words(value['old'])} → {in_words(value['new'])}"
    if isinstance(value, dict):
        value = [f"{name}: {in_words(inner)}" for name, inner in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(in_words, value))
    return "none" if value in (None, "") else str(value)


@register.filter
def change(pair: tuple[object, object]) -> list[Run]:
    """Of a setting, from one value to another."""
    old, new = pair
    if isinstance(old, list) and isinstance(new, list):
        return word_diff(" ".join(old), " ".join(new))
    return [Run("removed", str(old).lower()), Run("same", " "), Run("added", str(new).lower())]
