"""A take: one play of a hunted test, from its sandbox to its observation."""

import asyncio
import io
import json
import traceback
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest
from msgspec.structs import replace

from mockserver import limits, real_time
from mockserver.drivers.crashes import crash_at
from mockserver.hunt.case import Play
from mockserver.hunt.observation import LOG, Crash, Ending, Observation
from mockserver.hunt.observe import observe, prepare
from mockserver.hunt.pages import up_to_first_view
from mockserver.sandboxes.skipping import settle
from mockserver.server.embedded import MockServer

if TYPE_CHECKING:
    from mockserver.drivers.pytest_page import Visit

_OURS = Path(__file__).parent.parent


class Take:
    """Gathers what a test shows and raises while it is played."""

    def __init__(self, play: Play, gives_up: tuple[type[BaseException], ...]) -> None:
        self.play = play
        self.mock: MockServer | None = None
        self.visit: Visit | None = None
        self.errors: list[BaseException] = []
        self.stdout, self.stderr = io.StringIO(), io.StringIO()  # what pytest doesn't capture, as under -s
        self._gives_up = (*gives_up, SystemExit, pytest.skip.Exception, pytest.xfail.Exception)
        self._shown: dict[str, list[str]] = defaultdict(list)
        self._started = real_time.monotonic()
        self._hang: Observation | None = None

    def begin(self, mock: MockServer) -> MockServer:
        """Give the test's fresh sandbox the case's world and faults."""
        sandboxes = mock._commands.sandboxes
        self._sandbox = sandboxes.open(mock.name)
        if world := self.play.case.world:
            self._sandbox = sandboxes.restart(replace(self._sandbox.spec, on_top=world), mock.name)
        prepare(self._sandbox, self.play)
        self.mock, mock._shared.on_show, self._started = mock, self._show, real_time.monotonic()
        return mock

    def _show(self, value: object, name: str) -> None:
        self._shown[name].append(_as_text(value))

    def note_hang(self) -> None:
        """Call at once, as the requests of a teardown would hide what the test was waiting for."""
        if self.mock and not self._hang:
            self._hang = self._observe(Ending(1, stopped_for="timeout", seconds=self._seconds))

    @property
    def _seconds(self) -> float:
        return real_time.monotonic() - self._started

    def end(self, reports: Sequence[pytest.TestReport]) -> Observation:
        """`reports` are those of the test's phases and subtests."""
        assert self.mock
        self.mock._shared.on_show = None
        outputs = self._outputs(reports)
        if self._hang:
            return replace(self._hang, ending=replace(self._hang.ending, outputs=outputs))
        errors = [each for error in self.errors for each in self._causes(error)]
        proper = (*self._gives_up, *(self.visit.stops if self.visit else ()))
        crash = next((_crash(each) for each in errors if not isinstance(each, proper)), None)
        if self.visit and self.visit.views:
            return up_to_first_view(self._observe(self._page_ending(self.visit, crash)))
        outputs[LOG] += "".join(f"{_summary(each)}\n" for each in errors)
        return self._observe(Ending(int(bool(errors)), outputs, crash=crash, seconds=self._seconds))

    def _page_ending(self, visit: "Visit", crash: Crash | None) -> Ending:
        """`crash` is the test's own."""
        end = visit.views[0]
        return Ending(
            exit_code=1 if crash else None,
            outputs={"page": end.text, LOG: visit.gone},
            stopped_for=None if end.is_settled else "timeout",
            gave_up=bool(self.errors) and not crash,
            crash=visit.crash or crash,
            seconds=visit.seconds,
            views=visit.views,
        )

    def _causes(self, error: BaseException) -> Iterator[BaseException]:
        """A task group, or a teardown of several fixtures, wraps what was raised."""
        if isinstance(error, BaseExceptionGroup) and not isinstance(error, self._gives_up):
            yield from (cause for each in error.exceptions for cause in self._causes(each))
        else:
            yield error

    def _outputs(self, reports: Sequence[pytest.TestReport]) -> dict[str, str]:
        assert self.mock
        # The last report holds what was captured in every phase, and a subtest's adds its own to the setup's.
        whole = reports[-1].sections if reports else []
        sections = [*(each for report in reports for each in report.sections if each not in whole), *whole]

        def captured(*kinds: str) -> str:
            return "".join(text for title, text in sections if title.startswith(tuple(f"Captured {k} " for k in kinds)))

        shown = {name: "".join(texts) for name, texts in self._shown.items()}
        outputs = {"stdout": self.stdout.getvalue() + captured("stdout") + shown.pop("stdout", "")}
        log = self.stderr.getvalue() + captured("stderr", "log") + shown.pop(LOG, "")
        outputs |= {**shown, LOG: f"{log.rstrip()}\n" if log else ""}
        url = self.mock.url
        return {name: text[: limits.OUTPUT_BYTES].replace(url, "$MOCKSERVER_URL") for name, text in outputs.items()}

    def _observe(self, ending: Ending) -> Observation:
        assert self.mock
        mock = self.mock.start()  # the test may have stopped it
        sandboxes = mock._commands.sandboxes
        sandbox = sandboxes.by_name.get(mock.name, self._sandbox)  # or reset it
        asyncio.run_coroutine_threadsafe(settle(sandbox, sandboxes.lock), mock._server.listener.loop).result()
        with sandboxes.lock:  # a thread that the test left may still be sending
            return observe(sandbox, ending, mock._expectations.unexpected(mock._commands.report_on_all()))


def _as_text(value: object) -> str:
    if isinstance(value, Path):
        value = value.read_bytes()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        try:
            value = json.dumps(value, ensure_ascii=False, default=str)
        except (TypeError, ValueError):
            value = str(value)
    return value if value.endswith("\n") else f"{value}\n"


def _summary(error: BaseException) -> str:
    return (
        pytest.ExceptionInfo.from_exception(error).exconly().partition("\n")[0] if error.__traceback__ else repr(error)
    )


def _crash(error: BaseException) -> Crash:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    theirs = [frame for frame in reversed(frames) if not Path(frame[0]).is_relative_to(_OURS)]
    return crash_at(_summary(error), theirs, is_assertion=isinstance(error, AssertionError | pytest.fail.Exception))
