import shutil

from tests.cast import Visitor
from tests.codeindex.trees import on_branch

PAGE = "/code/repositories/shop"


def test_scanning_says_that_it_scanned(repo, page):
    assert page.told(PAGE) == [("success", "Scanned.")]


def test_scanning_a_missing_folder_names_it(repo, page):
    shutil.rmtree(repo.root)
    [(level, said)] = page.told(PAGE)
    assert (level, str(repo.root) in said) == ("error", True)


def test_scanning_without_the_tracked_branch_names_it(repo, page):
    repo.change(on_branch("feature"))
    assert page.told(PAGE) == [("error", "The folder is on the branch feature, not main, so history is not updated.")]


def test_a_removed_repository_is_gone_and_its_memories_stay(repo, note, admin, owner, page):
    repo.change({"app/auth.py": "def login(email): ..."}), repo.scan()
    assert page.post(PAGE, {"remove": ""}).status_code == 403
    assert len(admin.open_reviews()) == 1
    assert Visitor(admin).told(PAGE, remove="")[0][0] == "success"
    assert (owner.get("code/repositories")["results"], admin.open_reviews()) == ([], [])
    assert owner.listed() == [note["content"]]
    assert "app/auth.py" not in page.text("/code", q="login")
    assert page.get(f"/cells/{note['id']}").status_code == 200


def test_a_new_repository_of_the_same_name_starts_afresh(repo, admin):
    repo.change({"app/auth.py": "def login(email): ..."}), repo.scan()
    admin.call("DELETE", "code/repositories/shop", None, None, 200)
    admin.post("code/repositories", name="shop", path=str(repo.root)), repo.scan()
    assert len(admin.get("code/history", path="app/auth.py", symbol="login")["results"]) == 1
