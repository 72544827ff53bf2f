"""A Playwright page in a hunted test. The mock's own script keeps its clock, and says when it has settled."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import urlsplit

from playwright.sync_api import Error, FrameLocator, Keyboard, Locator, Mouse, Page

from mockserver import real_time
from mockserver.hunt.observation import Crash, View
from mockserver.hunt.pages import other_user
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.sandboxes.skipping import skip
from mockserver.server.embedded import MockServer

_SCRIPT = files("mockserver.control").joinpath("page.js").read_text("utf-8")
_PATIENCE_SECONDS = 600  # on the page's own clock
_GRACE_MS = 500
_MOST_NAVIGATIONS = 20
# Playwright would wait for these to become possible, which on a settled page they never do.
_NEEDS_CONTROL = {"click", "dblclick", "tap", "fill", "clear", "check", "uncheck", "set_checked", "select_option"}
_NEEDS_ELEMENT = {"press", "press_sequentially", "hover", "focus", "inner_text", "text_content", "input_value"}
_FRAME = re.compile(r"(https?://[^\s()]+?):(\d+):\d+")
_LIBRARY = re.compile(r"/(node_modules|vendor)/")


class Stopped(Exception):
    """Ends a test whose page can't take its next step."""


class Visit:
    """One page, from before its first step to its last view."""

    stops = (Stopped, Error)  # with these, the test can't go on

    def __init__(self, page: Page, mock: MockServer, *, takes_pictures: bool) -> None:
        if not isinstance(page, Page):
            raise TypeError("mockserver_page needs a `page` fixture that gives a Page of playwright.sync_api.")
        self.page: Page = _Paced(page, self)  # type: ignore[assignment]
        self.views: list[View] = []
        self.pictures: dict[str, bytes] = {}  # by moment
        self.gone = ""  # the lines that it showed, and then took away
        self.seconds = 0.0  # up to the first view, on the page's clock
        self.crash: Crash | None = None
        self._page, self._mock, self._takes_pictures = page, mock, takes_pictures
        self._errors: list[Error] = []
        self._is_settled = True
        self._started, self._skips = real_time.monotonic(), real_time.Skips()
        self._sandbox.skips = self._skips
        page.add_init_script(_SCRIPT)
        page.expose_function("mockserverSkip", self._skip)
        page.on("pageerror", lambda error: self._errors.append(error))

    @property
    def _sandbox(self) -> Sandbox:
        return self._mock._commands.sandboxes.open(self._mock.name)

    def _skip(self, seconds: float, unanswered: int) -> float:
        loop = self._mock._server.listener.loop
        return asyncio.run_coroutine_threadsafe(skip(self._sandbox, seconds, unanswered), loop).result()

    def step(self, owner: Any, name: str, act: Callable[[], Any]) -> Any:
        """Call a method of the page or a locator. If it did anything, the page settles before the test goes on."""
        if isinstance(owner, Locator) and name in _NEEDS_CONTROL | _NEEDS_ELEMENT and not _is_possible(owner, name):
            raise Stopped(f"The page has settled, and {owner} is not there to {name}, or is hidden or disabled.")
        outcome = act()
        if not (isinstance(outcome, Locator | FrameLocator) or self._page.is_closed() or self._settle()):
            raise Stopped("The page never settled.")
        return outcome

    def _settle(self) -> bool:
        self._is_settled = bool(self._evaluate(f"globalThis.mockserverPage?.settle({_PATIENCE_SECONDS}) ?? true"))
        return self._is_settled

    def _evaluate(self, code: str) -> Any:
        """A page may load another document at any moment."""
        for _ in range(_MOST_NAVIGATIONS):
            try:
                return self._page.evaluate(code)
            except Error as error:
                if "context was destroyed" not in error.message:
                    raise
        return self._page.evaluate(code)

    def finish(self) -> None:
        """Take the view at the test's end, and another after a reload or another user's sign-in."""
        if self.views or self._page.is_closed():
            return
        self.gone = self._look("end", self._is_settled and self._settle())
        self.seconds = real_time.monotonic() - self._started + self._skips.seconds
        if self._is_settled:
            self._look(self._go_on(), self._settle())
        self.crash = self._crash(self._errors[0]) if self._errors else None

    def _look(self, moment: Literal["end", "reload", "other-user"], is_settled: bool) -> str:
        shown = self._evaluate("globalThis.mockserverPage?.look()") or {"text": "", "controls": 0}
        gone: str = shown.pop("gone", "")
        self.views.append(View(moment, requests=self._sandbox.journal.total, is_settled=is_settled, **shown))
        if self._takes_pictures:
            self.pictures[moment] = self._page.screenshot(full_page=True)
        return gone

    def _go_on(self) -> Literal["reload", "other-user"]:
        """Where a session has ended, another user signs in. Any other page is reloaded."""
        page, user = self._page, other_user(self._sandbox)
        password = page.locator("input[type=password]:visible:enabled")
        form = page.locator("form", has=password)
        email = form.locator("input:visible:enabled:is([type=email], [autocomplete=username], [name*=mail i])")
        has_signed_in = any(each.status == 200 for each in self._mock.requests("loginUser"))
        if user and has_signed_in and self.views[0].asks_for_password and email.count() == 1:
            email.fill(user["email"])
            password.fill(user["password"])
            password.press("Enter")
            return "other-user"
        page.reload()
        return "reload"

    def _crash(self, error: Error) -> Crash:
        said = ": ".join(filter(None, (error.name, error.message))).partition("\n")[0]
        for url, line in (each for each in _FRAME.findall(error.stack or "") if not _LIBRARY.search(each[0])):
            code = line
            with suppress(Error, IndexError, ValueError):
                code = self._page.request.get(url).text().split("\n")[int(line) - 1].strip()[:200]
            return Crash(said, f"{urlsplit(url).path.rpartition('/')[2] or 'page'}:{line}", code)
        return Crash(said)


def _is_possible(locator: Locator, step: str) -> bool:
    def is_ready() -> bool:
        if step in _NEEDS_ELEMENT:
            return locator.count() > 0
        return bool(locator.filter(visible=True).evaluate_all("all => all.some(each => !each.matches(':disabled'))"))

    if is_ready():
        return True
    locator.page.wait_for_timeout(_GRACE_MS)  # for an animation, say
    return is_ready()


class _Paced:
    """Stands for a page or a locator, and makes each of its calls a step."""

    def __init__(self, owner: Any, visit: Visit) -> None:
        self._owner, self._visit = owner, visit

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Playwright's `expect` goes by this."""
        return type(self._owner)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._owner, name)
        if not callable(member):
            return self._paced(member)
        return lambda *given, **keys: self._paced(self._visit.step(self._owner, name, lambda: member(*given, **keys)))

    def _paced(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._paced(each) for each in value]
        return _Paced(value, self._visit) if isinstance(value, Locator | FrameLocator | Keyboard | Mouse) else value
