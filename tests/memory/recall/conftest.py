import pytest

from memory.recall import candidates


@pytest.fixture(params=["scanned", "nominated"])
def either_way(request, monkeypatch):
    """A large scope takes another path, through the indexes. Here even a small one can."""
    if request.param == "nominated":
        monkeypatch.setattr(candidates, "exact_scan_limit", lambda: 0)
