"""What each test of the timed suites does: post a run, read its stream and its status, then an audit page.

suite.py copies this folder into a scratch folder, and writes the replies for the peers to canned.json beside it.
"""

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import httpx

GRAPH = "/v1/graphs/kg1a2b3c4d5e6f7a8b"
TESTS = range(int(os.environ["SUITE_TESTS"]))


def canned() -> list[dict[str, Any]]:
    """The method, path, status, content type and body of each of a visit's replies."""
    replies: list[dict[str, Any]] = json.loads(Path(__file__).with_name("canned.json").read_bytes())
    return replies


def _steps(client: httpx.Client | httpx.AsyncClient, number: int) -> Generator[httpx.Request, httpx.Response, None]:
    started = yield client.build_request("POST", f"{GRAPH}/operator", json={"message": f"Who paid invoice {number}?"})
    assert started.status_code == 202
    run = f"/v1/operations/{started.json()['operation_id']}"
    stream = yield client.build_request("GET", f"{run}/stream")
    assert "event: operation_completed" in stream.text
    status = yield client.build_request("GET", f"{run}/status")
    assert status.json()["status"] == "completed"
    page = yield client.build_request("GET", f"{GRAPH}/audit/mutations")
    assert len(page.json()["entries"]) == 50


def visit(url: str, headers: dict[str, str], number: int) -> None:
    # Loading the certificates would take longer than the test.
    with httpx.Client(base_url=url, headers=headers, verify=False, trust_env=False) as client:
        steps = _steps(client, number)
        try:
            request = next(steps)
            while True:
                request = steps.send(client.send(request))
        except StopIteration:
            pass


async def visit_in_process(transport: httpx.AsyncBaseTransport, headers: dict[str, str], number: int) -> None:
    async with httpx.AsyncClient(base_url="http://localhost", headers=headers, transport=transport) as client:
        steps = _steps(client, number)
        try:
            request = next(steps)
            while True:
                request = steps.send(await client.send(request))
        except StopIteration:
            pass
