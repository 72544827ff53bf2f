"""The fixtures and markers for pytest. Every pytest run loads this file, so it imports nothing of ours until used."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any, Literal

import pytest

if TYPE_CHECKING:
    from mockserver.drivers.pytest_hunt import Hunt
    from mockserver.server.embedded import MockServer
    from mockserver.traffic.report import Report

_DIALECTS = ("reference", "service")
_SCHEMA_KEYS = ("openapi", "graphql")
_MARKER_KEYS = ("scenario", "seed", "speed", "dialect", *_SCHEMA_KEYS, "strict", "expect", "ignore", "enable")
# Each fixture, and the scope of the parameter that gives it a dialect.
_FIXTURES: dict[str, Literal["function", "module", "session"]] = {
    "mockserver": "function",
    "mockserver_module": "module",
    "mockserver_session": "session",
}
_TEST_PASSED = pytest.StashKey[bool]()
_HUNT: pytest.StashKey[Hunt] = pytest.StashKey()
# Each sets a key of the mockserver_hunt marker, for the tests whose markers don't.
_HUNT_OPTIONS: dict[str, dict[str, Any]] = {
    "accepted": {"metavar": "FILE", "help": "Known bugs, which don't fail a hunt."},
    "update-accepted": {"action": "store_true", "help": "Write the bugs that the hunts find into that file."},
    "require-complete": {"action": "store_true", "help": "Fail a hunt that leaves cases untried."},
    "max-time": {"metavar": "TIME", "help": "How long each hunt may take."},
    "shard": {"metavar": "I/N", "help": "Try only this part of each hunt's cases."},
    "only-route": {"action": "append", "metavar": "ROUTE", "help": "Try faults on this route alone."},
    "skip-route": {"action": "append", "metavar": "ROUTE", "help": "Try no fault on this route."},
    "reports": {"metavar": "FOLDER", "help": "Write each hunt's report here, as HTML, JSON and JUnit XML."},
    "format": {"choices": ("text", "github"), "help": "github adds annotations and a step summary."},
}


class _PlainImports:
    """Finds our modules before pytest can. It would rewrite their asserts, and so compile each of them anew."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("mockserver.") else None


class _HuntReports:
    """Gathers what the hunts have to tell, in the one process that hears of every test."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if news := getattr(report, "mockserver_hunt", None):
            from mockserver.drivers.pytest_verdict import publish

            self._lines += publish(news)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("mockserver hunts")
            terminalreporter.line("\n".join(self._lines))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    finder = _PlainImports()
    sys.meta_path.insert(0, finder)
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder) if finder in sys.meta_path else None)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mockserver")
    group.addoption(
        "--mockserver-dialect", choices=(*_DIALECTS, "both"), help="The mock's dialect; both runs tests twice."
    )
    group.addoption("--mockserver-strict", action="store_true", help="Fail a test on a warning finding too.")
    group.addoption(
        "--mockserver-enable",
        action="append",
        default=[],
        metavar="RULE",
        help="Switch on a rule that is off by default.",
    )
    for name, settings in _HUNT_OPTIONS.items():
        group.addoption(f"--mockserver-{name}", **settings)
    parser.addini("mockserver_accepted", "The file of known bugs, from the rootdir.")
    parser.addini("mockserver_scenario", "The scenario under every test's own: a name, or a path from the rootdir.")
    parser.addini("mockserver_scenarios", "A folder of scenarios to know by name, from the rootdir.")
    parser.addini("mockserver_openapi", "The service's OpenAPI document, from the rootdir.")
    parser.addini("mockserver_graphql", "The service's GraphQL schema, from the rootdir; or sdk.")
    parser.addini("mockserver_lenient", "Read null in an optional field as left out.", type="bool")


def pytest_configure(config: pytest.Config) -> None:
    keys = ", ".join(f"{key}=" for key in _MARKER_KEYS[1:])
    config.addinivalue_line("markers", f"mockserver(scenario, {keys}): what the mockserver fixture serves and checks")
    hunt = "mockserver_hunt(gives_up=, timeout=, max_time=, ...): run the test under each fault that fits its requests"
    config.addinivalue_line("markers", hunt)
    if not hasattr(config, "workerinput"):  # of pytest-xdist
        config.pluginmanager.register(_HuntReports())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.config.getoption("mockserver_dialect") == "both" and "dialect" not in _marked(metafunc.definition):
        for fixture, scope in _FIXTURES.items():
            if fixture in metafunc.fixturenames:
                metafunc.parametrize(f"_{fixture}_dialect", _DIALECTS, scope=scope)


# Outermost, so that a hunt's time doesn't count against pytest-timeout's limit.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Hunt a marked test. Pytest then runs it as usual, and that run carries the hunt's verdict."""
    if _HUNT in item.stash or not item.get_closest_marker("mockserver_hunt"):
        return (yield)
    from mockserver.drivers.pytest_hunt import Hunt

    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    marked = (each.kwargs["dialect"] for each in item.iter_markers("mockserver") if "dialect" in each.kwargs)
    dialect = next(marked, None) or parameters.get("_mockserver_dialect") or _chosen_dialect(item.config)
    hunt = item.stash[_HUNT] = Hunt(item, (dialect,) if dialect else _DIALECTS)
    item.config.pluginmanager.register(hunt)
    try:
        hunt.search()
        return (yield)
    finally:
        item.config.pluginmanager.unregister(hunt)
        del item.stash[_HUNT]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.when == "call":
        item.stash[_TEST_PASSED] = call.excinfo is None  # only now is a TestCase's error there
    return report


