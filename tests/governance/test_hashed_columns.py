"""A version's hash covers its columns by name, and leaves out those that are null.

So all stored history would read as altered if a column were renamed or dropped, or added with any value but null.
"""

import pytest
from django.apps import apps
from django.db.models import NOT_PROVIDED

from governance.models import Version

SHARED = "actor_id change created_at hash id key_id number payload_digest payload_id previous_hash review_id session_id"
RELEASED = {
    "CellVersion": {
        "owner_id": "ForeignKey",
        "visibility": "CharField",
        "tags": "ArrayField",
        "scope": "ArrayField",
        "collection_id": "ForeignKey",
        "cell_type": "CharField",
        "scene_id": "ForeignKey",
        "paths": "ArrayField",
        "status": "CharField",
        "mandatory": "BooleanField",
        "protected": "BooleanField",
        "priority": "CharField",
        "confidence": "FloatField",
        "importance": "FloatField",
        "observed_at": "DateTimeField",
        "expires_at": "DateTimeField",
        "superseded_by_id": "ForeignKey",
        "anchors": "JSONField",
        "cell_id": "ForeignKey",
    },
    "BeliefVersion": {
        "owner_id": "ForeignKey",
        "visibility": "CharField",
        "tags": "ArrayField",
        "scope": "ArrayField",
        "belief_type": "CharField",
        "status": "CharField",
        "is_summary": "BooleanField",
        "belief_id": "ForeignKey",
        "evidence_id": "ForeignKey",
        "evidence_seal": "CharField",
    },
}
CHAINED = [model for model in apps.get_models() if issubclass(model, Version)]


def test_every_chained_model_is_listed():
    assert {model.__name__ for model in CHAINED} == RELEASED.keys()


@pytest.mark.parametrize("model", CHAINED)
def test_hashed_columns_keep_their_names_and_types(model):
    types = {field.attname: field.get_internal_type() for field in model._meta.fields}
    assert types.keys() >= set(SHARED.split())
    assert types.items() >= RELEASED[model.__name__].items()


@pytest.mark.parametrize("model", CHAINED)
def test_a_new_column_is_null_in_old_rows(model):
    for field in model._meta.fields:
        if field.attname not in [*SHARED.split(), *RELEASED[model.__name__]]:
            assert (field.null, field.default, field.db_default) == (True, NOT_PROVIDED, NOT_PROVIDED), field
