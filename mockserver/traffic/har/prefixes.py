"""Finds the API under a path prefix, as when an app's dev server forwards /api to it."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from mockserver.contract.operations import emulated_at
from mockserver.traffic.har.model import HarEntry

_PREFIXED = re.compile(r"([^:/?#]+://[^/?#]*+)(/[^?#]{0,200})(/(?:v1|extensions)/[^?#]*)")


class Prefixes:
    """The prefixes under which the API really answered. Any other is a mistake in the client's base URL."""

    def __init__(self, all_entries: Callable[[], Iterable[HarEntry]]) -> None:
        self._all_entries = all_entries

    def without_prefix(self, url: str) -> str:
        """The URL that the API got."""
        parts = _PREFIXED.match(url)
        is_forwarded = parts and emulated_at(parts[3]) and parts.group(1, 2) in self._answering
        return parts[1] + url[parts.start(3) :] if parts and is_forwarded else url

    @cached_property
    def _answering(self) -> set[tuple[str, ...]]:
        """Origins with their prefixes. It takes a second reading of the file, which few files need."""
        return {
            parts.group(1, 2)
            for entry in self._all_entries()
            if (parts := _PREFIXED.match(entry.request.url)) and _is_answer_of_api(entry, parts[3])
        }


def _is_answer_of_api(entry: HarEntry, path: str) -> bool:
    """Other services have a /v1/status too, and a single-page app answers any path with its HTML."""
    response = entry.response
    if response is None or not 200 <= (response.status or 0) < 300 or entry.is_stub:
        return False
    media_type = (response.content and response.content.mime_type) or ""
    return "json" in media_type and any(operation.path_parameters for operation in emulated_at(path).values())
