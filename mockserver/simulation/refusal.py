"""A request that the service turns down."""

from typing import Any


class Refusal(Exception):
    def __init__(
        self, status: int, detail: str | dict[str, Any] | list[Any], headers: dict[str, str] | None = None
    ) -> None:
        self.status = status
        self.detail = detail
        self.headers = headers or {}
