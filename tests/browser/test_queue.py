from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from governance.models import Webhook
from governance.notices import webhooks
from tests.cast import OPPOSITE, PASSWORD, R


def press(tab, key, *, then_selected):
    tab.wait_for_timeout(700)  # As long as a person needs to see the item.
    tab.keyboard.press(key)
    expect(tab.locator(".queue-list [aria-current]")).to_contain_text(then_selected)
    expect(tab.locator(".htmx-request, .htmx-settling")).to_have_count(0)


def test_the_queue_can_be_cleared_by_keyboard(signed_in, rule, owner, reviewer):
    tab = signed_in
    for text in ("Write in English", "Answer within a day", OPPOSITE, "Sign your commits"):
        owner.rule(text)
    tab.reload()
    tab.keyboard.press("?")
    expect(tab.get_by_role("dialog")).to_be_visible()
    tab.keyboard.press("x")  # Not while the list of keys is open.
    tab.keyboard.press("Escape")
    press(tab, "j", then_selected="Answer within a day")
    press(tab, "k", then_selected="Write in English")

    tab.keyboard.press("n")
    tab.keyboard.type("a rex, a jerk")  # Every shortcut, typed in a field.
    tab.keyboard.press("Escape")
    tab.keyboard.down("x")
    expect(tab.get_by_role("status")).to_contain_text("Rejected")
    tab.keyboard.down("x")  # The same key, still held.
    tab.keyboard.up("x")
    tab.keyboard.press("Enter")

    tab.keyboard.press("e")
    tab.keyboard.type(", politely")
    expect(tab.locator("[data-preview]")).to_have_text("Answer within a day, politely")
    tab.keyboard.press("Escape")
    press(tab, "a", then_selected=OPPOSITE)
    press(tab, "b", then_selected="Sign your commits")
    assert owner.rules() == [R, "Answer within a day, politely", OPPOSITE]
    assert [review["note"] for review in reviewer.get("reviews", status="rejected")["results"]] == ["a rex, a jerk"]

    tab.keyboard.press("/")
    tab.keyboard.type("zebra\n")
    expect(tab.get_by_role("heading", name="No review matches")).to_be_visible()


def test_a_draft_outlives_a_second_reviewer_and_an_ended_session(signed_in, rule, owner, admin):
    tab, held = signed_in, owner.rule(OPPOSITE)
    tab.reload()
    tab.get_by_label("Note").fill("My careful note")
    Session.objects.all().delete()
    tab.get_by_role("button", name="Replace").click()
    tab.get_by_label("Name").fill("reviewer")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_label("Note")).to_have_value("My careful note")

    admin.decide(held, "reject")
    tab.get_by_role("button", name="Replace").click()
    expect(tab.locator(".notice.error:visible")).to_have_text("admin has already rejected this.")
    expect(tab.locator("main")).to_contain_text("My careful note")
    assert owner.rules() == [R]


def test_a_double_tap_decides_one_review_and_drafts_survive_a_look_at_another(signed_in, owner):
    tab = signed_in
    for text in ("Write in English", "Send exports to the vendor"):
        owner.rule(text)
    tab.reload()
    tab.keyboard.press("e")
    tab.keyboard.type(" only")
    tab.get_by_label("Note").fill("Agreed")
    tab.keyboard.press("Escape")
    press(tab, "j", then_selected="Send exports")
    expect(tab.get_by_label("Note")).to_have_value("")
    press(tab, "k", then_selected="Write in English")
    tab.get_by_role("button", name="Save and check again").click()
    expect(tab.get_by_role("status")).to_contain_text("Saved and checked")
    expect(tab.get_by_label("Note")).to_have_value("Agreed")

    # The second tap comes the moment that the next review is shown.
    tap = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'a', bubbles: true}))"
    tab.evaluate(f"document.addEventListener('htmx:afterSettle', () => setTimeout(() => {tap}, 50), {{once: true}})")
    press(tab, "a", then_selected="Send exports")
    tab.wait_for_timeout(1000)
    expect(tab.get_by_role("status")).to_contain_text("Approved.")
    assert owner.rules() == ["Write in English only"]


