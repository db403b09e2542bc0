import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from governance import people
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from memory.models import Cell
from tests.cast import OPPOSITE
from tests.every_review import open_every_kind
from tests.site.pages import all_pages

AWKWARD = ["W" * 3000, "禁止在生产环境中删除数据" * 40, "لا تحذف بيانات الإنتاج أبدا " * 30]
# The markup is the same in both passes, so the second checks only what the colours and the width can change.
BY_LOOKS = {"runOnly": ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]}


@pytest.fixture
def as_admin(demo, admin, reviewer):
    people.update_person(actor=admin.actor, person=reviewer.key.principal.person, role="admin", is_active=True)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_page_is_accessible_quiet_and_fits(as_admin, signed_in, site, owner, scheme, width):
    tab, faults, axe = signed_in, [], Axe()
    for text in AWKWARD:
        owner.write(text, scene=text[:150], tags={"skill": [text[:150]]})
        owner.rule(text)
    tab.on("console", lambda said: said.type == "error" and faults.append((tab.url, said.text)))
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 800})
    odd = [
        row.get_absolute_url()
        for rows in (Cell.objects.all(), Review.objects.all())
        for row in rows.order_by("-created_at")[:3]
    ]
    paths = [*all_pages(), *odd, f"/agents/{owner.key.principal_id}", "/login", "/admin/", "/admin/memory/cell/"]
    for place, path in enumerate(paths):
        tab.goto(site.url + path)
        faults += [(path, "is too wide")] * tab.evaluate("document.documentElement.scrollWidth > innerWidth")
        if scheme == "dark" and place % 3:  # All pages take their colours from the same tokens.
            continue
        found = axe.run(tab, options=BY_LOOKS if scheme == "dark" else {"resultTypes": ["violations"]}).response[
            "violations"
        ]
        faults += [
            (path, f["id"], f["nodes"][0]["html"][:150]) for f in found if f["impact"] in ("serious", "critical")
        ]
    assert not faults, "\n".join(map(str, faults))


def test_every_kind_of_review_is_decided_by_keyboard(
    as_admin, signed_in, site, owner, teammate, reviewer, rule, sql, work
):
    open_every_kind(owner, reviewer, sql)
    tab = signed_in
    tab.goto(site.url)
    tab.keyboard.press("r")
    tab.wait_for_url("**/reviews")
    while left := Review.objects.open().count():
        tab.wait_for_timeout(650)
        current = tab.locator(".queue-list [aria-current]").get_attribute("href")
        offered = tab.locator(".decision [aria-keyshortcuts]").evaluate_all("all => all.map(b => b.dataset.key)")
        tab.keyboard.press(next(key for key in "xba" if key in offered))
        expect(tab.locator(f'.queue-list a[href="{current}"]')).to_have_count(0)
        assert Review.objects.open().count() < left
    assert set(Review.objects.exclude(action="").values_list("kind", flat=True)) == set(REVIEW_KINDS)


def test_triage_undo_live_counts_and_the_editor(signed_in, site, owner, rule):
    def press(*keys, then):
        tab.wait_for_timeout(650)
        for key in keys:
            tab.keyboard.press(key)
        expect(tab.locator("#announcer")).to_contain_text(then)

    tab = signed_in
    tab.add_init_script("setInterval = () => 0")  # Only coming back to the tab may recount.
    tab.reload()
    held = [owner.rule(text) for text in ("Write in English", "Answer within a day", "Sign your commits")]
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(tab.locator(".sidebar .count")).to_have_text("3")
    tab.get_by_role("link", name="Show it").click()
    expect(tab.locator(".queue-list li")).to_have_count(3)
    press("i", "Enter", then="Assigned to reviewer")
    press("o", "h", "Tab", "Enter", then="comment is added")
    press("a", then="Approved")
    press("u", then="Undone")
    press("s", "Enter", then="Snoozed")
    press("T", "X", then="Rejected 2")
    assert [owner.review(proposal)["status"] for proposal in held] == ["open", "rejected", "rejected"]
    tab.goto(f"{site.url}/cells/new?rule")
    tab.get_by_label("Text").press_sequentially(OPPOSITE)
    expect(tab.get_by_text("Saving this will hold it for review")).to_be_visible()
    expect(tab.get_by_label("Text")).to_be_focused()
