from playwright.sync_api import expect

from openmemo import Memory


def test_a_guard_is_offered_tried_saved_and_then_lifted_once(signed_in, site, owner):
    tab, agent = signed_in, Memory(site.url, owner.secret, session_id="s", offline=False)
    tab.goto(f"{site.url}/cells/new?rule")
    tab.get_by_label("Text").fill("Never run `terraform destroy`.")
    tab.get_by_label("Enforce it with").check()
    tab.get_by_label("Try a command").fill("terraform fmt")
    expect(tab.locator("#verdict")).to_contain_text("It would pass")
    tab.get_by_label("Try a command").fill("sudo terraform destroy")
    expect(tab.locator("#verdict")).to_contain_text("Stopped")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_text("No call has met its guards.")).to_be_visible()

    tab.goto(agent.request_exception(agent.check_command("terraform destroy").id, "It is half made")["review_url"])
    tab.wait_for_timeout(650)
    tab.keyboard.press("a")
    expect(tab.locator("#announcer")).to_contain_text("Allowed")
    assert [agent.check_command("terraform destroy").outcome for _ in "12"] == ["allowed", "denied"]
    tab.goto(f"{site.url}/report")
    expect(tab.get_by_text("Allowed once by reviewer")).to_be_visible()
    tab.emulate_media(media="print")
    expect(tab.locator(".sidebar")).to_be_hidden()
