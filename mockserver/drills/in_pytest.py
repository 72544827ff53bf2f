"""The hunt of a test that is marked `mockserver_hunt`. Its own assertions and the traffic rules are the judge."""

import _thread
import asyncio
import pprint
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol  # how every plugin that runs a test again does it; pytest has no other way

from mockserver.drills.baseline import NoBaseline, take_baseline
from mockserver.drills.case import Case
from mockserver.drills.hunt import HuntResult
from mockserver.drills.hunt_report import Story, as_text
from mockserver.drills.judge import hang_of
from mockserver.drills.search import Limits, Search
from mockserver.drills.stage import add_faults, settle
from mockserver.drills.trial import Ending, Trial
from mockserver.drills.verdict import Bug, Verdict, traffic_bugs
from mockserver.scenario.durations import parse_duration
from mockserver.server.embedded import MockServer
from mockserver.text import shorten

_DEFAULTS: dict[str, Any] = {"gives_up": (), "timeout": 60, "max_time": 300, "pairs": True}
_USAGE = (
    "The mockserver_hunt marker goes on a test that takes the mockserver fixture. Its keys are gives_up (exception "
    'classes), timeout and max_time (seconds, or such as "2m") and pairs.'
)
# Not SIGALRM, which pytest-timeout uses.
_ALARM = getattr(signal, "SIGUSR2", signal.SIGTERM)


class _Hung(BaseException):
    """Raised inside a test that is past its time. It is no Exception, so that a client's retry loop lets it through."""


