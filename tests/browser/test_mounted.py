"""The page under a prefix in another app."""

import socket
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from mockserver import create_app


@pytest.fixture
def mounted_url():
    host = uvicorn.Server(uvicorn.Config(Starlette(routes=[Mount("/dev/api", create_app())]), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=host.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/dev/api"
        host.should_exit = True
        thread.join()


@pytest.mark.slow
def test_the_page_keeps_to_its_prefix(mounted_url, inspector):
    urls = []
    inspector.page.on("request", lambda request: urls.append(request.url))
    inspector.page.goto(f"{mounted_url}/_mock")
    inspector.ask()
    expect(inspector.status).to_have_text("Completed")
    inspector.show("Traffic")
    expect(inspector.open_request(1).get_by_label("curl command")).to_contain_text(f" '{mounted_url}/v1/graphs/")
    inspector.button("Connect").click()
    expect(inspector.page.get_by_label("Snippet")).to_contain_text(f"{mounted_url}/v1/graphs/")
    assert [url for url in urls if not url.startswith(f"{mounted_url}/")] == []
    inspector.leave()
