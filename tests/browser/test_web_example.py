"""The app in examples/web, on an origin of its own."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import operations, static_site
from tests.support import AUDIT, ROOT, script

RUNS = AUDIT.replace("mutations", "runs")
HELD = script({"hold": "gate"}, {"write": "remember"}, answer={"content": "Noted."})
QUICK = script(answer={"content": "Noted."})


class App:
    def __init__(self, page, port):
        self.page, self.port = page, port
        self.turns = page.get_by_role("region", name="Thread").get_by_role("listitem")
        self.writes = page.get_by_role("region", name="Audit log").get_by_role("listitem")
        self.problem, self.body = page.locator("#problem"), page.locator("body")
        self.errors = []

    def open(self, api, who="admin"):
        self.api = api
        self.page.goto(f"http://localhost:{self.port}/")
        self.sign_in(who)
        return api

    def sign_in(self, who):
        self.page.get_by_label("API").fill(self.api.url)
        self.page.get_by_label("Email").fill(f"user_{who}@example.com")
        self.page.get_by_label("Password").fill(self.api.mock.credential("any password"))
        self.page.get_by_label("Password").press("Enter")
        self.await_rest()

    def await_rest(self):
        expect(self.body).to_have_attribute("aria-busy", "false")

    def settle(self):
        """Skips the app's pauses and timeouts until it is at rest. It skips no time that the server is using."""
        for _ in range(1000):
            if self.body.get_attribute("aria-busy") == "false":
                return
            held = sum(each.is_open and each.fault in ("hang", "hold_reply") for each in self.api.mock.requests())
            if self.page.evaluate("fetching") <= held:
                self.page.clock.fast_forward(10_000)
        pytest.fail("The app never settles")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def ask(self, question="Note this"):
        self.page.get_by_label("Question").fill(question)
        self.page.get_by_label("Question").press("Enter")

    def shown(self):
        """The text at rest, which a reload must not change."""
        self.settle()
        text = self.body.inner_text()
        self.page.reload()
        self.settle()
        assert self.body.inner_text() == text
        return text


# Counts the calls that have no whole reply yet.
COUNT_FETCHES = """
window.fetching = 0;
const plainFetch = fetch;
window.fetch = async (...request) => {
  fetching += 1;
  try {
    const response = await plainFetch(...request);
    await response.clone().text().catch(() => {});
    return response;
  } finally {
    fetching -= 1;
  }
};
"""


@pytest.fixture(scope="module")
def shared_app(new_tab):
    with static_site(ROOT / "examples/web") as port:
        app = App(new_tab(), port)
        app.page.add_init_script(COUNT_FETCHES)
        app.page.on("pageerror", lambda error: app.errors.append(error))
        yield app
        app.page.context.close()


@pytest.fixture
def app(shared_app):
    shared_app.errors.clear()
    yield shared_app
    shared_app.page.evaluate("sessionStorage.clear(); Storage.prototype.setItem = () => {}; null")
    shared_app.page.goto("about:blank")
    assert shared_app.errors == []


def test_it_signs_in_asks_in_a_thread_and_opens_a_run_from_the_audit_log(app, api):
    app.open(api)
    app.ask("How much runway do we have?")
    expect(app.turns).to_contain_text(["14 months of runway"])
    app.ask("And our largest expenses?")
    expect(app.turns).to_contain_text(["14 months of runway", "Payroll"])
    newest = api.http.get(f"{RUNS}/{api.mock.runs()[0]['operation_id']}").json()
    assert newest["history"][0] == {"role": "user", "content": "How much runway do we have?"}

    written_by = api.http.get(f"{RUNS}/{api.walk(surface='operator')[0]['operation_id']}").json()
    expect(app.writes).to_have_count(5)
    app.press("Open the run")
    expect(app.page.get_by_role("dialog")).to_contain_text(written_by["question"])
    app.press("Close")
    app.press("New thread")
    expect(app.turns).to_have_count(0)
    app.press("Sign out")
    expect(app.page.get_by_label("Password")).to_be_editable()
    assert operations(api)[-1] == "logoutUser"
    assert api.rules_broken() == []


def test_a_run_outlives_a_refresh_of_the_token_and_of_the_page(app, open_api):
    api, page = app.open(open_api({**HELD, "sessions": {"lifetime": "20s"}})), app.page
    with page.expect_response("**/stream?*") as first:
        app.ask()
    page.clock.fast_forward(10_000)
    page.wait_for_function("url => !url.includes(JSON.parse(sessionStorage.session).token)", arg=first.value.url)
    api.mock.advance("6s")
    assert api.http.get(first.value.url).status_code == 401
    with page.expect_response("**/stream?*") as second:
        page.reload()
    assert second.value.status == 200
    api.mock.release()
    expect(app.turns).to_have_text(["Note thisNoted."])
    assert len(api.mock.runs()) == 1


