"""Drives the inspector by the names that a person sees."""

from urllib.parse import urlencode

from playwright.sync_api import expect

_NETWORK_MESSAGE = "Failed to load resource: "


class Inspector:
    def __init__(self, page):
        self.page = page
        self.run = page.get_by_role("region", name="Run", exact=True)
        self.status = self.run.locator(".run-status")
        self.steps = page.get_by_role("list", name="Timeline").locator(".what")
        self.requests = page.get_by_role("region", name="Requests").get_by_role("listitem")
        self.rows = page.locator("tbody tr")
        self.toast = page.get_by_role("status")
        self._messages, self._allowed = [], []
        page.on("pageerror", lambda error: self._messages.append((str(error), "")))
        page.on("console", self._note)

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
            is_select = field.evaluate("field => field.tagName") == "SELECT"
            (field.select_option if is_select else field.fill)(str(value))

    def ask(self, message="How did revenue move?", **values):
        self.fill(message=message, **values)
        self.button("Ask").click()

    def await_refreshes(self, count=2):
        """The start of a second refresh shows that the first has been drawn."""
        for _ in range(count):
            self.page.wait_for_event("request", lambda request: request.url.endswith("/_mock/sandboxes"))

    def await_requests(self, count):
        expect(self.page.get_by_role("link", name="Traffic").first.locator(".count")).to_have_text(str(count))


def operations(api):
    return [request.operation for request in api.mock.requests()]
