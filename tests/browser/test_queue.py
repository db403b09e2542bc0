from django.contrib.sessions.models import Session
from playwright.sync_api import expect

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
