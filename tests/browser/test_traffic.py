"""Other clients' requests, their findings, and curl."""

import json

import pytest
from playwright.sync_api import expect

from mockserver import MockServer
from tests.browser.inspector import run_program
from tests.support import CREDITS, RUN, http_client

AWKWARD = 'It\'s $(echo run) `echo run` "quoted" \\n ! é'


def test_a_finding_shows_beside_its_request(inspect, inspector):
    api = inspect(view="traffic")
    expect(inspector.text("No requests yet")).to_be_visible()
    api.sync(maxCredits=5)
    api.http.get(CREDITS)
    inspector.refresh()
    expect(inspector.requests).to_contain_text([CREDITS, "unknown-field"])
    expect(inspector.requests.first).not_to_contain_text("unknown-field")
    inspector.link("With findings").click()
    expect(inspector.requests).to_have_count(1)
    inspector.requests.get_by_role("link").click()
    link = inspector.page.url
    inspector.start_afresh()
    inspector.page.goto(link)
    expect(inspector.requests).to_contain_text('Did you mean "max_credits"?')


@pytest.fixture
def repeat(inspector, need_program):
    """Copies the newest request as curl and runs that. Returns the request and its repeat."""
    bash, _ = need_program("bash"), need_program("curl")

    def run(api):
        newest = len(api.mock.requests())
        inspector.open(api.url, "traffic", sandbox=api.mock.name)
        inspector.open_request(newest)
        run_program(bash, "-c", inspector.copied("Copy as curl"))
        return api.mock.requests()[newest - 1 :]

    return run


@pytest.mark.slow
def test_the_pane_and_curl_hold_the_bytes_that_were_sent(inspect, inspector, repeat):
    api = inspect(view="traffic")
    numbers = '{"message":"a","message":"b","context":{"big":12345678901234567891,"huge":1e999}}'
    cases = {
        f"@not-a-file\t{AWKWARD}\x1b[2J\n".encode(): "! é\\x1b[2J",
        json.dumps({"message": AWKWARD}, ensure_ascii=False).encode(): "$(echo run)",
        numbers.encode(): numbers,
        '{"message": "café"}'.encode("latin-1"): '{"message": "caf\\xe9"}',
        '{"message": "100%"}'.encode("utf-16"): '\\xff\\xfe{\\x00"',
        '{"message": "é"}'.encode("utf-8-sig"): '\\xef\\xbb\\xbf{"message": "é"}',
    }
    headers = {"Content-Type": "application/json", "X-Note": "it's $HOME, café".encode("latin-1")}
    for content, shown in cases.items():
        api.http.post(f"{RUN}?mode=sync&tags[]={{a,b}}", content=content, headers=headers)
        first, again = (
            (each.method, each.url, each.status, *map(each.headers.get, ("content-type", "x-note", "x-api-key")))
            for each in repeat(api)
        )
        assert again == first
        expect(inspector.page.get_by_label("Request body")).to_contain_text(shown)
        path = f"/_mock/inspector/sandboxes/{api.mock.name}/request?number={len(api.mock.requests())}"
        assert api.http.get(path).json()["request"]["replay"]["body"].encode("latin-1") == content


def test_a_credential_that_the_scenario_does_not_list_gets_a_stand_in(inspect, inspector, repeat):
    api = inspect(view="traffic")
    with http_client(api.url) as http:
        headers = {"Authorization": f"Bearer {api.mock.credential('private-token')}"}
        http.post(f"{RUN}?mode=sync", json={"message": "Is private-token valid?"}, headers=headers)
    assert [each.status for each in repeat(api)] == [200, 200]
    expect(inspector.text("Its stand-in has the same rights")).to_be_visible()
    assert "private-token" not in inspector.page.content()


def test_a_sign_in_with_a_password_of_the_scenario_repeats(inspect, repeat):
    api = inspect({"users": [{"id": "clerk", "password": "correct horse"}]}, "traffic")
    with http_client(api.url) as http:
        password = api.mock.credential("correct horse")
        http.post("/v1/auth/login", json={"email": "clerk@example.com", "password": password})
    assert [each.status for each in repeat(api)] == [200, 200]


def test_curl_of_the_pages_own_request_is_no_resend_and_outlives_a_reset(inspect, inspector, need_program):
    api = inspect(view="audit")
    expect(inspector.rows).to_have_count(25)
    inspector.show("Traffic")
    inspector.open_request(1)
    command = inspector.copied("Copy as curl")
    api.mock.reset()
    for _ in range(2):
        run_program(need_program("bash"), "-c", command)
    inspector.refresh()
    expect(inspector.requests.locator(".badge")).to_have_text(["200", "200"])


