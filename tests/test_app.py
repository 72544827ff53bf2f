"""`create_app()` under hosts that are not our own server."""

import asyncio
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route
from starlette.testclient import TestClient

from mockserver import MockServer, ScenarioError, create_app
from tests.support import AUDIT, RUN, Api, events_of, http_client, names, script

HELLO = {"message": "Hello"}


@contextmanager
def under_uvicorn(app, **settings):
    started = threading.Event()

    class Server(uvicorn.Server):
        async def startup(self, sockets=None):
            await super().startup(sockets)
            started.set()

    server = Server(uvicorn.Config(app, port=0, lifespan="on", log_level="critical", **settings))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        assert started.wait(30)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def mounted(app):
    return Starlette(routes=[Route("/own", lambda request: PlainTextResponse("mine")), Mount("/fake", app)])


@pytest.fixture(params=["TestClient", "TestClient with lifespan", "Mount", "uvicorn"])
def host(request):
    """Gives a client of an app, with an admin's key."""

    @contextmanager
    def client_of(app):
        headers = app.state.mock.headers
        if request.param == "uvicorn":
            with under_uvicorn(app) as url, http_client(url, headers) as client:
                yield client
        elif request.param == "Mount":
            yield TestClient(mounted(app), base_url="http://testserver/fake", headers=headers)
        elif request.param == "TestClient":
            yield TestClient(app, headers=headers)
        else:
            with TestClient(app, headers=headers) as client:
                yield client

    return client_of


def test_a_run_agrees_across_its_stream_status_and_handle(host):
    app = create_app(script({"tool": "read-graph-cypher"}))
    with host(app) as client:
        started = client.post(RUN, json=HELLO).json()
        links = {name: client.base_url.join(path) for name, path in started["_links"].items()}
        with client.stream("GET", links["stream"]) as response:
            assert names(events_of(response))[-2:] == ["operation_completed", "stream_end"]
        assert client.get(links["status"]).json()["result"]["content"] == "Done."
    mock = app.state.mock
    assert [(run["operation_id"], run["status"]) for run in mock.runs()] == [(started["operation_id"], "completed")]
    assert (len(mock.requests()), mock.findings()) == (3, [])


def test_the_clock_sandboxes_and_findings_need_no_socket(host):
    app = create_app(speed="manual", dialect="service", seed=7)
    mock = app.state.mock
    with host(app) as client, mock.sandbox("out-of-credits") as other:
        run = client.post(RUN, json=HELLO).json()["operation_id"]
        assert client.get(f"/v1/operations/{run}/status").json()["status"] == "pending"
        mock.advance("5m")
        assert client.get(f"/v1/operations/{run}/status").json()["status"] == "completed"
        assert client.post(RUN, json=HELLO, headers=other.headers).status_code == 402
        assert client.post(RUN, json={**HELLO, "enable_rag": None}).status_code == 422
        assert (other.findings(), [finding.rule for finding in mock.findings()]) == ([], ["request-schema"])
    with pytest.raises(AssertionError, match="enable_rag"):
        mock.check()


@pytest.mark.parametrize(("kind", "runs"), [("drop", 0), ("lose_reply", 1)])
def test_a_cut_connection_is_a_transport_error(host, kind, runs):
    app = create_app({"faults": [{"route": "run", "do": kind, "times": 1}]})
    with host(app) as client:
        with pytest.raises(Exception, match=r"cut the connection|closed connection") as raised:
            client.post(RUN, json=HELLO)
        assert "RemoteProtocolError" in [each.__name__ for each in raised.type.__mro__]
        assert client.get(AUDIT).status_code == 200
    assert len(app.state.mock.runs()) == runs


def test_an_async_client_needs_no_lifespan_and_may_change_its_loop():
    app = create_app(script({"hold": "gate"}), speed="manual")
    mock = app.state.mock

    async def ask():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://mock", headers=mock.headers) as client:
            count = len(mock.requests())
            reply = asyncio.create_task(client.post(RUN, params={"mode": "sync"}, json={"message": f"No. {count}"}))
            await asyncio.to_thread(mock.wait_for_requests, count + 1)
            await client.get(AUDIT)
            assert not reply.done()
            mock.release()
            mock.advance("10s")
            return (await reply).json()["content"]

    assert [asyncio.run(ask()), asyncio.run(ask())] == ["Done.", "Done."]


def test_a_mounted_mock_keeps_to_its_prefix():
    client = TestClient(mounted(create_app()), base_url="http://localhost", headers={"X-API-Key": "rfs_mock_admin"})
    links = client.post(f"/fake{RUN}", json=HELLO).json()["_links"]
    assert all(link.startswith("/fake/v1/operations/") for link in links.values())
    assert (client.get("/own").text, client.get(AUDIT).status_code) == ("mine", 404)
    assert client.get("/fake/_mock/sandboxes/default").json()["name"] == "default"
    assert client.get("/fake/_mock").url.path == "/fake/_mock/"


def test_the_sdk_gets_the_same_answer_from_plain_uvicorn_as_from_mockserver():
    app = create_app(seed=3)
    with under_uvicorn(app) as url, Api(app.state.mock, url) as plain, MockServer(seed=3) as mock, Api(mock) as ours:
        assert plain.ask("Why?").content == ours.ask("Why?").content
        assert plain.mock.runs()[0]["operation_id"] == mock.runs()[0]["operation_id"]


def test_two_apps_share_nothing():
    one, other = create_app(), create_app()
    TestClient(one, headers=one.state.mock.headers).post(RUN, json=HELLO)
    assert (len(one.state.mock.runs()), other.state.mock.runs()) == (1, [])


def test_a_bad_scenario_fails_at_once():
    with pytest.raises(ScenarioError, match='Did you mean "stream-drop"'):
        create_app("stream-dorp")
