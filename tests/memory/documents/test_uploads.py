import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memory.documents.reads import heads
from tests.cast import contents, values, words

PAY = "# Pay\n\nSalaries are paid on the last working day. A senior engineer earns 90,000 a year."
NEWER = PAY.replace("90,000", "95,000")
OTHER = "# Setup\n\nInstall the tools with make, and then start the database."
PARTS = "code,name,bin\n" + "".join(f"K-{n:03},Kettle model {n},Aisle {n % 7}\n" for n in range(1, 120))


def file(text, name="README.md"):
    return SimpleUploadedFile(name, text.encode())


@pytest.fixture
def stored(reviewer):
    return lambda: {head.metadata["name"]: head for head in heads(reviewer.actor)}


@pytest.fixture
def restricted(page, stored):
    page.told("/documents", uploads=file(PAY), tags="project:hr, audience:owner", visibility="restricted")
    return stored()["README.md"]


def test_a_newer_copy_is_a_revision_with_the_same_access(restricted, page, stored, owner, outsider):
    [(level, said)] = page.told("/documents", uploads=file(NEWER))
    assert (level, "now at revision 2" in said, "It reaches owner, for the project hr." in said) == (
        "success",
        True,
        True,
    )
    assert list(stored().values()) == [restricted]
    assert "95,000" in owner.get("documents/README.md")["content"]
    assert outsider.recalled("senior engineer salary") == []


def test_a_revision_that_widens_a_document_says_so(restricted, page):
    [(level, said)] = page.told("/documents", uploads=file(NEWER), visibility="shared")
    assert (level, "It reached owner, for the project hr. Now it reaches every agent" in said) == ("warning", True)


def test_another_file_of_the_same_name_is_a_question(restricted, page, owner):
    [(level, said)] = page.told("/documents", uploads=file(OTHER))
    assert (level, "Another document has that name" in said) == ("error", True)
    assert "90,000" in owner.get("documents/README.md")["content"]


@pytest.mark.parametrize("other", [f"# Search\n\nIndexes the catalogue.\n\n#{OTHER}", "# Billing"])
def test_shared_boilerplate_or_a_stub_is_no_newer_copy(page, other):
    page.told("/documents", uploads=file(f"# Billing\n\nCharges cards every night.\n\n#{OTHER}"))
    assert page.told("/documents", uploads=file(other))[0][0] == "error"


@pytest.mark.parametrize("form", [{"tags": "project:finance"}, {"keep_both": "on"}])
def test_a_second_copy_of_a_restricted_document_needs_a_visibility(restricted, page, outsider, form):
    [(level, said)] = page.told("/documents", form, uploads=file(NEWER))
    assert (level, "A copy of it reaches only owner" in said) == ("error", True)
    assert outsider.recalled("senior engineer salary") == []
    assert page.told("/documents", form, uploads=file(NEWER), visibility="private")[0][0] == "success"


def test_a_persons_copy_does_not_share_an_agents_document(owner, outsider, page):
    owner.post("documents", name="README.md", content=PAY)
    assert page.told("/documents", uploads=file(NEWER))[0][0] == "error"
    assert outsider.recalled("senior engineer salary") == []


@pytest.mark.parametrize("form", [{"visibility": "shared"}, {"delete": ""}])
def test_a_form_from_before_a_colleagues_change_changes_nothing(restricted, page, owner, outsider, form):
    page.told("/documents", uploads=file(NEWER))
    assert "now at revision 2" in page.refused(f"/documents/{restricted.id}", form, revision=1)
    owner.get("documents/README.md"), outsider.get("documents/README.md", 404)


def test_keeping_both_makes_two_documents(restricted, page, stored):
    page.told("/documents", uploads=file(OTHER), keep_both="on")
    assert {name: head.version for name, head in stored().items()} == {"README.md": 1, "README (2).md": 1}


def test_one_upload_never_revises_its_own_files(page):
    assert [level for level, _ in page.told("/documents", uploads=[file(PAY), file(NEWER)])] == ["success", "error"]


def test_replace_keeps_the_name_and_the_access(restricted, page, owner, outsider):
    page.told("/documents", file=file(OTHER, "setup.md"), replaces=restricted.id, revision=1)
    assert "make" in owner.get("documents/README.md")["content"]
    outsider.get("documents/README.md", 404)


