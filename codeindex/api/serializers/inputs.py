"""What requests may hold."""

import re
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from codeindex.store import Reading
from governance.api.fields import Choice, Flag, Fraction, Input, SessionInput, Strings, Text
from governance.api.schema import example
from governance.models import Visibility
from governance.text import printable
from memory.api.serializers.inputs import LateInput, WriteInput
from openmemo.code.languages import is_indexed
from openmemo.code.sources import LARGEST, REASONS, is_relative

HASH = re.compile("[0-9a-f]{64}")


def _require_small(text: str) -> None:
    if len(text.encode()) > LARGEST:
        raise serializers.ValidationError("A source file may have at most 2 MB.")


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class ByPath(serializers.Field):
    def to_internal_value(self, data: Any) -> dict[str, str]:
        if not isinstance(data, dict) or not all(isinstance(value, str) for value in data.values()):
            raise serializers.ValidationError("Must map paths to strings.")
        for path in data:
            if not (is_relative(path) and is_indexed(path)):
                problem = "is not the path of a source file from the repository's root, with / between folders."
                raise serializers.ValidationError(f"'{printable(path)}' {problem}")
        return data


@example(source="def add(a: int, b: int = 0) -> int:\n    return a + b\n", language="python")
class Extract(Input):
    source = Text(allow_blank=True)  # type: ignore[assignment]
    language = Text(help_text="python, typescript, tsx, javascript or go; or a file's extension.")

    def validate_source(self, source: str) -> str:
        _require_small(source)
        return source


@example(branch="main", excludes=["generated"])
class Settings(Input):
    project = Text(required=False, allow_blank=True, help_text="By default, its name.")
    path = Text(required=False, allow_blank=True, help_text="A folder on the server, for the worker to scan.")
    branch = Text(required=False, allow_blank=True)
    excludes = Strings(child=Text(), required=False, max_length=100, help_text="As in .gitignore.")
    keys = Strings(child=Text(), required=False, max_length=500, help_text="Prefixes of the keys that may sync it.")
    observed = Flag(required=False, help_text="Send changed files to the observer's model.")
    is_active = Flag(required=False)


@example(name="billing")
class NewRepository(Settings):
    name = Text()


@example(repository="billing", sources={"app.py": "def main(): ..."})
class Sources(SessionInput):
    repository = Text()
    sources = ByPath(help_text="Each file's text.")

    def validate_sources(self, sources: dict[str, str]) -> dict[str, str]:
        for text in sources.values():
            _require_small(text)
        return sources


@example(repository="billing", files={})
class Sync(SessionInput):
    repository = Text()
    files = ByPath(help_text=f"Every file's SHA-256 as UTF-8, or why it is skipped: {', '.join(REASONS)}.")
    under = Text(default="", allow_blank=True, help_text="The folder that `files` covers, if not the whole.")
    force = Flag(default=False, help_text="Even if it removes most of the tracked files.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        files, under = attrs["files"], attrs["under"]
        if under and not (is_relative(under) and all(path.startswith(f"{under}/") for path in files)):
            raise serializers.ValidationError({"under": "Must be a folder that all the files are in."})
        readings = {}
        for path, value in files.items():
            if not HASH.fullmatch(value) and value not in REASONS:
                raise serializers.ValidationError({"files": f"'{printable(path)}' has neither a SHA-256 nor a reason."})
            readings[path] = Reading(skipped=value) if value in REASONS else Reading(value)
        return attrs | {"files": readings}


class Place(SessionInput):
    repository = Text(default="", allow_blank=True, max_length=200, help_text="By default, the project's, or all.")
    project = Text(default="", allow_blank=True, max_length=200)
    path = Text(default="", allow_blank=True, max_length=2000)
    symbol = Text(default="", allow_blank=True, max_length=1000, help_text="Such as refresh, or Session.refresh.")


class FilePlace(Place):
    path = Text(max_length=2000)


@example(path="app.py", symbol="main", signature="def main()")
class Check(Place):
    symbol = Text(default="", allow_blank=True, max_length=1000, help_text="By default, the name in the signature.")
    signature = Text(max_length=20_000)


def _items() -> Strings:
    return Strings(child=Text(max_length=2000, allow_blank=True), default=list, max_length=50)


@example(path="app.py", symbol="main", intent_summary="Starts the service.")
class Observation(Place, WriteInput, LateInput):
    intent_summary = Text(default="", allow_blank=True, max_length=10_000)
    implicit_constraints = _items()
    user_preferences = _items()
    unresolved_ambiguity = _items()
    bias_warnings = _items()
    visibility = Choice([Visibility.PRIVATE.value, Visibility.SHARED.value], required=False)
    confidence = Fraction(required=False)
