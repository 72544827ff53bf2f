"""Other clients' requests, their findings, and curl."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import CREDITS, RUN, environment, http_client

AWKWARD = 'It\'s $(echo run) `echo run` "quoted" \\n ! é'


def test_a_finding_shows_beside_its_request(inspect, inspector):
    api = inspect(view="traffic")
    expect(inspector.text("No requests yet")).to_be_visible()
    api.sync(maxCredits=5)
    api.http.get(CREDITS)
    expect(inspector.requests).to_contain_text([CREDITS, "unknown-field"])
    expect(inspector.requests.first).not_to_contain_text("unknown-field")
    inspector.link("With findings").click()
    expect(inspector.requests).to_have_count(1)
    inspector.requests.get_by_role("link").click()
    inspector.page.reload()
    expect(inspector.requests).to_contain_text('Did you mean "max_credits"?')


@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"message": AWKWARD}},
        {"content": f"@not-a-file\t{AWKWARD}\x1b[2J\n".encode(), "headers": {"X-Note": "it's $HOME"}},
    ],
    ids=["json", "control-characters"],
)
def test_copied_curl_sends_the_same_request(inspect, inspector, need_program, tmp_path, sent):
    bash, _ = need_program("bash"), need_program("curl")
    api = inspect(view="traffic")
    api.http.post(f"{RUN}?mode=sync&tags[]={{a,b}}", **sent)
    inspector.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    inspector.requests.get_by_role("link").click()
    inspector.button("Copy as curl").click()
    expect(inspector.toast).to_have_text("Copied.")
    command = inspector.page.evaluate("navigator.clipboard.readText()")
    subprocess.run(
        [bash, "-c", command], cwd=tmp_path, env=environment(no_proxy="*"), check=True, capture_output=True, timeout=60
    )
    first, again = (
        (each.method, each.url, each.body, each.status, *map(each.headers.get, ("content-type", "x-note", "x-api-key")))
        for each in api.mock.requests()
    )
    assert again == first


def test_a_clients_credential_shows_nowhere(inspect, inspector):
    api = inspect(view="traffic")
    with http_client(api.url) as http:
        http.get(CREDITS, headers={"Authorization": f"Bearer {api.mock.credential('private-token')}"})
    inspector.requests.get_by_role("link").click()
    expect(inspector.page.get_by_label("curl command")).to_contain_text(f"Bearer {api.mock.token}")
    assert "private-token" not in inspector.page.content()


def test_new_traffic_disturbs_nothing(inspect, inspector):
    api = inspect(view="traffic")
    for _ in range(40):
        api.http.get(CREDITS)
    expect(inspector.requests).to_have_count(40)
    inspector.requests.last.get_by_role("link").press("Enter")
    headers = inspector.requests.last.locator("summary")
    headers.press("Enter")
    command = inspector.page.get_by_label("curl command")
    command.evaluate("element => getSelection().selectAllChildren(element)")
    top = command.bounding_box()["y"]
    api.http.get(CREDITS)
    expect(inspector.requests).to_have_count(41)
    expect(headers).to_be_focused()
    expect(inspector.requests.last.locator("details")).to_have_attribute("open", "")
    assert inspector.page.evaluate("getSelection().toString()").startswith("curl ")
    assert command.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_download_har(inspect, inspector):
    api = inspect(view="traffic")
    api.http.get(CREDITS)
    with inspector.page.expect_download() as download:
        inspector.button("Download HAR").click()
    [entry] = json.loads(download.value.path().read_text())["log"]["entries"]
    assert entry["request"]["url"].endswith(CREDITS)
