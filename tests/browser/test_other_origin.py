"""A web app on another origin may use the emulated API, and nothing under /_mock."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import static_site


@pytest.fixture(scope="module")
def app_port():
    with static_site(Path(__file__).parent) as port:
        yield port


# To a browser, the first is the mock's own site on another port, and the second is another site.
@pytest.fixture(params=["127.0.0.1", "localhost"])
def app(request, tab, app_port):
    tab.goto(f"http://{request.param}:{app_port}/other_origin.html")
    return tab


def test_it_starts_a_run_and_follows_it_with_event_source(app, api):
    mock = api.mock
    events = app.evaluate("args => askAndFollow(...args)", [mock.url, mock.graph_id, mock.token])
    assert [events[0][0], events[-1][0]] == ["operation_started", "operation_completed"]
    assert "$89.5 billion" in events[-1][1]["result"]["content"]
    assert {request.headers["origin"] for request in mock.requests()} == {app.evaluate("location.origin")}
    assert api.rules_broken() == []


def test_it_reads_nothing_of_the_control_api(app, api):
    def read(path, **options):
        return app.evaluate("args => tryFetch(...args)", [api.url + path, options])

    assert "healthy" in read("/v1/status")
    sandbox = f"/sandboxes/{api.mock.name}"
    for path in ("/", "/health", "/static/main.js", "/scenarios", "/sandboxes", sandbox, f"{sandbox}/requests"):
        assert api.http.get(f"/_mock{path}").status_code == 200
        assert read(f"/_mock{path}") is None
        assert read(f"/_mock{path}", credentials="include") is None

    app.evaluate("url => frame(url)", f"{api.url}/_mock/")
    assert not any(frame.url.startswith(api.url) for frame in app.frames)


def test_it_changes_nothing_through_the_control_api(app, api):
    api.sync()
    before, sandbox = api.mock.state(), f"{api.url}/_mock/sandboxes/{api.mock.name}"
    changes = [
        ("POST", "/reset", {}),
        ("POST", "/clock", {"advance": "1h"}),
        ("POST", "/faults", {"status": 500}),
        ("PUT", "", {"scenario": "run-fails"}),
        ("DELETE", "", {}),
    ]
    for method, path, body in changes:
        # With no-cors the browser asks no permission first, so it is the server that has to refuse.
        for mode in ("cors", "no-cors"):
            options = {"method": method, "mode": mode, "body": json.dumps(body)}
            assert app.evaluate("args => tryFetch(...args)", [sandbox + path, options]) is None
    app.evaluate("url => postForm(url)", f"{sandbox}/reset")
    expect(app.get_by_text("The control API takes no request from another origin.")).to_be_visible()
    assert api.mock.state() == before
