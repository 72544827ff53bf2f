"""The app in examples/web, on an origin of its own."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import operations, static_site
from tests.support import AUDIT, ROOT, script

RUNS = AUDIT.replace("mutations", "runs")
pytestmark = pytest.mark.usefixtures("own_tab")
HELD = script({"hold": "gate"}, {"write": "remember"}, answer={"content": "Noted."})


@pytest.fixture(scope="module")
def port():
    with static_site(ROOT / "examples/web") as port:
        yield port


class App:
    def __init__(self, page, port, api):
        self.page = page
        self.turns = page.get_by_role("region", name="Thread").get_by_role("listitem")
        self.progress, self.problem = page.get_by_role("status"), page.locator("#problem")
        page.goto(f"http://localhost:{port}/")
        page.get_by_label("API").fill(api.url)
        page.get_by_label("Password").fill(api.mock.credential("any password"))
        self.press("Sign in")
        expect(page.get_by_role("button", name="Open the run")).to_have_count(5)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def ask(self, question):
        self.page.get_by_label("Question").fill(question)
        self.press("Ask")


def test_it_signs_in_asks_in_a_thread_and_opens_a_run_from_the_audit_log(tab, port, api):
    app = App(tab, port, api)
    app.ask("How much runway do we have?")
    expect(app.turns).to_contain_text(["14 months of runway"])
    app.ask("And our largest expenses?")
    expect(app.turns).to_contain_text(["14 months of runway", "Payroll"])
    newest = api.http.get(f"{RUNS}/{api.mock.runs()[0]['operation_id']}").json()
    assert newest["history"][0] == {"role": "user", "content": "How much runway do we have?"}

    written_by = api.http.get(f"{RUNS}/{api.walk(surface='operator')[0]['operation_id']}").json()
    app.press("Open the run")
    expect(tab.get_by_role("dialog")).to_contain_text(written_by["question"])
    app.press("Close")
    app.press("Sign out")
    expect(tab.get_by_label("Password")).to_be_visible()
    assert api.rules_broken() == []


def test_a_run_outlives_a_refresh_of_the_token_and_of_the_page(tab, port, open_api):
    api = open_api(HELD)
    tab.clock.install()
    app = App(tab, port, api)
    with tab.expect_response("**/stream?*") as first:
        app.ask("Note this")
    old_token = tab.evaluate("sessionStorage.session")
    tab.clock.fast_forward("25:01")
    tab.wait_for_function("old => sessionStorage.session !== old", arg=old_token)
    api.mock.advance("6s")
    assert api.http.get(first.value.url).status_code == 401
    with tab.expect_response("**/stream?*") as second:
        tab.reload()
    assert second.value.status == 200
    api.mock.release()
    expect(app.turns).to_have_text(["Note thisNoted."])
    assert len(api.mock.runs()) == 1


def test_a_token_that_expires_in_mid_run_is_refreshed(tab, port, open_api):
    api = open_api(HELD)
    app = App(tab, port, api)
    api.mock.advance("29m")
    with tab.expect_response("**/stream?*"):
        app.ask("Note this")
    api.mock.advance("2m")
    api.mock.release()
    expect(app.turns).to_have_text(["Note thisNoted."])
    assert [request.status for request in api.mock.requests("getOperationStatus")] == [401, 200]
    assert operations(api).count("autoSelectOperator") == 1

    api.mock.advance("1h")
    app.ask("Too late")
    expect(app.problem).to_have_text("Token expired beyond grace period")
    expect(tab.get_by_label("Password")).to_be_visible()