class TestHunt:
    """One test's hunt. While `case` is set, the test is being played for the search, and pytest reports nothing."""

    __test__ = False

    def __init__(self, item: pytest.Item, marker: pytest.Mark) -> None:
        self.case: Case | None = None
        self._item, self._marker = item, marker
        self._failure: str | None = None
        self._remark = ""
        self._error: pytest.ExceptionInfo[BaseException] | None = None
        self._trial: Trial | None = None
        self._is_timed = False

    def search(self, dialects: list[str]) -> None:
        try:
            limits = self._read_marker()
        except (TypeError, ValueError):
            self._failure = _USAGE
            return
        try:
            baselines = {dialect: take_baseline(self._play, dialect) for dialect in dialects}
            search = Search(self._play, baselines, dict.fromkeys(dialects, _judge), limits)
            search.run()
        except NoBaseline as error:
            trial = error.trial
            problem = f"With no fault, it fails: {trial.ending.stderr}" if trial.ending.exit_code else str(error)
            self._failure = _in_marker_terms(f"Can't hunt this test in the {trial.case.dialect} dialect. {problem}")
        except _NotPlayed as error:
            self._failure = f"Can't hunt this test: {error}"
        else:
            self._conclude(search)

    def _read_marker(self) -> Limits:
        given = {**_DEFAULTS, **self._marker.kwargs}
        classes = given["gives_up"]
        self._gives_up = (classes,) if isinstance(classes, type) else tuple(classes)
        self._timeout, seconds = (parse_duration(given[key]) / 1e6 for key in ("timeout", "max_time"))
        is_valid = all(issubclass(each, BaseException) for each in self._gives_up) and min(self._timeout, seconds) > 0
        takes_fixture = "mockserver" in getattr(self._item, "fixturenames", ())
        if self._marker.args or given.keys() != _DEFAULTS.keys() or not (is_valid and takes_fixture):
            raise ValueError
        return Limits(seconds, pairs=bool(given["pairs"]))

    def _conclude(self, search: Search) -> None:
        result = HuntResult(stopped_by="max_time")
        result.take(search)
        stories = [Story(found, 1, self._marker_for(found.trial.case)) for found in result.found]
        text = _in_marker_terms(as_text(result, stories))
        if stories or not result.tried:
            self._failure = text
        elif result.untried or result.not_judged:
            self._item.warn(pytest.PytestWarning(text))
        self._remark = text

    def _marker_for(self, case: Case) -> str:
        """The marker with which the test fails by itself."""
        markers = self._item.iter_markers("mockserver")
        given = (next(iter(each.args), each.kwargs.get("scenario")) for each in markers)
        own: Any = next(filter(None, given), {})
        if not isinstance(own, dict):
            path = self._item.path.parent / own
            own = {"use": [str(path) if path.is_file() else str(own)]}
        scenario = {**own, "faults": [*map(dict, case.faults), *own.get("faults", ())]}
        written = pprint.pformat(scenario, width=10**6, sort_dicts=False)
        return f"@pytest.mark.mockserver({written}, dialect={case.dialect!r}, strict=True)"

    def _play(self, case: Case) -> Trial:
        self.case, self._error, self._trial = case, None, None
        try:
            with self._time_limit():
                # With its parent as the next item, only the test's own fixtures are torn down.
                runtestprotocol(self._item, log=False, nextitem=self._item.parent)  # type: ignore[arg-type]
        finally:
            self.case = None
        if self._trial is None:
            raise _NotPlayed(self._error.exconly() if self._error else "the mockserver fixture was not set up")
        return self._trial

    @contextmanager
    def playing(self, mock: MockServer) -> Iterator[MockServer]:
        """Around one play of the test: adds the case's faults to its sandbox, and takes the trial from it."""
        assert self.case is not None
        commands = mock._commands
        with commands.using(mock.name) as sandbox:
            add_faults(sandbox, self.case)
        yield mock
        mock.start()  # the test may have stopped it
        asyncio.run_coroutine_threadsafe(settle(commands.sandboxes), mock._server.listener.loop).result()
        report = mock._expectations.unexpected(commands.report_on_all())
        self._trial = Trial(self.case, self._ending(), commands.sandboxes.by_name.get(mock.name, sandbox), report)

    def take_phase(self, call: pytest.CallInfo[None]) -> None:
        """Call after the test's setup, call and teardown."""
        self._error = self._error or call.excinfo
        self._is_timed &= call.when == "setup" and call.excinfo is None

    def give_verdict(self, report: pytest.TestReport) -> None:
        """Put the hunt's verdict into the report of the ordinary run, unless that has a failure of its own."""
        if report.when == "call" and report.passed:
            # The captured output is that of every case.
            report.sections = [("mockserver hunt", self._remark)] if self._failure is None else []
            if self._failure is not None:
                report.outcome, report.longrepr = "failed", self._failure

    def _ending(self) -> Ending:
        error = self._error
        if error is None or error.errisinstance(pytest.skip.Exception):
            return Ending(0)
        if error.errisinstance(_Hung):
            return Ending(1, stopped_for="timeout")
        own = [entry for entry in error.traceback if "site-packages" not in Path(entry.path).parts]
        place = f"{Path(own[-1].path).name}:{own[-1].lineno + 1}" if own else ""
        said = shorten(error.exconly().partition("\n")[0], 200)
        return Ending(1, gave_up=isinstance(error.value, self._gives_up), stdout=place, stderr=said)

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            raise _NotPlayed("it must run in the main thread, where it can be stopped if it hangs")
        done = threading.Event()

        def interrupt(*_: object) -> None:
            if self._is_timed:
                raise _Hung

        def watch() -> None:
            seconds = min(self._timeout, threading.TIMEOUT_MAX)
            while not done.wait(seconds):
                seconds = 0.5  # a bare `except` may have swallowed it
                if hasattr(signal, "pthread_kill"):
                    signal.pthread_kill(threading.main_thread().ident or 0, _ALARM)
                else:
                    _thread.interrupt_main(_ALARM)

        earlier, watcher = signal.signal(_ALARM, interrupt), threading.Thread(target=watch, daemon=True)
        self._is_timed = True
        watcher.start()
        try:
            yield
        finally:
            self._is_timed = False
            done.set()
            watcher.join()
            signal.signal(_ALARM, earlier)


class _NotPlayed(Exception):
    """The test never came as far as the mock."""


def _judge(trial: Trial) -> Verdict:
    ending = trial.ending
    if ending.stopped_for:
        return Verdict([hang_of(trial)])
    bugs = traffic_bugs(trial)
    if ending.exit_code and not ending.gave_up:
        place, error = ending.stdout, ending.stderr
        rule = "assertion" if error.startswith(("AssertionError", "assert ", "Failed:")) else "crash"
        remedy = "Mend the client. If this is how it gives up properly, name the exception in gives_up=."
        failure = Bug(rule, place, f"The test fails at {place}: {error}", remedy)
        bugs = [failure, *(bug for bug in bugs if bug.rule != "abandoned-run")]
    return Verdict(bugs)


def _in_marker_terms(text: str) -> str:
    for command_term, marker_term in {
        "--timeout": "timeout=",
        "  replay  ": "  marker  ",
        "then exit code 0": "then the test passes",
        "then exit code 1": "then the test raises",
    }.items():
        text = text.replace(command_term, marker_term)
    return text