def _marked(node: pytest.Item | pytest.Collector) -> dict[str, Any]:
    """The markers' settings; the closest marker wins, key by key."""
    settings: dict[str, Any] = {}
    for marker in node.iter_markers("mockserver"):
        if len(marker.args) > 1 or not set(marker.kwargs) <= set(_MARKER_KEYS):
            pytest.fail(
                f"The mockserver marker takes one scenario, and the keys {', '.join(_MARKER_KEYS)}.", pytrace=False
            )
        settings = {**marker.kwargs, **dict(zip(("scenario",), marker.args, strict=False)), **settings}
    return settings


def _located(scenario: Any, *folders: Any) -> Any:
    """A relative path counts from the first of `folders` that has it, so that tests run from any directory."""
    if isinstance(scenario, dict):
        return scenario
    return next((folder / scenario for folder in folders if (folder / scenario).is_file()), scenario)


def _chosen_dialect(config: pytest.Config) -> str | None:
    from mockserver.drivers.environment import PLUGIN_DIALECT

    dialect = config.getoption("mockserver_dialect") or os.environ.get(PLUGIN_DIALECT)
    return dialect if dialect in _DIALECTS else None


@pytest.fixture
def _mockserver_dialect(pytestconfig: pytest.Config) -> str | None:
    return _chosen_dialect(pytestconfig)


@pytest.fixture(scope="module")
def _mockserver_module_dialect(pytestconfig: pytest.Config) -> str | None:
    return _chosen_dialect(pytestconfig)


@pytest.fixture(scope="session")
def _mockserver_session_dialect(pytestconfig: pytest.Config) -> str | None:
    return _chosen_dialect(pytestconfig)


@pytest.fixture(scope="session")
def _mockserver_reports() -> Iterator[Report | None]:
    """Keeps requests from an office proxy. Under `mockserver run`, gives the report that goes to it at the end."""
    from mockserver.drivers.environment import REPORT_DIR, without_proxy_for_loopback
    from mockserver.drivers.run_reports import report_for_run

    with pytest.MonkeyPatch.context() as patch, report_for_run(os.environ.get(REPORT_DIR)) as report:
        if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
            for name, value in without_proxy_for_loopback().items():
                patch.setenv(name, value)
        yield report


@pytest.fixture(scope="session")
def _mockserver_server(pytestconfig: pytest.Config, _mockserver_reports: Report | None) -> Iterator[MockServer]:
    with _new_server(pytestconfig) as server:
        yield server


