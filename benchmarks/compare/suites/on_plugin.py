"""The suite on our pytest plugin, which checks each test's traffic."""

from typing import Any

import pytest

from .visit import TESTS, visit


@pytest.mark.parametrize("number", TESTS)
def test_visit(mockserver: Any, number: int) -> None:
    visit(mockserver.url, mockserver.headers, number)
