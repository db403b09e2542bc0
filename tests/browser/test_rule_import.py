from playwright.sync_api import expect

from memory import jobs

SHOP = {"project": ["shop"]}
FILE = """## Style

Name things plainly. Never use `print` for logging. Keep modules short.

- Indent with tabs
- Indent with spaces
"""


def test_an_import_is_settled_on_one_screen_and_a_sentence_of_it_is_replaced(signed_in, site, owner, work):
    tab = signed_in
    tab.goto(f"{site.url}/imports")
    tab.get_by_label("Or paste the text").fill(FILE)
    tab.get_by_label("Project", exact=True).first.fill("shop")
    tab.get_by_role("button", name="Preview").click()
    expect(tab.get_by_role("heading", name="Style")).to_be_visible()
    expect(tab.locator("#accept")).to_be_disabled()

    tab.get_by_text("line 3").click()  # What is typed while the check runs must outlast it.
    (field := tab.get_by_label("Text of (pasted):3")).fill(f"{field.input_value()} Sort imports.")
    work(jobs.IMPORT)
    expect(tab.locator(".versus .prose")).to_have_text(["Indent with spaces", "Indent with tabs"])
    tab.get_by_label("Replace the other").check()
    tab.get_by_role("button", name="Import what is ticked").click()
    expect(tab.get_by_role("heading", name="Writing the entries")).to_be_visible()
    work(jobs.IMPORT)
    expect(tab.locator(".notice.success")).to_contain_text("3 created")

    tab.goto(site.url + "/reviews/" + owner.rule("Log with `print`.", SHOP)["review_id"])
    expect(tab.locator(".versus .text")).to_have_text(["Log with `print`.", "Never use `print` for logging."])
    tab.get_by_role("button", name="Replace only that sentence").click()
    expect(tab.get_by_role("heading", name="All reviewed")).to_be_visible()
    kept = "Name things plainly. Keep modules short. Sort imports."
    assert owner.rules(tags=SHOP) == ["Log with `print`.", kept, "Indent with spaces"]
