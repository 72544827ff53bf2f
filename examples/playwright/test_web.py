"""Hunts examples/web. It needs pytest-playwright and its browser: pytest examples/playwright."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def app_url():
    handler = partial(SimpleHTTPRequestHandler, directory=Path(__file__).parents[1] / "web")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.mockserver_hunt
def test_asks(mockserver, mockserver_page, app_url):
    page = mockserver_page
    page.goto(app_url)
    page.get_by_label("API").fill(mockserver.url)
    page.get_by_label("Password").fill(mockserver.password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Question").fill("Who paid?")
    page.get_by_role("button", name="Ask").click()
