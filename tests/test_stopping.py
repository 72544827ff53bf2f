"""What survives a stop: the file of `serve --har`, the next test, and a forked child's credentials."""

import json
import multiprocessing
import os
import resource
import signal
import sys

import httpx
import pytest

from mockserver import MockServer
from tests.support import AUDIT, Api, http_client

# The command, with a journal of two entries, and sent two more signals while it prepares its file.
INTERRUPTED = """
import signal
from mockserver import limits
from mockserver.cli import main
from mockserver.control.commands import Commands

def har_of_all(self, usual=Commands.har_of_all):
    signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGTERM)
    return usual(self)

Commands.har_of_all, limits.JOURNAL_ENTRIES = har_of_all, 2
main()
"""


def entries_in(file):
    return len(json.loads(file.read_bytes())["log"]["entries"])


def test_a_closed_terminal_still_gets_the_file_written(spawn, tmp_path):
    served = spawn("serve", "--har", "out.har")
    served.http.get(AUDIT)
    served.process.stdout.close()
    served.http.get(AUDIT)
    served.process.send_signal(signal.SIGHUP)
    assert (served.process.wait(20), entries_in(tmp_path / "out.har")) == (0, 2)


def test_more_signals_dont_cost_the_file_and_an_incomplete_one_is_announced(spawn, tmp_path):
    served = spawn("serve", "--har", "out.har", command=[sys.executable, "-c", INTERRUPTED])
    for _ in range(3):
        served.http.get(AUDIT)
    assert served.stop(signal.SIGINT)[1] == "out.har is incomplete: the journals kept 2 of 3 requests.\n"
    assert (served.process.returncode, entries_in(tmp_path / "out.har")) == (0, 2)


@pytest.mark.parametrize(("requests", "exit_code", "words"), [(1, 2, "can't be written"), (0, 0, "No request came")])
def test_an_earlier_file_outlives_a_full_disk_and_an_empty_session(spawn, tmp_path, requests, exit_code, words):
    (tmp_path / "out.har").write_text("earlier")
    served = spawn(
        *("serve", "--har", "out.har"),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    for _ in range(requests):
        served.http.get(AUDIT)
    assert (words in served.stop()[1], served.process.returncode) == (True, exit_code)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.har": "earlier"}


def test_stopping_a_sandbox_is_an_outage_that_keeps_the_url_and_the_state():
    with MockServer() as server, Api(server.sandbox()) as api:
        run = api.start()
        api.mock.stop()
        with pytest.raises(httpx.TransportError):
            api.status(run)
        api.mock.start()
        assert (api.poll(run)[-1]["status"], api.mock.url) == ("completed", api.url)
    with pytest.raises(RuntimeError, match="not running"):
        api.mock.state()


def test_after_a_test_stops_the_fixture_it_is_still_checked_and_the_next_one_works(pytester):
    pytester.makepyfile(f"""
        import httpx

        def test_stops(mockserver):
            httpx.get(mockserver.url + "{AUDIT}?limit=0", headers=mockserver.headers, verify=False)
            mockserver.stop()

        def test_next(mockserver):
            assert httpx.get(mockserver.url + "{AUDIT}", headers=mockserver.headers, verify=False).status_code == 200
    """)
    result = pytester.runpytest_inprocess("--disable-plugin-autoload", "-p", "mockserver")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["*ERROR at teardown of test_stops*", "*request-schema*"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_call_the_mock_and_cant_check_or_stop_it():
    def child():
        with mock, http_client(mock.url, mock.headers) as http:
            assert http.get(AUDIT).status_code == 200
            with pytest.raises(RuntimeError, match="parent process"):
                mock.check()
            mock.stop()

    with MockServer() as server:
        mock = server.sandbox()
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join(20)
        with Api(mock) as api:
            assert (process.exitcode, api.sync().status_code, len(mock.requests())) == (0, 200, 2)