@pytest.fixture
def mockserver(
    request: pytest.FixtureRequest,
    _mockserver_server: MockServer,
    _mockserver_dialect: str | None,
    _mockserver_reports: Report | None,
) -> Iterator[MockServer]:
    """A MockServer with a fresh sandbox, whose traffic is checked against the contract at teardown."""
    hunt = request.node.stash.get(_HUNT, None)
    if hunt and (take := hunt.take):
        yield take.begin(_fresh_sandbox(request, _mockserver_server, take.play.case.dialect))
    else:
        yield (mock := _fresh_sandbox(request, _mockserver_server, _mockserver_dialect))
        _check(request, mock, _mockserver_reports, has_failed=not request.node.stash.get(_TEST_PASSED, False))


@pytest.fixture
def mockserver_page(request: pytest.FixtureRequest, mockserver: MockServer, page: Any) -> Iterator[Any]:
    """The Playwright `page`. In a hunted test, its visible text is the output, and it settles after each step."""
    hunt = request.node.stash.get(_HUNT, None)
    with hunt.visiting(page, mockserver) if hunt else nullcontext(page) as given:
        yield given


@pytest.fixture(scope="module")
def mockserver_module(
    request: pytest.FixtureRequest, _mockserver_module_dialect: str | None, _mockserver_reports: Report | None
) -> Iterator[MockServer]:
    """A MockServer whose one sandbox a module's tests share. The module's `pytestmark` sets it up."""
    with _new_server(request.config) as server:
        yield (mock := _fresh_sandbox(request, server, _mockserver_module_dialect))
        _check(request, mock, _mockserver_reports, has_failed=False)


@pytest.fixture(scope="session")
def mockserver_session(
    request: pytest.FixtureRequest, _mockserver_session_dialect: str | None, _mockserver_reports: Report | None
) -> Iterator[MockServer]:
    """A MockServer whose one sandbox the whole test run shares. It serves the ini option mockserver_scenario."""
    with _new_server(request.config) as server:
        yield (mock := _fresh_sandbox(request, server, _mockserver_session_dialect))
        _check(request, mock, _mockserver_reports, has_failed=False)


def _new_server(config: pytest.Config) -> MockServer:
    from mockserver.server.embedded import MockServer

    root, folder = config.rootpath, config.getini("mockserver_scenarios")
    with _failing_plainly():
        return MockServer(
            _located(config.getini("mockserver_scenario") or "default", root),
            scenarios=root / folder if folder else None,
            lenient=config.getini("mockserver_lenient"),
            **{key: _located(name, root) for key in _SCHEMA_KEYS if (name := config.getini(f"mockserver_{key}"))},
        )


def _fresh_sandbox(request: pytest.FixtureRequest, server: MockServer, dialect: str | None) -> MockServer:
    from mockserver.scenario.merge import Overrides

    settings, config = _marked(request.node), request.config
    folders = request.node.path.parent, config.rootpath
    scenario = _located(settings.get("scenario", "default"), *folders)
    schemas = {key: _located(settings[key], *folders) for key in _SCHEMA_KEYS if settings.get(key)}
    overrides = Overrides(settings.get("seed"), settings.get("speed"), settings.get("dialect", dialect), **schemas)
    enabled = [name for names in config.getoption("mockserver_enable") for name in names.split(",")]
    with _failing_plainly():
        mock = server._for_test(scenario, overrides)
        mock.expect_finding(*_as_list(settings.get("expect", ())))
        mock.ignore_finding(*_as_list(settings.get("ignore", ())))
        mock.enable_rule(*_as_list(settings.get("enable", ())), *enabled)
    return mock


def _check(request: pytest.FixtureRequest, mock: MockServer, for_run: Report | None, *, has_failed: bool) -> None:
    report = mock._commands.report_on_all()
    if for_run is not None:
        for_run.merge(mock._expectations.unexpected(report))
    strict = _marked(request.node).get("strict", request.config.getoption("mockserver_strict"))
    if complaint := mock._expectations.complaint(report, strict):
        if not has_failed:
            pytest.fail(complaint, pytrace=False)
        # The test has its own failure to show; this goes with its output.
        print(complaint)


@contextmanager
def _failing_plainly() -> Iterator[None]:
    """A bad scenario or rule name fails with its message, and no traceback of ours."""
    try:
        yield
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def _as_list(rules: Any) -> list[str]:
    return [rules] if isinstance(rules, str) else list(rules)
