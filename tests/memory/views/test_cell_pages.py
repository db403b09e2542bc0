"""The dashboard's pages for cells, used without JavaScript."""

import re

from django.utils.html import escape

from tests.cast import OPPOSITE, R, Visitor

BLANK = {"collection": "fact", "priority": "medium", "visibility": "shared"}
RULE = BLANK | {"collection": "rule", "mandatory": "on", "tags": "skill:deploy"}


def filled(page, path):
    """What a browser would send if the form were saved untouched."""
    response = page.get(path)
    form = response.context["adminform"].form if "/admin/" in path else response.context["form"]
    values = {field.name: field.field.widget.format_value(field.value()) for field in form}
    values |= {field.name: "on" if field.value() else None for field in form if field.widget_type == "checkbox"}
    return {name: value for name, value in values.items() if value is not None}


def test_writing_a_rule_lists_its_neighbours_and_a_conflict_leads_to_its_review(page, rule, owner):
    saved = page.post("/cells/new", RULE | {"content": "Announce deploys\r\nin #ops"}, follow=True)
    assert "Nearest rules in force" in saved.text
    assert owner.rules() == [R, "Announce deploys\nin #ops"]
    assert page.post("/cells/new", RULE | {"content": OPPOSITE})["Location"].startswith("/reviews/")


def test_a_mistake_is_shown_at_its_field_and_the_draft_is_kept(page):
    for mistake in ({"tags": "deploy"}, {"visibility": "private"}, {"paths": "!x"}, {"metadata": "[1]"}):
        response = page.post("/cells/new", RULE | {"content": "My long draft"} | mistake)
        assert response.status_code == 422
        assert list(response.context["form"].errors) == list(mistake)
        assert "My long draft" in response.text


def test_saving_the_form_untouched_changes_nothing(page, owner, reviewer):
    fields = {"tags": {"person": ["doe, jo"], "skill": ["a b"]}, "metadata": {"k": [1.5]}, "paths": ["*.{a,b}"]}
    cell = owner.write(" Two\r\nlines ", expires_at="2999-01-01T00:00:30.5Z", confidence=0.35, scene="s", **fields)
    for path in (f"/cells/{cell['id']}/edit", f"/admin/memory/cell/{cell['id']}/change/"):
        assert page.post(path, filled(page, path)).status_code == 302
        assert reviewer.read(cell)["version"] == 1


def test_an_edit_that_lost_a_race_keeps_its_draft_and_then_spares_the_other_change(page, admin):
    cell = admin.write("One")
    path = f"/cells/{cell['id']}/edit"
    draft = filled(page, path) | {"content": "Two"}
    admin.edit(cell, priority="high")
    refused = page.post(path, draft)
    assert refused.status_code == 409
    assert "admin edited this entry" in refused.text
    page.post(path, draft | {"version": refused.context["form"]["version"].value()})
    assert [admin.read(cell)[name] for name in ("content", "priority")] == ["Two", "high"]


def test_the_list_can_be_filtered(page, owner, teammate):
    owner.write("Café Zürich opens early", scene="trip", tags={"project": ["a"]})
    teammate.write("Lunch is at noon", collection="agenda")
    teammate.delete(teammate.write("Dinner was late"))

    def found(**query):
        return [cell.content.split()[0] for cell in page.get("/cells", query).context["cells"]]

    assert found() == ["Lunch", "Café"]
    assert found(q="cafe opening") == found(scene="trip") == found(agent="Owner") == found(tag="project:a") == ["Café"]
    assert found(collection="agenda") == ["Lunch"]
    assert found(status="deleted") == ["Dinner"]
    assert "No entry matches" in page.text("/cells", q="zebra")
    assert "This filter was left out" in page.text("/cells", tag="deploy", q="\0")


def test_any_two_versions_can_be_compared(page, reviewer):
    cell = reviewer.write("Keep logs for seven days")
    reviewer.edit(reviewer.edit(cell, content="Keep logs for ten days"), content="Keep logs for thirty days")
    assert "<del>seven</del><ins>thirty</ins>" in page.text(f"/cells/{cell['id']}", **{"from": 1, "to": 3})


def test_a_cell_is_reverted_only_from_its_current_version(page, reviewer):
    cell = reviewer.write("Keep logs for seven days")
    reviewer.edit(reviewer.edit(cell, content="Keep logs for ten days"), content="Keep logs for thirty days")
    assert "not 2" in page.post(f"/cells/{cell['id']}/revert", {"version": 2, "to_version": 1}, follow=True).text
    page.post(f"/cells/{cell['id']}/revert", {"version": 3, "to_version": 1})
    assert reviewer.listed() == ["Keep logs for seven days"]


def test_a_cell_can_be_deleted(page, reviewer):
    cell = reviewer.write("Keep logs for seven days")
    page.post(f"/cells/{cell['id']}/delete", {"version": 1})
    assert reviewer.listed() == []


def test_content_is_shown_as_text(page, owner):
    text = '<script>alert(1)</script> {{ 7|add:7 }} <b hx-get="/logout">=SUM(A1)</b>'
    held = owner.rule(text, tags={"skill": [text]}, reason=text, scene=text, metadata={text: text})
    paths = ["/cells?status=all", "/reviews", "/audit", f"/cells/{held['id']}", f"/cells/{held['id']}/edit"]
    for path in [*paths, f"/admin/memory/cell/{held['id']}/change/"]:
        html = page.get(path).text
        assert escape(text) in html
        assert not re.search("<script>|<b hx-get", html)


def test_a_viewer_sees_everything_and_changes_nothing(viewer, rule):
    visitor = Visitor(viewer)
    assert R in visitor.text(f"/cells/{rule['id']}")
    assert visitor.post("/cells/new", BLANK | {"content": "Mine"}).status_code == 403
    assert visitor.post(f"/cells/{rule['id']}/delete", {"version": 1}).status_code == 403
    assert viewer.listed() == [R]


def test_a_conflicting_edit_in_the_admin_is_held(page, rule, reviewer, owner):
    second = reviewer.rule("Announce deploys in #ops")
    path = f"/admin/memory/cell/{second['id']}/change/"
    held = page.post(path, filled(page, path) | {"content": OPPOSITE})
    assert held["Location"] in page.text(path)
    assert owner.rules() == [R, "Announce deploys in #ops"]


def test_a_refused_edit_in_the_admin_keeps_its_draft(page, reviewer):
    second = reviewer.rule("Announce deploys in #ops")
    path = f"/admin/memory/cell/{second['id']}/change/"
    refused = page.post(path, filled(page, path) | {"content": "My draft", "visibility": "private"})
    assert "cannot be private" in refused.text
    assert "My draft" in refused.text


def test_an_edit_or_a_delete_in_the_admin_adds_a_version(page, reviewer):
    second = reviewer.rule("Announce deploys in #ops")
    path = f"/admin/memory/cell/{second['id']}/change/"
    page.post(path, filled(page, path) | {"priority": "high", "reason": "It matters"})
    page.post(f"/admin/memory/cell/{second['id']}/delete/", {"post": "yes"})
    assert [(v["change"], v["reason"]) for v in reviewer.versions(second)[1:]] == [
        ("edited", "It matters"),
        ("deleted", ""),
    ]


def test_a_cell_can_be_added_in_the_admin(page, owner):
    page.post("/admin/memory/cell/add/", BLANK | {"content": "From the admin"})
    assert "From the admin" in owner.listed()
