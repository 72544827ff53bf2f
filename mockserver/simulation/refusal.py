"""A request that the service turns down."""

from typing import Any


class Refusal(Exception):
    """An HTTP error as the service gives it: the status, the body's `detail` and any headers."""

    def __init__(
        self, status: int, detail: str | dict[str, Any] | list[Any], headers: dict[str, str] | None = None
    ) -> None:
        self.status = status
        self.detail = detail
        self.headers = headers or {}


def mock_error(advice: str, status: int = 400) -> Refusal:
    """A refusal of the mock's own, which the service would not give."""
    return Refusal(status, advice, {"X-Mock-Error": advice})
