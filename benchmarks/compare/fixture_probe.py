"""Empty tests, with and without the fixture, for sandbox.py to time."""

import pytest

SAMPLES = 300


@pytest.mark.parametrize("sample", range(SAMPLES))
def test_without(sample: int) -> None:
    pass


@pytest.mark.parametrize("sample", range(SAMPLES))
def test_with(sample: int, mockserver: object) -> None:
    pass
