import pytest

from memory import jobs


@pytest.fixture
def bring(reviewer, work):
    def run(files, *choices, **options):
        path = "rules/imports/" + reviewer.post("rules/imports", files=files, project="shop", **options)["id"]
        work(jobs.IMPORT)
        preview = reviewer.get(path)
        reviewer.post(f"{path}/accept", choices=choices)
        work(jobs.IMPORT)
        return preview, reviewer.get(path)["outcomes"]

    return run
