"""The pytest plugin, through nested pytest runs."""

import pytest

from tests.nested import PRELUDE, nested_runner

run_tests = pytest.fixture(nested_runner)


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_each_test_gets_a_fresh_sandbox_on_one_server(run_tests, tmp_path, workers):
    (tmp_path / "mine.yaml").write_text("runs: [{answer: {content: From a file}}]")
    result = run_tests(
        """
urls = set()

@pytest.mark.mockserver("rate-limited")
@pytest.mark.parametrize("turn", range(4))
def test_name(mockserver, turn):
    urls.add(mockserver.url)
    assert [ask(mockserver).status_code for _ in range(2)] == [429, 429]
    assert len(urls) == 1 and len(mockserver.requests()) == 2 and len(mockserver.sandboxes()) == 2

@pytest.mark.mockserver("mine.yaml")
def test_path(mockserver):
    assert ask(mockserver).json()["content"] == "From a file"

@pytest.mark.mockserver(seed=4)
class TestMarkersAddUp:
    @pytest.mark.mockserver({"runs": [{"answer": {"content": "Inline"}}]})
    def test_dict(self, mockserver):
        assert (ask(mockserver).json()["content"], mockserver.state()["seed"]) == ("Inline", 4)

@pytest.mark.asyncio
async def test_async(mockserver):
    async with httpx.AsyncClient(base_url=mockserver.url, headers=mockserver.headers) as http:
        assert (await http.get("/v1/graphs")).status_code == 200
    assert len(mockserver.requests("getGraphs")) == 1

def test_global_randomness_is_left_alone(request):
    import faker.generator
    before = random.getstate(), faker.generator.random.getstate()
    assert "made up" in ask(request.getfixturevalue("mockserver")).json()["content"]
    assert (random.getstate(), faker.generator.random.getstate()) == before
""",
        f"-n{workers}",
        plugins=["xdist.plugin", "pytest_asyncio.plugin"],
        ini="asyncio_default_fixture_loop_scope = function",
        apart=workers > 0,
    )
    result.assert_outcomes(passed=8)


def test_findings_fail_a_test_without_hiding_its_own_failure(run_tests):
    result = run_tests(
        """
def test_error(mockserver):
    ask(mockserver, enable_rag=None)

def test_forgotten_credential(mockserver):
    ask(mockserver, headers={})

def test_error_in_a_sandbox_that_is_gone(mockserver):
    with mockserver.sandbox() as other:
        ask(other, message="")

def test_own_failure(mockserver):
    assert ask(mockserver, stream=None).status_code == 200, "my own reason"

def test_warning(mockserver):
    ask(mockserver, maxCredits=1)

@pytest.mark.mockserver(strict=True)
def test_strict(mockserver):
    ask(mockserver, maxCredits=1)

@pytest.mark.mockserver(ignore="request-schema")
def test_ignored(mockserver):
    ask(mockserver, enable_rag=None)

def test_expected(mockserver):
    mockserver.expect_finding("request-schema")
    ask(mockserver, enable_rag=None)

@pytest.mark.mockserver(expect=["retry-storm"])
def test_expected_in_vain(mockserver):
    ask(mockserver)

@pytest.mark.mockserver("stream-dorp")
def test_typo(mockserver):
    pass
"""
    )
    result.assert_outcomes(passed=8, failed=1, errors=6)
    result.stdout.fnmatch_lines(
        [
            "*teardown of test_error _*",
            "*body /enable_rag",
            "error missing-credential*",
            "*body /message",
            "*teardown of test_strict*",
            "The finding retry-storm was expected*",
            '*Did you mean "stream-drop"?',
            "E*my own reason",
            "*body /stream",
        ]
    )


