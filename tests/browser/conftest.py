import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.inspector import Inspector

PATIENCE_MS = 30_000
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


# No wider than a module: Playwright holds an event loop in this thread, which asyncio tests could not share.
@pytest.fixture(scope="module")
def chromium(need_program):
    program = need_program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=OFFLINE) as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    with chromium.new_context(viewport={"width": 1366, "height": 820}) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def inspector(tab):
    """Fails the test if the console holds any error or warning that the test didn't name."""
    driver = Inspector(tab)
    yield driver
    assert driver.unexpected_messages() == []


@pytest.fixture
def inspect(server, open_api, inspector):
    """Makes a sandbox, opens the inspector on it, and returns the sandbox's Api."""

    def make(scenario="default", view="runs", **settings):
        api = open_api(scenario, **settings)
        inspector.open(server.url, view, sandbox=api.mock.name)
        return api

    yield make
    # Before its sandbox is deleted under it.
    inspector.page.close()
