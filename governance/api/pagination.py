"""Pages continue after the last row seen, so rows written meanwhile neither repeat nor hide others."""

from collections.abc import Callable
from typing import Any

from django.core import signing
from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance.absolute_urls import absolute_url
from governance.api.fields import Input, Text
from governance.errors import Invalid


class PageQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=50)
    cursor = Text(required=False, help_text="Taken from `next`.")


def page(
    request: Request,
    query: dict[str, Any],
    rows: QuerySet[Any],
    order: tuple[str, ...],
    present: Callable[[Any], Any],
) -> Response:
    """Return a page of rows. `order` must be unique. A row that is presented as None is left out."""
    signer = signing.Signer(salt=f"cursor {order}")
    if "cursor" in query:
        try:
            rows = rows.filter(_after(order, signer.unsign_object(query["cursor"])))
        except signing.BadSignature:
            raise Invalid(cursor="Not a cursor of this list. Follow `next` as it is given.") from None
    found = list(rows.order_by(*order)[: query["limit"] + 1])
    following = None
    if len(found) > query["limit"]:
        found.pop()
        parameters = request.query_params.copy()
        parameters["cursor"] = signer.sign_object([str(getattr(found[-1], name.lstrip("-"))) for name in order])
        following = absolute_url(request, f"{request.path}?{parameters.urlencode()}")
    return Response({"results": list(filter(None, map(present, found))), "next": following})


def _after(order: tuple[str, ...], position: list[str]) -> Q:
    name = order[0].lstrip("-")
    later = Q((f"{name}__{'gt' if name == order[0] else 'lt'}", position[0]))
    return later | Q((name, position[0])) & _after(order[1:], position[1:]) if order[1:] else later
