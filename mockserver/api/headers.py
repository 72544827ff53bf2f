"""The headers that the service puts on every reply."""

from mockserver.api.writer import SECURITY_HEADERS
from mockserver.contract.reply import RawHeaders

_PRIVATE_PATHS = ("/v1/auth", "/v1/user", "/v1/billing", "/v1/orgs")
_NO_STORE = [(b"cache-control", b"no-store, no-cache, must-revalidate, private"), (b"pragma", b"no-cache")]


def usual_headers(path: str, request_id: str) -> RawHeaders:
    no_store = _NO_STORE if path.startswith(_PRIVATE_PATHS) else []
    return [(b"x-request-id", request_id.encode()), *SECURITY_HEADERS, *no_store]
