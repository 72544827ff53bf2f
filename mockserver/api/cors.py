"""CORS as the service has it, for any origin."""

from mockserver.api.writer import ResponseWriter
from mockserver.contract.dialects import Dialect
from mockserver.contract.exchange import Exchange, RawHeaders

_ALLOWED = "Authorization X-API-Key X-Requested-With Idempotency-Key X-App-Source MCP-Protocol-Version X-Mock-Sandbox"
# The service misspells its rate-limit headers here, so browsers can't read the real ones.
_EXPOSED = b"X-Request-ID, X-Rate-Limit-Remaining, X-Rate-Limit-Reset, X-Mock-Error"
_RATE_HEADERS = (
    b", Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, X-RateLimit-Tier, "
    b"X-RateLimit-Category, X-RateLimit-Type"
)


def cors_headers(origin: str, dialect: Dialect) -> RawHeaders:
    return [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-allow-credentials", b"true"),
        (b"access-control-expose-headers", _EXPOSED + _RATE_HEADERS if dialect.exposes_rate_headers else _EXPOSED),
        (b"vary", b"Origin"),
    ]


def is_preflight(exchange: Exchange) -> bool:
    headers = exchange.headers
    return exchange.method == "OPTIONS" and "origin" in headers and "access-control-request-method" in headers


async def answer_preflight(writer: ResponseWriter) -> None:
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
    response = policy.preflight_response(Headers(writer.exchange.headers))
    if response.status_code != 200:
        asked = writer.exchange.headers.get("access-control-request-headers", "")
        writer.exchange.note = f"{bytes(response.body).decode()}; the page asked for: {asked}"
    await writer.start(response.status_code, response.raw_headers)
    await writer.write(bytes(response.body), more=False)
