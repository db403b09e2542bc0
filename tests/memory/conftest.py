from datetime import timedelta

import pytest
from django.db.models import F

from memory.models import Cell


@pytest.fixture
def maintain(reviewer):
    def run(**options):
        reply = reviewer.post("maintain", **options)
        assert [run for run in reply["runs"] if run["error"]] == []
        return {what: change["count"] for run in reply["runs"] for what, change in run["changes"].items()}

    return run


@pytest.fixture
def days_pass(store):
    return lambda days: Cell.objects.update(touched_at=F("touched_at") - timedelta(days=days))


@pytest.fixture
def keys(settings, tmp_path):
    settings.ENCRYPTION_KEYS_FILE = tmp_path / "keys"
    return settings.ENCRYPTION_KEYS_FILE


@pytest.fixture
def faults(store):
    from beliefs.integrity import verify as verify_beliefs
    from memory.storage.integrity import verify

    return lambda: [*map(str, verify(Cell.objects.all())), *verify_beliefs()]
