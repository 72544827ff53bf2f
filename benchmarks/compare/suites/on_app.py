"""The suite on `create_app()`, with no socket. Each test has an app of its own, and checks its traffic."""

import asyncio

import httpx
import pytest

from mockserver import create_app

from .visit import TESTS, visit_in_process


@pytest.mark.parametrize("number", TESTS)
def test_visit(number: int) -> None:
    app = create_app()
    asyncio.run(visit_in_process(httpx.ASGITransport(app), {"X-API-Key": "rfs_mock_admin"}, number))
    app.state.mock.check()