def test_rules_are_enabled_and_every_fixture_is_checked(run_tests):
    result = run_tests(
        """
kept = {}

def first_page(mock):
    httpx.get(f"{mock.url}/v1/graphs/{mock.graph_id}/audit/mutations", headers=mock.headers, verify=False)

def test_off(mockserver):
    kept.update(mockserver.headers)
    first_page(mockserver)

def test_kept_headers(mockserver):
    ask(mockserver, kept)

@pytest.mark.mockserver(enable="unfinished-walk")
def test_marker(mockserver):
    first_page(mockserver)

def test_option(mockserver):
    ask(mockserver)

def test_shared(mockserver_module, mockserver_session):
    ask(mockserver_module, maxCredits=1)
    ask(mockserver_session, maxTokens=1)

def test_last(mockserver_module, mockserver_session):
    assert len(mockserver_module.requests()) == len(mockserver_session.requests()) == 1
""",
        "--mockserver-strict",
        "--mockserver-enable=unscripted-run",
    )
    result.assert_outcomes(passed=6, errors=4)
    for test, words in [
        ("kept_headers", "unknown-sandbox"),
        ("marker", "unfinished-walk"),
        ("option", "unscripted-run"),
        ("last", "/maxCredits"),
        ("last", "/maxTokens"),
    ]:
        assert words in result.stdout.str().split(f"teardown of test_{test} ")[1].split("ERROR at")[0]


def test_options(run_tests, tmp_path):
    (tmp_path / "world.yaml").write_text("seed: 9")
    result = run_tests(
        """
def test_twice(mockserver, request):
    assert (request.node.name, mockserver.state()["seed"]) == (f"test_twice[{mockserver.state()['dialect']}]", 9)
    assert mockserver.sandbox().state()["dialect"] == mockserver.state()["dialect"]

@pytest.mark.mockserver(dialect="service", ignore="request-schema")
def test_once(mockserver):
    assert ask(mockserver, enable_rag=None).json()["operator_used"] == "Analyst Operator"

def test_without_the_fixture():
    assert True
""",
        "--mockserver-dialect=both",
        ini="mockserver_scenario = world.yaml\nmockserver_lenient = true",
    )
    result.assert_outcomes(passed=4)


def test_it_costs_nothing_unless_used(run_tests):
    result = run_tests(
        """
def test_modules():
    loaded = sorted(name for name in sys.modules if name.startswith(("mockserver", "uvicorn")))
    assert loaded == ["mockserver", "mockserver.pytest_plugin"]
""",
        apart=True,
    )
    result.assert_outcomes(passed=1)


def test_pytest_does_not_rewrite_the_mock_itself(pytester):
    pytester.makeconftest("import pytest; pytest.register_assert_rewrite('mockserver')  # as it does for an install")
    pytester.makepyfile(
        """
        import sys

        def test_it(mockserver):
            assert type(sys.modules["mockserver.app"].__spec__.loader).__name__ == "SourceFileLoader"
        """
    )
    pytester.runpytest_subprocess("--disable-plugin-autoload", "-p", "mockserver.pytest_plugin").assert_outcomes(
        passed=1
    )


def test_a_sandbox_can_be_shared_by_a_module_or_a_whole_run(run_tests, tmp_path):
    (tmp_path / "test_z_later.py").write_text(
        PRELUDE
        + """
def test_a_new_module_starts_afresh_and_the_session_goes_on(mockserver_module, mockserver_session):
    assert (len(mockserver_module.runs()), len(mockserver_session.runs())) == (0, 1)
    ask(mockserver_module, enable_rag=None)
"""
    )
    result = run_tests(
        """
pytestmark = pytest.mark.mockserver({"runs": [{"answer": {"content": "The module's"}}]})

def test_first(mockserver_module, mockserver_session):
    assert ask(mockserver_module).json()["content"] == "The module's"
    assert "made up" in ask(mockserver_session).json()["content"]

def test_second(mockserver_module, mockserver):
    assert (len(mockserver_module.runs()), len(mockserver.runs())) == (1, 0)
"""
    )
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["*teardown of test_a_new_module*", "*body /enable_rag"])


def test_a_test_that_stops_the_server_does_not_break_the_next(run_tests):
    result = run_tests(
        """
def test_stops(mockserver):
    mockserver.stop()

def test_next(mockserver):
    assert ask(mockserver).status_code == 200
"""
    )
    result.assert_outcomes(passed=2)