@pytest.mark.parametrize(("name", "revision", "cause"), [("a.md", 7, "now at revision 1"), ("a.csv", 1, "same kind")])
def test_replace_is_refused_for_another_revision_or_format(restricted, page, name, revision, cause):
    [(level, said)] = page.told("/documents", file=file(PARTS, name), replaces=restricted.id, revision=revision)
    assert (level, cause in said) == ("error", True)


def test_the_api_warns_when_a_name_may_have_meant_something_else(restricted, reviewer):
    assert "its own access" in reviewer.post("documents", name="README.md", content=NEWER)["warnings"][0]
    assert "little in common" in reviewer.post("documents", name="README.md", content=OTHER)["warnings"][0]


def test_a_deleted_document_keeps_its_page_and_its_revisions(restricted, page, owner):
    page.told("/documents", uploads=file(NEWER))
    assert page.told(path := f"/documents/{restricted.id}", delete="", revision=2)[0][0] == "success"
    assert "This document is deleted" in page.text(path)
    assert "95,000" in page.text(path)
    assert "90,000" in page.text(path, revision=1)
    assert path in page.text("/documents", deleted="on")
    assert page.told(path, delete="")[0][0] == "info"
    owner.get(f"documents/{restricted.id}", 404)


def test_saving_the_same_access_says_that_nothing_changed(restricted, page):
    form = {"tags": "project:hr, audience:owner", "visibility": "restricted", "revision": 1}
    assert page.told(f"/documents/{restricted.id}", form) == [("info", "Nothing differs from what is stored.")]


@pytest.mark.parametrize(("path", "field"), [("/documents", "q"), ("/search", "q"), ("/recall", "query")])
def test_a_search_shows_the_matching_row_marked(page, path, field):
    page.told("/documents", uploads=file(PARTS, "parts.csv"))
    first = re.search(r"<table class=.data.*?</table>", shown := page.text(path, **{field: "K-074"}), re.DOTALL)[0]
    assert words(first.replace("</t", " </t")) == "Row code name bin 75 K-074 Kettle model 74 Aisle 4"
    assert re.findall("<mark>(.*?)</mark>", shown) == ["K-074"]


def test_recall_gives_passages_and_no_bare_titles(owner):
    owner.post("documents", name="pay.md", content=PAY)
    owner.post("documents", name="onboarding.md", content=f"---\nauthor: Zebulon\n---\n{OTHER}")
    assert contents(owner.post("recall", query="pay", top_k=1)["results"]) == [PAY]
    assert "Pay" not in owner.recalled("pay")
    assert owner.recalled("Zebulon")[0] == OTHER


def test_a_newer_copy_finds_the_document_that_got_a_number(page, stored, outsider):
    page.told("/documents", uploads=file(OTHER))
    page.told("/documents", uploads=file(PAY), keep_both="on", visibility="private")
    page.told("/documents", uploads=file(NEWER)), page.told("/documents", uploads=file(PAY, "README (1).md"))
    assert {name: head.version for name, head in stored().items()} == {"README.md": 1, "README (2).md": 3}
    assert "senior" not in str(outsider.recalled("senior engineer salary"))


def test_a_copy_under_another_name_or_of_a_deleted_document_needs_a_visibility(restricted, page):
    assert page.told("/documents", uploads=file(NEWER, "salaries.md"))[0][0] == "error"
    page.told(f"/documents/{restricted.id}", delete="", revision=1)
    assert page.told("/documents", uploads=file(NEWER))[0][0] == "error"


def test_a_part_reaches_nobody_whom_its_document_does_not(restricted, page, reviewer, outsider):
    [part] = reviewer.post("recall", query="senior engineer salary")["results"]
    reviewer.edit(part, 409, visibility="shared")
    assert reviewer.edit(part, content="Salaries are secret.")["outcome"] == "updated"
    page.told(f"/documents/{restricted.id}", delete="", revision=1)
    reviewer.revert(part, 1, 409)


def test_a_refused_access_form_can_be_saved_again(restricted, page):
    page.told("/documents", uploads=file(NEWER))
    assert set(values(page.refused(f"/documents/{restricted.id}", visibility="private", revision=1), "revision")) == {
        "2"
    }
