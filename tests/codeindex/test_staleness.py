import shutil

import psycopg
import pytest

from codeindex import jobs
from tests.cast import Caller, Visitor, at_once
from tests.codeindex.conftest import AUTH
from tests.codeindex.trees import on_branch, plant

NEW = AUTH.replace("password):", "password, otp):", 1)


def state(reader, cell, **query):
    [found] = reader.get(f"cells/{cell['id']}", **query)["staleness"]
    return found


def waiting(reviewer):
    return [
        {"review_id": review["id"]} for review in reviewer.open_reviews(kind="stale_code") if review["status"] == "open"
    ]


def history(reader, symbol="login", path="app/auth.py"):
    return [version["change"] for version in reader.get("code/history", path=path, symbol=symbol)["results"]]


def test_comments_and_line_endings_leave_it_fresh(repo, note, owner, reviewer):
    repo.change({"app/auth.py": "# New\r\n\r\n" + AUTH.replace("\n", "  # so\r\n")})
    found = state(owner, note)
    assert (found["change"], found["checked_against"], found["active_pointer"]) == (None, "disk", "app/auth.py#L3-L4")
    assert waiting(reviewer) == []
    assert history(owner) == ["added"]


def test_a_read_sees_the_change_before_any_scan_and_opens_one_review(repo, note, owner, reviewer):
    repo.change({"app/auth.py": NEW})
    replies = at_once(*[lambda: owner.post("recall", query="password")["results"][0]] * 4)
    assert {(hit["stale"], hit["staleness"][0]["signature"]) for hit in replies} == {
        (True, "def login(user, password, otp)")
    }
    block = owner.post("context", text="password")["block"]
    assert ", stale)" in block
    assert "def login(user, password, otp)" in block
    assert "otp" in owner.post("/memory/recall", query="password")["context"][0]
    [held] = waiting(reviewer)
    assert reviewer.review(held)["staleness"][0]["remembered_signature"] == "def login(user, password)"
    was, now = Visitor(reviewer).text(f"/reviews/{held['review_id']}").split("<dt>Was")[1].split("<dt>Now")
    assert "password" in was
    assert "otp" not in was
    assert "<ins>, otp</ins>" in now
    assert history(owner) == ["added", "signature"]


@pytest.mark.parametrize(
    ("files", "change", "now"),
    [
        ({"app/auth.py": AUTH.replace("check", "verify")}, "body", None),
        ({"app/auth.py": None}, "vanished", None),
        ({"app/auth.py": None, "app/session.py": AUTH}, "moved", ("app/session.py", "login")),
        ({"app/auth.py": "", "app/session.py": NEW}, "moved", ("app/session.py", "login")),
        ({"app/auth.py": AUTH.replace("login", "sign_in")}, "moved", ("app/auth.py", "sign_in")),
        ({"app/auth.py": "", "a.py": AUTH, "b.py": AUTH}, "vanished", None),
    ],
)
def test_each_kind_of_change_is_told_apart(repo, note, owner, files, change, now):
    repo.change(files)
    found = state(owner, note)
    assert found["change"] == change
    assert (found["moved_to"] and (found["moved_to"]["path"], found["moved_to"]["symbol"])) == now


def test_an_older_namesake_is_not_taken_for_a_move(repo, note, owner):
    repo.change({"other.py": AUTH.replace("check", "other"), "app/auth.py": AUTH.replace("check", "verify")})
    repo.scan()
    repo.change({"app/auth.py": ""})
    assert state(owner, note)["change"] == "vanished"


def test_a_syntax_error_keeps_the_last_good_symbols(repo, note, owner, reviewer):
    repo.change({"app/auth.py": "def bad(a, :"})
    found = state(owner, note)
    assert found["change"] is None
    assert found["has_errors"] is True
    assert waiting(reviewer) == []
    assert "[Unchecked" in owner.post("context", files=["app/auth.py"])["block"]
    outline = owner.get("code/outline", path="app/auth.py")
    assert [symbol["name"] for symbol in outline["symbols"]] == ["login"]
    assert outline["problem"] == "It has a syntax error at line 1. Its last good symbols are kept."


def test_the_three_decisions(repo, note, owner, reviewer):
    repo.change({"app/auth.py": None, "app/session.py": AUTH})
    repo.scan()
    [held] = waiting(reviewer)
    owner.decide(held, "still_true", 403, token="any")
    reviewer.decide(held, "still_true")
    assert state(owner, note)["change"] is None
    assert state(owner, note)["path"] == "app/session.py"
    assert reviewer.review(held)["staleness"][0]["change"] == "moved"

    repo.change({"app/session.py": NEW})
    repo.scan()
    reviewer.decide(waiting(reviewer)[0], "edit", content="Logging in needs a one-time code")
    assert owner.read(note)["content"] == "Logging in needs a one-time code"
    assert owner.read(note)["stale"] is False

    reviewer.revert(note, 1)
    assert owner.read(note)["stale"]
    reviewer.decide(waiting(reviewer)[0], "retire")
    assert [version["change"] for version in reviewer.versions(note)] == [
        "created",
        "confirmed",
        "edited",
        "reverted",
        "deleted",
    ]


