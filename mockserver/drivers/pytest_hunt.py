"""The driver of a test that is marked `mockserver_hunt`."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import pytest

from mockserver import real_time
from mockserver.drivers.pytest_replica import run_replica
from mockserver.drivers.pytest_settings import PAGE_TERMS, TERMS, HuntSettings, read_settings
from mockserver.drivers.pytest_take import Take
from mockserver.drivers.pytest_verdict import Verdict, conclude, gate_for
from mockserver.drivers.pytest_watchdog import Watchdog
from mockserver.hunt.case import Play
from mockserver.hunt.engine import Engine
from mockserver.hunt.fixed import Replay
from mockserver.hunt.observation import Observation
from mockserver.hunt.search import Search
from mockserver.server.embedded import MockServer

_Hook = Generator[None, Any, Any]
_USAGE = "The mockserver_hunt marker goes on a test that takes the mockserver fixture."
_TEARDOWN_AFTER_A_HANG = 5  # seconds


class _NoHunt(Exception):
    """The test can't be played."""


class Hunt:
    """One test's hunt. It is a plugin from the first case to the end of the test's ordinary run."""

    def __init__(self, item: pytest.Item, dialects: tuple[str, ...]) -> None:
        self.take: Take | None = None  # None in the ordinary run
        self._item, self._dialects = item, dialects
        self._settings, self._verdict = HuntSettings(), Verdict()
        self._errors: dict[str, BaseException] = {}  # by case, for the debugger
        self._pictures: dict[str, dict[str, bytes]] = {}  # by case, and then by moment
        self._is_calling = self._has_hung = False

    def search(self) -> None:
        item = self._item
        if item.config.getoption("setuponly", False) or item.config.getoption("trace", False):
            return
        try:
            self._settings = settings = read_settings(item)
            gate = gate_for(item, settings)
        except ValueError as error:
            self._verdict = Verdict(str(error))
            return
        terms = PAGE_TERMS if "mockserver_page" in getattr(item, "fixturenames", ()) else TERMS
        plan = Replay(settings.replay) if settings.replay else Search()
        with closing(Engine(plan, settings.for_engine(self._dialects, terms))) as engine:
            started = real_time.monotonic()
            try:
                while play := engine.next(real_time.monotonic() - started):
                    engine.take(play, self._play(play))
            except _NoHunt as error:
                self._verdict = Verdict(str(error))
            else:
                self._verdict = conclude(item, settings, gate, engine, self._pictures)

    def _play(self, play: Play) -> Observation:
        if not isinstance(self._item, pytest.Function):
            raise _NoHunt(_USAGE)
        if threading.current_thread() is not threading.main_thread():
            raise _NoHunt("Can't hunt this test. It must run in the main thread, where it can be stopped if it hangs.")
        self.take = take = Take(play, self._settings.gives_up)
        try:
            with redirect_stdout(take.stdout), redirect_stderr(take.stderr):
                reports = run_replica(self._item)
        finally:
            self.take = None
        if take.mock is None:
            raise _NoHunt(f"Can't hunt this test: {take.errors[0]}" if take.errors else _USAGE)
        if take.errors and self._item.config.getoption("usepdb", False):
            self._errors[play.case.key] = take.errors[0]
        if take.visit and take.visit.pictures:
            self._pictures[play.case.key] = take.visit.pictures
        return take.end(reports)

    @contextmanager
    def visiting(self, page: Any, mock: MockServer) -> Iterator[Any]:
        """Around a run of the test: its Playwright page, which settles after each step."""
        from mockserver.drivers.pytest_page import Visit

        take = self.take
        visit = Visit(page, mock, takes_pictures=bool(take and (take.play.repeat or take.play.case.is_baseline)))
        if take:
            take.visit = visit
        yield visit.page
        if take:
            page.close()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> _Hook:
        self._deadline, self._has_hung = real_time.monotonic() + self._settings.timeout, False
        with self._in_time():
            yield

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> _Hook:
        self._is_calling = True
        try:
            with self._in_time():
                yield
        finally:
            self._is_calling = False
        if self.take is None and self._verdict.failure:
            # With the traceback of the worst bug, so that --pdb stops there.
            error = self._errors.get(self._verdict.worst_case)
            failure = pytest.fail.Exception(self._verdict.failure, pytrace=False)
            raise failure.with_traceback(error.__traceback__ if error else None)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> _Hook:
        seconds = min(self._settings.timeout, _TEARDOWN_AFTER_A_HANG) if self._has_hung else self._settings.timeout
        self._deadline = real_time.monotonic() + seconds
        try:
            if self.take and self.take.visit and not self._has_hung:
                with self._in_time():
                    self.take.visit.finish()  # before a fixture signs out, say
        finally:
            self._deadline = real_time.monotonic() + seconds
            with self._in_time():
                yield

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        message = f"With no fault, the test did not end within {self._settings.timeout:g} s. Raise timeout=."
        watchdog = Watchdog(message, getattr(getattr(self._item, "function", None), "__code__", None))
        try:
            with watchdog.watching(lambda: real_time.monotonic() > self._deadline):
                yield
        finally:
            self._has_hung |= watchdog.has_fired
            if watchdog.has_fired and self.take:
                self.take.note_hang()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> _Hook:
        report: pytest.TestReport = yield
        is_subtest = self._is_calling
        if self.take is None:
            if call.when == "call" and not is_subtest:
                self._verdict.add_to(report)
            return report
        if call.excinfo and not is_subtest:
            self.take.errors.append(call.excinfo.value)
        elif call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            raise call.excinfo.value  # the case ends here, or the next subtest's request would pass for a retry
        if call.when == "call":
            report.outcome = "passed"  # or a plugin might run it again, or keep files of the failure
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool | None:
        """A case has the hunt's own time limit. pytest-timeout's is for the ordinary run."""
        return True if self.take else None
