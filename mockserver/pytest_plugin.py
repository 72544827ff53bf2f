"""The `mockserver` fixture and marker. Every pytest run loads this file, so it imports nothing of ours until used."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mockserver.server.embedded import MockServer

_DIALECTS = ("reference", "service")
_MARKER_KEYS = ("scenario", "seed", "speed", "dialect", "strict", "expect", "ignore")
_TEST_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mockserver")
    group.addoption(
        "--mockserver-dialect", choices=(*_DIALECTS, "both"), help="The mock's dialect; both runs tests twice."
    )
    group.addoption("--mockserver-strict", action="store_true", help="Fail a test on a warning finding too.")
    parser.addini("mockserver_scenario", "The scenario under every test's own: a name, or a path from the rootdir.")
    parser.addini("mockserver_scenarios", "A folder of scenarios to know by name, from the rootdir.")
    parser.addini("mockserver_lenient", "Read null in an optional field as left out.", type="bool")


def pytest_configure(config: pytest.Config) -> None:
    keys = ", ".join(f"{key}=" for key in _MARKER_KEYS[1:])
    config.addinivalue_line("markers", f"mockserver(scenario, {keys}): what the mockserver fixture serves and checks")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    runs_twice = "mockserver" in metafunc.fixturenames and metafunc.config.getoption("mockserver_dialect") == "both"
    if runs_twice and "dialect" not in _marked(metafunc.definition):
        metafunc.parametrize("_mockserver_dialect", _DIALECTS)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if call.when == "call":
        item.stash[_TEST_PASSED] = call.excinfo is None
    return (yield)


def _marked(node: pytest.Item) -> dict[str, Any]:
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


@pytest.fixture(scope="session")
def _mockserver_session(pytestconfig: pytest.Config) -> Iterator[MockServer]:
    from mockserver.scenario.problems import ScenarioError
    from mockserver.server.embedded import MockServer

    root, folder = pytestconfig.rootpath, pytestconfig.getini("mockserver_scenarios")
    try:
        server = MockServer(
            _located(pytestconfig.getini("mockserver_scenario") or "default", root),
            scenarios=root / folder if folder else None,
            lenient=pytestconfig.getini("mockserver_lenient"),
        )
    except ScenarioError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with server:
        yield server


@pytest.fixture
def _mockserver_dialect(pytestconfig: pytest.Config) -> str | None:
    dialect: str | None = pytestconfig.getoption("mockserver_dialect")
    return None if dialect == "both" else dialect


@pytest.fixture
def mockserver(
    request: pytest.FixtureRequest, _mockserver_session: MockServer, _mockserver_dialect: str | None
) -> Iterator[MockServer]:
    """A MockServer with a fresh sandbox, whose traffic is checked against the contract at teardown."""
    from mockserver.scenario.merge import Overrides

    settings = _marked(request.node)
    scenario = _located(settings.get("scenario", "default"), request.path.parent, request.config.rootpath)
    overrides = Overrides(settings.get("seed"), settings.get("speed"), settings.get("dialect", _mockserver_dialect))
    try:
        mock = _mockserver_session._for_test(scenario, overrides)
        mock.expect_finding(*_as_list(settings.get("expect", ())))
        mock.ignore_finding(*_as_list(settings.get("ignore", ())))
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    yield mock
    complaint = mock._complaint_about_all(settings.get("strict", request.config.getoption("mockserver_strict")))
    if complaint and request.node.stash.get(_TEST_PASSED, False):
        pytest.fail(complaint, pytrace=False)
    if complaint:
        # The test has its own failure to show; this goes with its output.
        print(complaint)


def _as_list(rules: Any) -> list[str]:
    return [rules] if isinstance(rules, str) else list(rules)
