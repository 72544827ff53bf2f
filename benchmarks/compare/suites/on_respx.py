"""The suite on respx, with canned replies and no socket."""

import asyncio

import httpx
import pytest
import respx

from .visit import TESTS, canned, visit_in_process

REPLIES = canned()


@pytest.mark.parametrize("number", TESTS)
def test_visit(number: int) -> None:
    router = respx.Router(base_url="http://localhost")
    for reply in REPLIES:
        route = router.request(reply["method"], reply["path"])
        route.respond(reply["status"], content=reply["body"], content_type=reply["content_type"])
    asyncio.run(visit_in_process(httpx.MockTransport(router.async_handler), {"X-API-Key": "key"}, number))
