from playwright.sync_api import expect

from bench.server import Server
from tests.cast import DEPLOY, OPPOSITE, PASSWORD, R, contents


def test_a_conflicting_rule_is_held_decided_in_the_browser_and_survives_a_restart(tab, new_home, models):
    with Server(new_home()) as server:
        tab.goto(server.start().setup_link)
        tab.get_by_label("Name").fill("lead")
        tab.get_by_label("Password").fill(PASSWORD)
        tab.get_by_role("button", name="Create admin").click()

        tab.get_by_role("link", name="Rule book").first.click()
        tab.get_by_role("link", name="New rule").click()
        tab.get_by_label("Text").fill(R)
        tab.get_by_label("Tags").fill("skill:deploy")
        tab.get_by_label("Reason").fill("We lost a disk once.")
        tab.get_by_role("button", name="Save").click()
        expect(tab.get_by_role("heading", level=1)).to_contain_text("in force")
        first_rule = tab.url

        tab.get_by_role("link", name="Agents", exact=True).click()
        tab.get_by_label("Agent's name").fill("deploy-bot")
        tab.get_by_role("button", name="Create key").click()
        agent = server.api(tab.locator("#secret").inner_text())

        def rules():
            return contents(agent.post("context", json={"text": "Let's deploy"}).json()["rules"])

        proposal = {"content": OPPOSITE, "mandatory": True, "tags": DEPLOY, "reason": "Disks fill up."}
        held = agent.post("cells", json=proposal).json()
        assert held["outcome"] == "held"
        assert rules() == [R]

        tab.goto(held["review_url"])
        expect(tab.locator(".versus .text")).to_have_text([OPPOSITE, R])
        tab.get_by_label("Note").fill("Hosts are disposable now.")
        tab.get_by_role("button", name="Replace the existing rule").click()
        expect(tab.get_by_role("heading", name="All reviewed")).to_be_visible()
        assert rules() == [OPPOSITE]

        assert server.stop() == 0
        assert "/setup/" not in server.start().output
        assert rules() == [OPPOSITE]
        tab.goto(first_rule)
        expect(tab.locator("main")).to_contain_text("lead created it: We lost a disk once.")
        expect(tab.locator("main")).to_contain_text("lead superseded it: Hosts are disposable now.")
        tab.get_by_role("link", name=OPPOSITE).click()
        expect(tab.locator("main")).to_contain_text("deploy-bot (agent) created it, held for review: Disks fill up.")
        expect(tab.locator("main")).to_contain_text("lead approved it: Hosts are disposable now.")
