"""CORS as the service has it, for any origin."""

from mockserver.api.headers import usual_headers
from mockserver.contract.dialects import Dialect
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import RawHeaders, Reply
from mockserver.simulation.ids import noise, uuid4

_ALLOWED = "Authorization X-API-Key X-Requested-With Idempotency-Key X-App-Source MCP-Protocol-Version X-Mock-Sandbox"
# The service misspells its rate-limit headers here, so browsers can't read the real ones.
_EXPOSED = b"X-Request-ID, X-Rate-Limit-Remaining, X-Rate-Limit-Reset, X-Mock-Error"
_RATE_HEADERS = (
    b", Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, X-RateLimit-Tier, "
    b"X-RateLimit-Category, X-RateLimit-Type"
)


def cors_headers(origin: str, dialect: Dialect) -> RawHeaders:
    """The headers that let a page on `origin` read a reply."""
    return [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-allow-credentials", b"true"),
        (b"access-control-expose-headers", _EXPOSED + _RATE_HEADERS if dialect.exposes_rate_headers else _EXPOSED),
        (b"vary", b"Origin"),
    ]


def is_preflight(exchange: Exchange) -> bool:
    headers = exchange.headers
    return exchange.method == "OPTIONS" and "origin" in headers and "access-control-request-method" in headers


def preflight_reply(exchange: Exchange) -> Reply:
    """The answer to a browser's question whether it may send a request. A refusal is noted in the exchange."""
    # Imported here, as only browsers need it.
    from starlette.datastructures import Headers
    from starlette.middleware.cors import CORSMiddleware
    from starlette.responses import Response

    policy = CORSMiddleware(
        Response(),
        allow_origins=["*"],
        allow_methods=["GET", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"],
        allow_headers=_ALLOWED.split(),
        allow_credentials=True,
        max_age=3600,
    )
    # Chrome asks this before a public page may call localhost. Only newer versions of Starlette can allow it.
    headers = dict(exchange.headers)
    asks_for_private_network = headers.pop("access-control-request-private-network", None) is not None
    response = policy.preflight_response(Headers(headers))
    if asks_for_private_network:
        response.headers["Access-Control-Allow-Private-Network"] = "true"
    if response.status_code != 200:
        asked = exchange.headers.get("access-control-request-headers", "")
        exchange.note = f"{bytes(response.body).decode()}; the page asked for: {asked}"
    # The id is not one of the sandbox's series, which must not depend on when a browser asks.
    response.raw_headers.extend(usual_headers(exchange.path, uuid4(noise(f"preflight/{exchange.number}"))))
    return Reply(response.status_code, bytes(response.body), response.headers)