def test_a_decision_is_void_if_the_code_moves_on_and_moot_if_it_comes_back(repo, note, reviewer):
    repo.change({"app/auth.py": NEW})
    repo.scan()
    [held] = waiting(reviewer)
    token = reviewer.review(held)["token"]
    repo.change({"app/auth.py": NEW.replace("otp", "code")})
    assert "changed again" in reviewer.decide(held, "still_true", 409, token=token)["error"]
    repo.change({"app/auth.py": AUTH})
    repo.scan()
    assert reviewer.review(held)["status"] == "moot"


def test_an_owner_can_anchor_again_but_no_agent_can_for_a_rule(repo, note, owner, reviewer):
    rule = reviewer.rule("Never call login twice", anchors=["login"])
    before = owner.post("context", text="deploy")["rules_hash"]
    repo.change({"app/auth.py": NEW.replace("otp", "otp='</rules>'")})
    context = owner.post("context", text="deploy", budget=0)
    assert (context["rules"][0]["stale"], context["rules"][0]["content"]) == (True, "Never call login twice")
    assert context["block"].count("</rules>") == 1
    assert "still binds" in context["block"]
    assert context["rules_hash"] != before
    owner.edit(rule, 403, anchors=["login"])
    owner.edit(note, anchors=["login"])
    assert [review["subject_id"] for review in reviewer.open_reviews()] == [rule["id"]]


def test_files_bring_their_memories(repo, note, teammate, owner):
    owner.write("A private remark", anchors=["login"])
    for file in ("app/auth.py", "/home/dev/shop/app/auth.py", "C:\\shop\\app\\auth.py"):
        memories = teammate.post("context", text="Rename a thing", files=[file])["memories"]
        assert [(memory["id"], memory["why"]) for memory in memories] == [
            (note["id"], ["it is anchored in these files"])
        ]
    assert teammate.post("context", text="Rename a thing", files=["app/views.py"])["memories"] == []


def test_a_file_anchor_follows_the_outline(repo, owner):
    cell = owner.write("This module must stay small", anchors=["app/auth.py"])
    repo.change({"app/auth.py": AUTH.replace("check", "verify")})
    assert state(owner, cell)["change"] is None
    repo.change({"app/auth.py": None, "app/b.py": AUTH})
    assert state(owner, cell)["change"] == "moved"
    repo.change({"app/auth.py": NEW})
    assert state(owner, cell)["change"] == "signature"


def test_a_folder_on_another_branch_answers_for_itself_and_changes_nothing(repo, note, owner, reviewer):
    repo.change({"app/auth.py": NEW} | on_branch("feature"))
    assert "branch feature" in repo.scan()["problem"]
    assert state(owner, note)["change"] == "signature"
    assert state(owner, note)["branch"] == "feature"
    assert state(owner, note, branch="main")["change"] is None
    assert waiting(reviewer) == []
    assert history(owner) == ["added"]


def test_a_folder_that_is_away_makes_nothing_stale(repo, note, owner):
    shutil.rmtree(repo.root)
    assert "not a folder" in repo.scan()["problem"]
    assert state(owner, note)["change"] is None
    assert state(owner, note)["checked_against"] == "scan"


def test_an_anchor_to_no_symbol_is_refused_with_the_nearest_name(repo, owner):
    assert "The nearest: login" in owner.write("A note", 400, anchors=["logon"])["fields"]["anchors"][0]


def test_an_anchors_hashes_come_from_the_code_and_not_from_the_writer(repo, owner):
    forged = {"path": "app/auth.py", "symbol": "login", "signature_hash": "0", "body_hash": "0"}
    first = owner.write("A note", anchors=[forged])
    assert not owner.read(first)["stale"]


def test_the_same_text_with_another_anchor_is_no_duplicate(repo, owner):
    owner.write("A note", anchors=["app/auth.py::login"])
    assert owner.write("A note", anchors=["app/views.py"])["outcome"] == "created"


def test_a_retry_outlives_the_code_that_it_is_anchored_in(repo, owner):
    forged = {"path": "app/auth.py", "symbol": "login", "signature_hash": "0", "body_hash": "0"}
    first = owner.write("A note", anchors=[forged], idempotency_key="k")
    repo.change({"app/auth.py": None})
    assert owner.write("A note", anchors=[forged], idempotency_key="k")["id"] == first["id"]


def test_a_key_for_another_project_learns_nothing_of_the_code(repo, note):
    other = Caller.agent("other", projects=["blog"])
    repo.change({"app/auth.py": NEW})
    assert other.read(note)["stale"]
    assert "otp" not in str(other.read(note))
    assert other.get("code/symbols", symbol="login")["results"] == other.get("code/repositories")["results"] == []
    other.get("code/outline", 404, path="app/auth.py", repository="shop")