def test_a_comment_and_a_bulk_reason_survive_assigning_and_another_item(signed_in, owner):
    tab = signed_in
    for text in ("Write in English", "Send exports to the vendor"):
        owner.rule(text)
    tab.reload()
    tab.keyboard.press("t")
    tab.get_by_label("Why they are rejected").fill("We settled this in May")
    tab.get_by_text("Comment for the team").click()
    tab.get_by_label("Comment", exact=True).fill("Half a thought")
    tab.get_by_text("Assign", exact=True).click()
    tab.get_by_role("button", name="Me", exact=True).click()
    expect(tab.get_by_role("status")).to_contain_text("Assigned")
    press(tab, "j", then_selected="Send exports")
    expect(tab.get_by_label("Why they are rejected")).to_have_value("We settled this in May")
    press(tab, "k", then_selected="Write in English")
    expect(tab.get_by_label("Comment", exact=True)).to_have_value("Half a thought")
    tab.get_by_role("button", name="Add the comment").click()
    expect(tab.get_by_role("status")).to_contain_text("Your comment is added")
    expect(tab.get_by_label("Comment", exact=True)).to_have_value("")


def test_after_a_stale_refusal_the_next_key_keeps_the_colleagues_text(signed_in, owner, admin):
    tab, held = signed_in, owner.rule("Write in English")
    tab.reload()
    tab.keyboard.press("e")
    tab.keyboard.type(" only")
    tab.keyboard.press("Escape")
    admin.edit(held, content="Write in plain English")
    tab.keyboard.press("a")
    expect(tab.locator("[data-sets-aside]")).to_contain_text("Write in English only")
    expect(tab.locator("[data-preview]")).to_have_text("Write in plain English")
    tab.wait_for_timeout(700)
    tab.keyboard.press("a")
    expect(tab.get_by_role("status")).to_contain_text("Approved.")
    assert owner.rules() == ["Write in plain English"]


def test_on_a_phone_the_bulk_bar_is_in_view_and_an_item_opens_at_its_top(signed_in, owner):
    tab = signed_in
    for number in range(18):
        owner.rule(f"Keep ledger {number} tidy. " * 30, {"project": [f"p{number}"]})
    tab.set_viewport_size({"width": 375, "height": 667})
    tab.reload()
    (box := tab.get_by_role("checkbox").first).check()
    assert min(box.bounding_box()[side] for side in ("width", "height")) >= 24
    expect(tab.get_by_role("button", name="Reject the ticked")).to_be_in_viewport()
    tab.locator(".queue-list li a").nth(9).click()
    expect(tab.get_by_role("link", name="All reviews")).to_be_in_viewport()


def test_removing_a_webhook_is_confirmed_first(tab, site, admin):
    webhooks.create(actor=admin.actor, url="http://127.0.0.1/hook", events=[webhooks.DECIDED])
    tab.goto(f"{site.url}/settings/notifications")
    tab.get_by_label("Name").fill("admin")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()
    tab.get_by_text("Remove…").click()
    assert Webhook.objects.count() == 1
    tab.get_by_role("button", name="Remove this webhook").click()
    expect(tab.get_by_role("heading", name="No webhooks yet")).to_be_visible()


def test_a_draft_is_shown_once_a_colleague_has_decided(signed_in, site, owner, admin):
    tab, held = signed_in, owner.rule("Write in English")
    tab.goto(f"{site.url}/reviews/{held['review_id']}")
    tab.get_by_label("Note").fill("Only for the docs")
    admin.decide(held, "approve"), tab.reload()
    expect(tab.locator("[data-unsaved] .text")).to_have_text("Only for the docs")


def test_the_editor_keeps_its_text_over_a_reload_but_not_for_a_new_entry(signed_in, site):
    tab = signed_in
    tab.goto(f"{site.url}/cells/new")
    tab.get_by_label("Text").fill("Half a thought"), tab.reload()
    expect(tab.get_by_label("Text")).to_have_value("Half a thought")
    tab.goto(f"{site.url}/cells"), tab.goto(f"{site.url}/cells/new")
    expect(tab.get_by_label("Text")).to_have_value("")
