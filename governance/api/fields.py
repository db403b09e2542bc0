"""Request fields that take only their own JSON type. DRF's would read 7 as text and "no" as false."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from governance import tags
from governance.errors import Invalid
from governance.text import printable, storage_problem

MAX_REASON = 2000
TAGS_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "array", "items": {"type": "string"}} for name in tags.DIMENSIONS},
    "additionalProperties": False,
    "example": {"skill": ["deploy"]},
}


class Text(serializers.CharField):
    default_error_messages = {
        "invalid": "Must be a string.",
        "max_length": "May have at most {max_length:,} characters.",
    }

    def __init__(self, **options: Any) -> None:
        options.setdefault("trim_whitespace", False)
        super().__init__(**options)
        self.validators = self.validators[:-2]  # Input looks for NUL and surrogates, in every field alike.

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            raise serializers.ValidationError("Must be true or false.")
        return data


class Whole(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            raise serializers.ValidationError("Must be a whole number.")
        return data


class Fraction(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1, **options)

    def to_internal_value(self, data: Any) -> float:
        if type(data) not in (int, float) or not 0 <= data <= 1:
            raise serializers.ValidationError("Must be a number from 0 to 1.")
        return float(data)


class Choice(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str) or data not in self.choices:
            raise serializers.ValidationError(f"Must be one of: {', '.join(self.choices)}.")
        return data


class Instant(serializers.DateTimeField):
    default_error_messages = {"invalid": "Must be an ISO 8601 time, such as 2030-01-31T09:00:00Z."}

    def to_internal_value(self, value: Any) -> datetime:
        # In a query string, the + of an offset that nobody escaped arrives as a space.
        if isinstance(value, str) and "T" in value:
            value = value.strip().replace(" ", "+")
        instant = super().to_internal_value(value)
        if not 1000 <= instant.year <= 9000:
            raise serializers.ValidationError("Must be between the years 1000 and 9000.")
        return instant


@extend_schema_field(TAGS_SCHEMA)
class TagMap(serializers.Field):
    def to_internal_value(self, data: Any) -> tags.Tags:
        if not isinstance(data, dict) or not all(
            isinstance(values, list) and all(isinstance(value, str) for value in values) for values in data.values()
        ):
            raise serializers.ValidationError('Must map dimensions to lists of strings: {"skill": ["deploy"]}.')
        try:
            return tags.from_mapping(data)
        except Invalid as error:
            raise serializers.ValidationError(error.fields["tags"]) from error

    def to_representation(self, value: tags.Tags) -> dict[str, list[str]]:
        return tags.to_mapping(value)


@extend_schema_field({"type": "object", "additionalProperties": True, "example": {}})
class JSONObject(serializers.Field):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON object.")
        return data

    def to_representation(self, value: dict[str, Any]) -> dict[str, Any]:
        return value


@extend_schema_field({"oneOf": [{"type": "string", "minLength": 1, "maxLength": 200}, {"type": "integer"}]})
class UserId(Text):
    """Many programs number their users."""

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data) if type(data) is int else data)


class JSONInText(Text):
    """A JSON object in a query string."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            found = json.loads(super().to_internal_value(data))
        except (ValueError, RecursionError):
            found = None
        if problem := storage_problem(found) if isinstance(found, dict) else "Must be a JSON object.":
            raise serializers.ValidationError(problem)
        return found


class Strings(serializers.ListField):
    default_error_messages = {"max_length": "May have at most {max_length:,} items."}

    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, list) and self.max_length and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().to_internal_value(data)


class Input(serializers.Serializer):
    """A request's body or query string."""

    strict = False  # For where a misspelt field would do harm.

    agent_id = Text(
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="The agent that an any-agent key acts as, or that a person reads as.",
    )
    user_id = UserId(
        required=False,
        max_length=200,
        help_text="The end user whom this is about. Without it, an agent reads only what is about nobody.",
    )

    def check_storable(self, data: Mapping[str, Any]) -> None:
        problems = {printable(name): storage_problem(name) or storage_problem(data[name]) for name in data}
        if found := {name: [problem] for name, problem in problems.items() if problem}:
            raise serializers.ValidationError(found)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, Mapping):
            raise serializers.ValidationError({"body": ["Must be a JSON object."]})
        self.check_storable(data)
        if unknown := self.strict and [printable(name) for name in data if name not in self.fields]:
            raise serializers.ValidationError({name: ["There is no such field."] for name in unknown[:20]})
        # Many clients send null for what they leave out. It means that, wherever it cannot mean more.
        given = {
            name: value
            for name, value in data.items()
            if name in self.fields and (value is not None or self.fields[name].allow_null)
        }
        return super().to_internal_value(given)


class SessionInput(Input):
    session_id = Text(required=False, allow_blank=True, max_length=200)
    branch = Text(required=False, allow_blank=True, max_length=200, help_text="The git branch that the caller is on.")