def test_a_token_that_expires_in_mid_run_is_refreshed(app, open_api):
    api = app.open(open_api(HELD))
    api.mock.advance("29m")
    with app.page.expect_response("**/stream?*"):
        app.ask()
    api.mock.advance("2m")
    api.mock.release()
    expect(app.turns).to_have_text(["Note thisNoted."])
    assert [request.status for request in api.mock.requests("getOperationStatus")] == [401, 200]
    assert operations(api).count("autoSelectOperator") == 1


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"route": "stream", "after_events": 2, "do": "hang"}, "Noted."),
        ({"route": "stream", "after_events": 1, "do": "garble"}, "Noted."),
        ({"route": "status", "status": 503, "times": 1}, "Noted."),
        ({"route": "run", "outcome": "ceiling"}, "Partial answer: Noted."),
        ({"route": "run", "do": "gateway_timeout"}, "Noted."),
        ({"route": "run", "outcome": "hold"}, "The run took too long. The run was cancelled."),
        slow({"route": "run", "do": "hold_reply"}, "Noted."),
        slow({"route": "run", "do": "hang"}, "The outcome is unknown: the run may have started"),
        slow({"route": "run", "status": 402}, "The question was refused: It needs 27.5 credits"),
        slow({"route": "run", "outcome": "ask"}, "which this app can't answer. The run was cancelled."),
        slow({"route": "run", "outcome": "fail_after_writes"}, "These changes were made, and stay"),
        slow({"route": "run", "outcome": "expire"}, "Noted."),
        slow({"route": "status", "do": "omit"}, "Noted."),
        slow({"route": "audit", "status": 503}, "The list did not arrive"),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_it_tells_what_came_of_a_question_before_and_after_a_reload(app, open_api, fault, told):
    api = app.open(open_api(QUICK))
    api.mock.add_fault(fault)
    app.ask()
    shown = app.shown()
    assert "Note this" in shown
    assert told in shown
    expect(app.page.get_by_label("Question")).to_be_editable()
    assert operations(api).count("autoSelectOperator") == 1
    assert api.rules_broken() == []


def test_a_reload_before_the_reply_loses_no_paid_answer(app, open_api):
    api = app.open(open_api({**QUICK, "faults": [{"route": "run", "do": "hold_reply"}]}))
    earlier = len(api.mock.requests())
    with app.page.expect_request(lambda request: request.url.endswith("/operator")):
        app.ask()
    api.mock.wait_for_requests(earlier + 1)
    app.page.reload()
    app.settle()
    expect(app.turns).to_have_text(["Note thisNoted."])
    assert len(api.mock.runs()) == 1


@pytest.mark.parametrize("lifetime", ["30s", "90d"])
def test_a_token_is_not_refreshed_again_and_again(app, open_api, lifetime):
    api = app.open(open_api({**QUICK, "sessions": {"lifetime": lifetime}}))
    app.ask()
    app.await_rest()
    assert api.mock.requests("refreshAuthSession") == []


def test_a_refresh_in_flight_does_not_undo_sign_out(app, open_api):
    api, page, held = app.open(open_api({"sessions": {"lifetime": "30s"}})), app.page, []
    page.route("**/refresh", lambda route: held.append(route), times=1)
    with page.expect_request("**/refresh"):
        page.clock.fast_forward(15_000)
    app.press("Sign out")
    with page.expect_response("**/refresh") as refreshed:
        held[0].continue_()
    app.await_rest()
    new_token = {"Authorization": f"Bearer {refreshed.value.json()['token']}"}
    assert api.http.get("/v1/auth/me", headers=new_token).status_code == 401
    assert "Signed in" not in app.shown()


def test_a_failed_start_leaves_a_way_on(app, api):
    app.open(api)
    fault = api.mock.add_fault(route="getGraphs", status=503)
    app.page.reload()
    app.settle()
    expect(app.problem).to_have_text("Service Unavailable")
    api.mock.remove_fault(fault)
    app.press("Check again")
    expect(app.page.get_by_label("Question")).to_be_editable()

    app.press("Sign out")
    app.sign_in("outsider")
    expect(app.problem).to_contain_text("has no graph to ask")
    app.press("Sign out")
    expect(app.page.get_by_label("Password")).to_be_editable()


def test_the_next_user_sees_nothing_of_a_session_that_expired(app, api):
    app.open(api)
    api.mock.advance("1h")
    app.ask("Too late")
    expect(app.problem).to_have_text("Token expired beyond grace period")
    api.mock.add_fault(route="audit", do="hang")
    app.page.get_by_label("Email").fill("user_member@example.com")
    app.page.get_by_label("Password").fill(api.mock.credential("any password"))
    with app.page.expect_request("**/audit/mutations?*"):
        app.press("Sign in")
    expect(app.page.get_by_text("Signed in as user_member")).to_be_visible()
    expect(app.writes).to_have_count(0)
    expect(app.turns).to_have_count(0)
