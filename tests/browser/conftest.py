import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.inspector import Inspector
from tests.support import http_client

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


@pytest.fixture(scope="package")
def new_tab(chromium):
    """Opening a tab costs more than most tests do, so tests share them. Its clock runs, and a test can skip ahead."""

    def make():
        permissions = ["clipboard-read", "clipboard-write"]
        context = chromium.new_context(viewport=DESKTOP, permissions=permissions, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        context.clock.install()
        return context.new_page()

    return make


@pytest.fixture(scope="package")
def loaded_tab(new_tab):
    """It keeps the shared server's inspector loaded from test to test."""
    return new_tab()


@pytest.fixture(scope="package")
def spare_tab(new_tab):
    return new_tab()


@pytest.fixture
def tab(spare_tab):
    """A blank tab."""
    yield spare_tab
    spare_tab.goto("about:blank")


@pytest.fixture
def inspector(request):
    """Fails the test if the console holds any error or warning that the test didn't name."""
    driver = Inspector(request.getfixturevalue("loaded_tab" if "inspect" in request.fixturenames else "tab"))
    yield driver
    driver.stop_listening()
    driver.page.set_viewport_size(DESKTOP)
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
    inspector.start_afresh()


@pytest.fixture
def new_sandboxes(server):
    """Gives the shared server's new sandboxes by name, and deletes them. Name it before `inspect`."""
    earlier = {each["name"] for each in server.sandboxes()}

    def new():
        return {each["name"]: each for each in server.sandboxes() if each["name"] not in earlier}

    yield new
    with http_client(server.url) as http:
        for name in new():
            http.delete(f"/_mock/sandboxes/{name}")
