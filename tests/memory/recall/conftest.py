import pytest

from governance.schedules import run_to_the_end
from memory import jobs
from memory.recall import candidates
from memory.recall.nomination import Nominator
from memory.storage import segments


@pytest.fixture(params=["scanned", "nominated"])
def either_way(request, monkeypatch):
    """A large scope takes another path, through packed segments. Here even a small one can."""

    def packed_first(scope):
        run_to_the_end(jobs.PACK)
        return Nominator(scope)

    if request.param == "nominated":
        monkeypatch.setattr(candidates, "ALWAYS_EXACT", 0)
        monkeypatch.setattr(segments, "FEWEST_PACKED", 1)
        monkeypatch.setattr(candidates, "Nominator", packed_first)
