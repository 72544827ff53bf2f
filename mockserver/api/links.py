"""The URLs in made-up replies. They lead back to the mock, as a client may download from one or upload to one."""

import re
from functools import cache

from mockserver.contract.exchange import Exchange
from mockserver.scenario.model import Stub
from mockserver.scenario.stubs import build_stub

_FOLDER = "/made-up/"
_LINK = re.compile(_FOLDER + "[0-9a-f]{16}")


def start_of_links(exchange: Exchange) -> str:
    return exchange.base_url + _FOLDER


def link_stub(exchange: Exchange) -> Stub | None:
    """The stub that answers a link. Every sandbox has it, as a link is followed with no credential."""
    return _stub() if _LINK.fullmatch(exchange.path) else None


@cache
def _stub() -> Stub:
    return build_stub({"path": _FOLDER + "{id}", "json": {}}, "a made-up link")