def test_each_bad_body_shows_its_own_reason(inspect, inspector):
    api = inspect(view="traffic")
    for content in (b'{"message": "a",}', b'{"message": }', b'{"message": "a"'):
        api.http.post(RUN, content=content, headers={"Content-Type": "application/json"})
    assert len({inspector.open_request(number).locator(".callout").inner_text() for number in (1, 2, 3)}) == 3


@pytest.mark.slow
def test_filters_search_the_whole_journal(inspect, inspector):
    api = inspect(view="traffic")
    run = api.start(maxCredits=5)
    api.events(run)
    for _ in range(210):
        api.http.get(CREDITS)
    inspector.link("With findings").click()
    expect(inspector.requests).to_contain_text(["unknown-field"])
    inspector.open(api.url, "traffic", sandbox=api.mock.name, run=run)
    expect(inspector.requests).to_contain_text(["/stream", "POST"])
    inspector.link("All").click()
    expect(inspector.requests).to_have_count(200)
    inspector.link("Show older ones").click()
    expect(inspector.requests).to_have_count(212)


def test_each_request_that_went_astray_is_named_for_what_it_is(inspector):
    preflight = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "GET"}
    with MockServer() as mock, http_client(mock.url, mock.headers) as http:
        http.get("/api/v1/graphs")
        http.get(CREDITS, headers={"X-API-Key": "rfs_mock_admin~stream-dorp"})
        http.put(CREDITS)
        http.get(f"{CREDITS}/")
        for header in ("x-trace-id", "authorization"):
            http.options(CREDITS, headers={**preflight, "Access-Control-Request-Headers": header})
        inspector.open(mock.url, "traffic", only="findings")
        names = ["CORS preflight refused", "ends in a slash", "doesn't take this method", "sandbox", "no such route"]
        expect(inspector.requests).to_contain_text(names)
        expect(inspector.requests).to_have_count(5)
        expect(inspector.text("No findings")).to_have_count(0)
        expect(inspector.open_request(2)).to_contain_text("stream-drop")
        expect(inspector.open_request(4)).not_to_contain_text("base URL")

        inspector.pick("Sandbox", "stream-drop")
        expect(inspector.alert).to_contain_text("A browser's CORS preflight was refused")
        inspector.alert.get_by_role("link").click()
        expect(inspector.page.locator(".request-detail")).to_contain_text("the page asked for: x-trace-id")
        inspector.leave()


def test_on_a_phone_no_badge_covers_the_status(inspect, inspector):
    inspector.page.set_viewport_size({"width": 320, "height": 700})
    api = inspect({"faults": [{"route": "run", "delay": "1ms"}]}, "traffic")
    api.sync(maxCredits=5, operator_type="mapping", mode="quick")
    inspector.refresh()
    expect(inspector.requests.locator(".marks")).to_contain_text("unknown-field")
    status, *marks = (badge.bounding_box() for badge in inspector.requests.locator(".badge").all())
    assert min(mark["y"] for mark in marks) >= status["y"] + status["height"]


@pytest.mark.parametrize("earlier", [2, 40])
def test_new_traffic_disturbs_no_open_request(inspect, inspector, earlier):
    api = inspect(view="traffic")

    def poll(times):
        for _ in range(times):
            api.http.get(CREDITS)
        inspector.refresh()

    poll(earlier)
    inspector.requests.last.get_by_role("link").press("Enter")
    headers = inspector.requests.last.locator("summary")
    headers.press("Enter")
    command = inspector.page.get_by_label("curl command")
    command.evaluate("element => getSelection().selectAllChildren(element)")
    top = command.bounding_box()["y"]
    poll(20)
    expect(inspector.link("Show 20 newer requests")).to_be_visible()
    expect(headers).to_be_focused()
    expect(inspector.requests.last.locator("details")).to_have_attribute("open", "")
    assert inspector.page.evaluate("getSelection().toString()").startswith("curl ")
    assert command.bounding_box()["y"] == pytest.approx(top, abs=2)
    inspector.link("Show 20 newer requests").click()
    expect(inspector.requests).to_have_count(earlier + 20)


def test_download_har(inspect, inspector):
    api = inspect(view="traffic")
    api.http.get(CREDITS)
    with inspector.page.expect_download() as download:
        inspector.button("Download HAR").click()
    [entry] = json.loads(download.value.path().read_text())["log"]["entries"]
    assert entry["request"]["url"].endswith(CREDITS)
