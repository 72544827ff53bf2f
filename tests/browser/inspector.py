"""Drives the inspector by the names that a person sees."""

import re
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support import environment

_NETWORK_MESSAGE = "Failed to load resource: "
_MENUS = ("operator", "mode", "reply", "threading", "graph", "surface", "route", "effect", "speed", "dialect")
# Loading the page costs more than most tests do, so these call its modules in place of a reload or a wait.
_REFRESH = 'import(new URL("static/core/refresh.js", location.href)).then(({ refresh }) => refresh())'
_START_AFRESH = """async () => {
  const load = (name) => import(new URL(`static/${name}.js`, location.href));
  const [{ refresh }, { update }, { openSessions }] = await Promise.all(
    ["core/refresh", "core/state", "client/session"].map(load),
  );
  await new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    location.replace("#/runs?sandbox=no-sandbox");
  });
  await refresh();
  for (const session of openSessions()) session.close();
  update({ drafts: {}, toast: null });
  scrollTo(0, 0);
}"""


class Inspector:
    def __init__(self, page):
        self.page = page
        self.run = page.get_by_role("region", name="Run", exact=True)
        self.status = self.run.locator(".run-status")
        self.steps = page.get_by_role("list", name="Timeline").locator(".what")
        self.requests = page.get_by_role("region", name="Requests").get_by_role("listitem")
        self.rows = page.locator("tbody tr")
        self.alert = page.get_by_role("alert")
        self.recent = page.get_by_role("region", name="Recent runs").get_by_role("listitem")
        self.toast = page.get_by_role("status")
        self._messages, self._allowed = [], []
        page.on("pageerror", self._note_error)
        page.on("console", self._note)

    def stop_listening(self):
        self.page.remove_listener("pageerror", self._note_error)
        self.page.remove_listener("console", self._note)

    def _note_error(self, error):
        self._messages.append((str(error), ""))

    def _note(self, message):
        if message.type in ("error", "warning"):
            self._messages.append((message.text, message.location["url"]))

    def allow_network_message(self, reason, url_part):
        """Chromium itself logs each request that fails or is refused, however well the page copes."""
        self._allowed.append((reason, url_part))

    def unexpected_messages(self):
        def is_allowed(text, url):
            is_named = any(reason in text and url_part in url for reason, url_part in self._allowed)
            return text.startswith(_NETWORK_MESSAGE) and is_named

        return [message for message in self._messages if not is_allowed(*message)]

    def open(self, url, view="runs", **params):
        self.page.goto(f"{url}/_mock/#/{view}?{urlencode(params)}")
        self.refresh()

    def start_afresh(self):
        """Drops all that the page holds, as a reload would."""
        if "/_mock/" in self.page.url:
            self.page.evaluate(_START_AFRESH)

    def leave(self):
        """Call before the server or the sandbox goes away under the page."""
        self.page.goto("about:blank")

    def show(self, view):
        link = self.page.get_by_role("navigation").get_by_role("link", name=view)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("main").get_by_role("link", name=name)

    def text(self, text):
        return self.page.get_by_text(text).first

    def field(self, name):
        return self.page.locator(f"[name={name}]")

    def fill(self, **values):
        for name, value in values.items():
            field = self.field(name)
            (field.select_option if name in _MENUS else field.fill)(str(value))

    def ask(self, message="How did revenue move?", **values):
        self.fill(message=message, **values)
        self.button("Ask").click()

    def pick(self, menu, value):
        self.page.get_by_role("combobox", name=menu).select_option(value)
        if menu == "Sandbox":
            expect(self.page).to_have_title(re.compile(f"· {re.escape(value)} ·"))
            expect(self.page.locator(".loading")).to_have_count(0)

    def double_click(self, name):
        """Slowly, as a hand is beside a local server: the first click has had its reply before the second comes."""
        button = self.button(name).first
        button.scroll_into_view_if_needed()
        box = button.bounding_box()
        button.click()
        self.refresh()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)
        self.refresh()

    def refresh(self):
        """Returns once the page shows the server's present state, and spares the wait for its timer."""
        self.page.evaluate(_REFRESH)

    def copied(self, button):
        self.page.evaluate("navigator.clipboard.writeText('')")
        self.button(button).click()
        expect(self.toast).to_have_text("Copied.")
        return self.page.evaluate("navigator.clipboard.readText()")

    def open_request(self, number):
        self.refresh()
        self.page.locator(f"a.request:has(.number:text-is('{number}'))").click()
        detail = self.page.locator(f"li:has(.number:text-is('{number}')) .request-detail")
        expect(detail).to_be_visible()
        return detail

    def skip(self, seconds):
        """Moves the page's own clock on."""
        self.page.clock.fast_forward(int(seconds * 1000))


def run_program(*command):
    """Its output."""
    done = subprocess.run(command, env=environment(no_proxy="*"), capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@contextmanager
def static_site(folder):
    """Serves a folder, and yields the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site.server_port
        site.shutdown()


def operations(api):
    return [request.operation for request in api.mock.requests()]
