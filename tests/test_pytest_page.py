"""A Playwright page in a hunted pytest test."""

import json

import pytest

from tests.browser.conftest import FLAGS
from tests.nested import nested_runner
from tests.support import ROOT, code_blocks

run_tests = pytest.fixture(nested_runner)
OLD_APP = ROOT / "benchmarks/corpus/web"
FIXTURES = """
import functools, http.server, threading
from playwright.sync_api import expect, sync_playwright

hunt = pytest.mark.mockserver_hunt

def fault(route, **keys):
    return {"dialect": "service", "faults": [{"route": route, **keys}]}

@pytest.fixture(scope="session")
def app_url():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=FOLDER)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()

@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=PROGRAM, args=FLAGS) as launched:
        yield launched

@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()
"""


@pytest.fixture
def hunt(run_tests, need_program):
    program = need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

    def run(source, folder, *args):
        given = f"FOLDER, PROGRAM, FLAGS = {(str(folder), program, FLAGS)!r}\n"
        return run_tests(given + FIXTURES + source, "--mockserver-dialect=service", *args, apart=True)

    return run


@pytest.mark.slow
def test_a_test_with_no_assertion_shows_the_old_app_s_bugs(hunt, tmp_path):
    marker = """
@hunt(replay=[
    fault("run", nth=1, outcome="hold"),
    fault("run", nth=1, outcome="ceiling"),
    fault("stream", nth=1, do="garble", after_events=1),
    {"dialect": "service", "sessions": {"lifetime": "200s"}},
    {"dialect": "service", "faults": [dict(route=at, nth=1, status=401) for at in ("status", "refreshAuthSession")]},
])"""
    hunt(f"{marker}\n{code_blocks('docs/pytest.md', 'py')[0]}", OLD_APP, "--mockserver-reports=out").assert_outcomes(
        failed=1
    )
    (report,) = tmp_path.glob("out/*.json")
    bugs = json.loads(report.read_text())["bugs"]
    assert {"hang", "changed-by-reload", "crash", "request-storm", "left-behind"} <= {bug["rule"] for bug in bugs}
    assert "It crashes at runs.js:" in next(bug["user"] for bug in bugs if bug["rule"] == "crash")
    for bug in bugs:
        assert (report.with_suffix("") / f"{bug['id']}.end.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_good_page_passes_without_its_waits_and_a_frozen_one_is_ended(hunt, tmp_path):
    (tmp_path / "index.html").write_text(
        """<p id="said"></p><a href="">Again</a><button hidden>Next</button><script type="module">
        const query = new URLSearchParams(location.search);
        try {
          const reply = await fetch(`${query.get("api")}/v1/status`, { signal: AbortSignal.timeout(120_000) });
          if (!reply.ok) throw new Error();
          said.textContent = "All is well";
          document.querySelector("button").hidden = false;
        } catch {
          said.textContent = "Sorry, that failed";
          while (query.has("freezes"));
        }</script>"""
    )
    tests = """
@hunt(replay=fault("any", nth=1, status=503), timeout=10)
def test_frozen(mockserver, mockserver_page, app_url):
    mockserver_page.goto(f"{app_url}?api={mockserver.url}&freezes")

@hunt(replay=[fault("any", nth=1, do="hang"), fault("any", nth=1, status=503)])
def test_good(mockserver, mockserver_page, app_url):
    mockserver_page.goto(f"{app_url}?api={mockserver.url}")
    mockserver_page.get_by_role("button").first.click()
    expect(mockserver_page.locator("p")).to_have_text("All is well")

def test_not_hunted(mockserver_page, page):
    assert mockserver_page is page
"""
    result = hunt(tests, tmp_path)
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*_ test_frozen _*", "Bug 1: hang*", "*::test_good: The replay shows no bug."])
