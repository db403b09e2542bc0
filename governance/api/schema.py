"""What the OpenAPI description needs beyond the views' own annotations."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema_serializer, inline_serializer
from rest_framework import serializers

Shape = TypeVar("Shape", bound=type[serializers.Serializer])
AGENT_ID = OpenApiParameter("agent_id", str, description="The agent that an any-agent key acts as.")
USER_ID = OpenApiParameter("user_id", str, description="The end user whom the entry is about.")


class Error(serializers.Serializer):
    error = serializers.CharField()
    code = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:
        # A serializer cannot declare an attribute of this name.
        messages = serializers.ListField(child=serializers.CharField())
        return super().get_fields() | {"fields": serializers.DictField(child=messages, required=False)}


@cache
def page_of(item: type[serializers.Serializer]) -> serializers.Serializer:
    fields: dict[str, Any] = {"results": item(many=True), "next": serializers.CharField(allow_null=True)}
    return inline_serializer(f"{item.__name__}Page", fields)


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = "governance.api.authentication.KeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer"}


def example(**body: Any) -> Callable[[Shape], Shape]:
    """The request that `/docs` fills in. It must work as it stands."""
    return extend_schema_serializer(examples=[OpenApiExample("Example", body, request_only=True)])


def replies(success: Any, *statuses: int) -> dict[int | str, Any]:
    return dict.fromkeys(statuses or [200], success) | {"4XX": Error, 503: Error}
