"""The requests of the `openmemo` 0.19 client. It sends more than this, and the rest is ignored."""

from governance.api.fields import Choice, Fraction, Input, JSONObject, SessionInput, Text, Whole
from governance.constitution import MAX_BUDGET
from memory.api.serializers.inputs import MAX_RESULTS, MAX_SOURCES
from memory.domain.state import MAX_CONTENT, CellType

VISIBILITY_OF_SCOPE = {"private": "private", "conversation": "private", "shared": "shared", "team": "shared"}


class Write(SessionInput):
    content = Text(max_length=MAX_CONTENT)
    scene = Text(default="", allow_blank=True)
    type = Choice(CellType.values, required=False)
    memory_type = Choice(CellType.values, required=False)
    cell_type = Choice(CellType.values, required=False)
    confidence = Fraction(required=False)
    metadata = JSONObject(required=False)
    scope = Choice(list(VISIBILITY_OF_SCOPE), required=False)
    idempotency_key = Text(required=False, max_length=200)


class Asking(SessionInput):
    query = Text(max_length=MAX_CONTENT, trim_whitespace=True)
    scene = Text(default="", allow_blank=True, max_length=200)


class Search(Asking):
    prefer_scene = Text(default="", allow_blank=True, max_length=200)
    limit = Whole(required=False, min_value=1, max_value=MAX_RESULTS)
    top_k = Whole(required=False, min_value=1, max_value=MAX_RESULTS)


class Recall(Search):
    # Rules are due even when there is nothing to search for.
    query = Text(default="", allow_blank=True, max_length=MAX_CONTENT, trim_whitespace=True)
    budget = Whole(required=False, min_value=0, max_value=MAX_BUDGET)
    mode = Choice(["kv", "raw", "narrative"], default="kv")


class Reconstruct(Asking):
    max_sources = Whole(default=10, min_value=1, max_value=MAX_SOURCES)


class Maintain(Input):
    operation = Choice(["cleanup", "dedupe", "merge", "decay", "consolidate"], default="cleanup")
