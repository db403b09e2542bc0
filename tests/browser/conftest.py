import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cast import PASSWORD
from tests.live import Live

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PATIENCE = 90_000  # A request may have to load a model, on a busy machine.
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, NAMES)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Browser tests need Chromium on PATH.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop in this thread.
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def tab(browser):
    """A page on which any script error, or anything that the content security policy blocks, fails the test."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []


@pytest.fixture
def site(store):
    """On this test's database, so that the usual cast can act beside the browser. The main job's test runs `serve`."""
    yield (server := Live())
    server.close()


@pytest.fixture
def signed_in(tab, site, reviewer):
    tab.goto(f"{site.url}/reviews")
    tab.get_by_label("Name").fill("reviewer")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()
    tab.wait_for_url("**/reviews")
    return tab
