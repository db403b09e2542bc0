"""From a member's first sign-in to an exception that ends."""

import json
import shlex
import time
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from governance import enrolment
from tests.cast import Caller

SIGN, DONT = "Always sign your commits", "Never sign your commits"
SHOP, BLOG = {"project": ["shop"]}, {"project": ["blog"]}


def test_a_members_agent_gets_an_exception_from_the_rules_owner(tab, site, sso, admin, owner):
    def sign_in(name, *groups):
        claims = {"email": f"{name}@example.com", "email_verified": True, "groups": groups}
        tab.context.clear_cookies()
        tab.goto(site.url)
        tab.get_by_role("link", name="Sign in with single sign-on").click()
        tab.fill("[name=sub]", name), tab.fill("[name=claims]", json.dumps(claims))
        tab.get_by_role("button", name="Continue").click()
        expect(tab.get_by_role("heading", name="Overview")).to_be_visible()

    sso(passwords="off", oidc_reviewer_groups="leads")
    Caller.person("security@example.com", "reviewer")
    admin.rule(SIGN, {}, owners=["security@example.com"])
    secret = owner.write("The quokka is fed at noon")

    sign_in("dev")
    tab.get_by_role("link", name="Connect an agent").click()
    tab.get_by_label("Agent's name").fill("laptop")
    tab.get_by_role("button", name="Get the command").click()
    key, token = enrolment.enrol(shlex.split(tab.locator("#command").inner_text())[-2])
    laptop = Caller(token, key)
    laptop.write("The wombat is fed at noon")
    for path in ("/search?q=fed at noon", "/cells?status=all"):
        tab.goto(site.url + path)
        expect(tab.locator("main")).to_contain_text("wombat")
        expect(tab.locator("main")).not_to_contain_text("quokka")
    assert [tab.goto(site.url + path).status for path in (f"/cells/{secret['id']}", "/audit", "/admin/")] == [
        404,
        403,
        403,
    ]
    held = laptop.rule(DONT, SHOP, reason="The release bot has no signing key yet.")

    sign_in("lead", "leads")
    tab.goto(f"{site.url}/reviews/{held['review_id']}")
    expect(tab.get_by_text("It needs an owner of the rule (security@example.com)")).to_be_visible()
    expect(tab.get_by_role("button", name="Make it an exception")).to_have_count(0)

    sign_in("security", "leads")
    tab.goto(f"{site.url}/reviews?status=mine")
    tomorrow = timezone.now() + timedelta(days=1)
    tab.get_by_label("it ends").fill(f"{tomorrow:%Y-%m-%dT%H:%M}")
    tab.wait_for_timeout(650)
    tab.get_by_role("button", name="Make it an exception").click()
    expect(tab.locator("#announcer")).to_contain_text("Granted")
    assert [laptop.rules(tags=tags) for tags in (SHOP, BLOG)] == [[DONT], [SIGN]]
    tab.goto(f"{site.url}/projects/shop")
    expect(tab.get_by_text(f"until {tomorrow.day} {tomorrow:%b %Y, %H:%M} UTC. Granted by security")).to_be_visible()

    admin.edit(admin.read(held), expires_at=(soon := timezone.now() + timedelta(seconds=1)).isoformat())
    time.sleep(max((soon - timezone.now()).total_seconds(), 0))
    assert laptop.rules(tags=SHOP) == [SIGN]
