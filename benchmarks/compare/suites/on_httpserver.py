"""The suite on pytest-httpserver, with canned replies."""

from typing import Any

import pytest

from .visit import TESTS, canned, visit

REPLIES = canned()


@pytest.mark.parametrize("number", TESTS)
def test_visit(httpserver: Any, number: int) -> None:
    for reply in REPLIES:
        expected = httpserver.expect_request(reply["path"], method=reply["method"])
        expected.respond_with_data(reply["body"], reply["status"], content_type=reply["content_type"])
    visit(httpserver.url_for(""), {"X-API-Key": "key"}, number)