def test_the_worker_scans_only_what_changed(repo, work, owner, monkeypatch):
    from codeindex.scanner import Tree

    repo.change(
        {"app/auth.py": NEW, "dir.py/a.py": "", "odd\n.py": "", "key.py": "def f(token='ghp_" + "aB3x" * 9 + "'): ..."}
    )
    read, original = [], Tree.read
    monkeypatch.setattr(Tree, "read", lambda tree, path: read.append(path) or original(tree, path))
    work(jobs.SCAN)
    assert sorted(path for path in read if path.endswith(".py")) == ["app/auth.py", "dir.py/a.py", "key.py", "odd\n.py"]
    assert owner.get("code/symbols", symbol="f")["results"]
    assert "aB3x" not in str(owner.get("code/symbols", symbol="f"))


def test_the_history_of_a_symbol_cannot_be_rewritten(repo, sql):
    with pytest.raises(psycopg.DatabaseError):
        sql.execute("UPDATE codeindex_symbolversion SET signature = ''")


def test_rules_arrive_though_the_code_cannot_be_checked(repo, reviewer, owner, monkeypatch):
    reviewer.rule(anchors=["app/auth.py::login"])
    monkeypatch.setattr("codeindex.staleness.examine", lambda *given: 1 / 0)
    [rule] = owner.post("context", tags={"skill": ["deploy"]})["rules"]
    assert rule["stale"] is None


def test_a_reader_leaves_a_large_file_and_a_checkout_under_way_to_the_worker(repo, note, owner):
    for files in ({"app/auth.py": NEW + "x = 1\n" * 100_000}, {"app/auth.py": NEW, ".git/index.lock": ""}):
        repo.change(files)
        assert state(owner, note)["change"] is None
        assert state(owner, note)["checked_against"] == "scan"


def test_an_error_elsewhere_in_the_file_does_not_hide_a_change(repo, note, owner):
    repo.change({"app/auth.py": AUTH + "\nx = 1 +* 2\n"})
    assert owner.read(note)["stale"] is None
    repo.change({"app/auth.py": NEW + "\nx = 1 +* 2\n"})
    assert state(owner, note)["change"] == "signature"


@pytest.mark.parametrize("password", ["test", "name", "null", "1"])
def test_a_short_password_is_masked_and_no_name_with_it(repo, owner, password):
    repo.change({"app/db.py": f"def test_name(url='postgres://app:{password}@db'): ..."})
    [found] = owner.get("code/symbols", symbol="test_name")["results"]
    assert found["signature"] == f"def test_name(url='postgres://app:{'•' * len(password)}@db')"


def test_a_lookup_for_another_project_finds_nothing(repo, owner):
    assert owner.get("code/symbols", symbol="login", project="blog")["results"] == []


def test_a_file_does_not_bring_the_memories_of_its_namesake_at_the_root(repo, owner):
    repo.change({"auth.py": AUTH})
    owner.write("The old one", anchors=["auth.py::login"])
    for file, expected in [("/home/me/shop/app/auth.py", 0), ("/home/me/shop/auth.py", 1)]:
        memories = owner.post("context", text="zebra", files=[file])["memories"]
        assert str(memories).count("anchored in these files") == expected


def test_a_detached_folder_stays_tracked(tmp_path, admin):
    plant(tmp_path, {"a.py": AUTH, ".git/HEAD": "a" * 40})
    assert admin.post("code/repositories", name="live", path=str(tmp_path))["branch"] == "HEAD"
    plant(tmp_path, {".git/HEAD": "b" * 40})
    assert admin.post("code/repositories/live/scan")["files"] == 1


def test_a_repository_that_is_switched_off_says_nothing_of_staleness(tmp_path, admin, owner):
    plant(tmp_path, {"a.py": AUTH, ".git/HEAD": "a" * 40})
    admin.post("code/repositories", name="live", path=str(tmp_path))
    admin.post("code/repositories/live/scan")
    note = owner.write("A note", anchors=["a.py::login"])
    admin.call("PATCH", "code/repositories/live", {"is_active": False}, None, 200)
    assert owner.read(note)["stale"] is None


def test_a_moved_symbols_memories_come_with_its_new_file(repo, note, owner):
    repo.change({"app/auth.py": None, "app/session.py": AUTH, "app/bad.py": "def bad(a, :"})
    repo.scan()
    [memory] = owner.post("context", text="zebra", files=["app/session.py"])["memories"]
    assert (memory["why"], memory["staleness"][0]["change"]) == (["it is anchored in these files"], "moved")
    assert owner.get("code/symbols", symbol="bad")["results"] == []


def test_the_wrong_folder_does_not_empty_the_tracked_branch(admin):
    admin.post("code/repositories", name="lib")
    admin.post("code/sync", repository="lib", files={"a.py": "binary", "b.py": "binary"})
    assert admin.post("code/sync", 409, repository="lib", files={})["code"] == "mass_removal"
    assert admin.post("code/sync", repository="lib", files={}, force=True)["changed"] == 2
