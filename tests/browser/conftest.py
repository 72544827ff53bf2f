import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.inspector import Inspector

PATIENCE_MS = 30_000  # only a test that fails waits this long
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
FLAGS = [*OFFLINE, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1", "--disable-gpu"]
DESKTOP = {"width": 1366, "height": 820}


# No wider than this package: Playwright holds an event loop in this thread, which asyncio tests could not share.
@pytest.fixture(scope="package")
def chromium(need_program):
    # The shell is Chromium without its window, which takes a third less work.
    program = need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


def _new_tab(chromium):
    context = chromium.new_context(viewport=DESKTOP, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


@pytest.fixture(scope="package")
def shared_tab(chromium):
    """Opening a tab costs more than most tests do."""
    return _new_tab(chromium)


@pytest.fixture
def own_tab(chromium):
    """Name this in a test that changes its tab for good: the clock, the storage or the colour scheme."""
    page = _new_tab(chromium)
    yield page
    page.context.close()


@pytest.fixture
def tab(request):
    page = request.getfixturevalue("own_tab" if "own_tab" in request.fixturenames else "shared_tab")
    yield page
    page.goto("about:blank")
    page.set_viewport_size(DESKTOP)


@pytest.fixture
def inspector(tab):
    """Fails the test if the console holds any error or warning that the test didn't name."""
    driver = Inspector(tab)
    yield driver
    driver.stop_listening()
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
    inspector.leave()
