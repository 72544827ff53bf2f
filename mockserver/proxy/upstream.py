"""The service that is proxied or probed: its address, the way there, and why it could not be reached."""

import ipaddress
import os
import ssl
from collections.abc import AsyncIterator, Iterator
from urllib.request import getproxies, proxy_bypass

import httpx

from mockserver.contract.reply import RawHeaders
from mockserver.text import shorten

CONNECT_SECONDS = 10


class BadUpstream(ValueError):
    """The upstream's URL, or a setting that is needed to reach it, can't be used."""


def upstream_url(text: str) -> httpx.URL:
    """Parse a base URL. Raises BadUpstream, whose message doesn't repeat the text, as that may hold a login."""
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and bool(url.host) and b"%" not in url.raw_host
    except (httpx.InvalidURL, ValueError):
        is_whole = False
    if not is_whole or url.query or url.fragment or url.userinfo or not (url.port is None or 0 < url.port < 65536):
        raise BadUpstream("Give the service's base URL, such as http://localhost:9000, with no query or login in it.")
    return url


def is_this_machine(host: str) -> bool:
    """Whether a host's name alone says that it is the local machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def office_proxy(url: httpx.URL) -> tuple[str, str] | None:
    """The variable that names an HTTP proxy for this URL, and its value. The local machine is reached directly."""
    proxies = getproxies()
    kind = next((kind for kind in (url.scheme, "all") if proxies.get(kind)), None)
    if kind is None or is_this_machine(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    address = proxies[kind].strip()
    return f"{kind}_proxy", address if "://" in address else f"http://{address}"


def _authorities() -> ssl.SSLContext | bool:
    """Those in SSL_CERT_FILE, or else httpx's own. Before 0.28, httpx passes over a file that is missing."""
    file = os.environ.get("SSL_CERT_FILE")
    return ssl.create_default_context(cafile=file) if file else True


class Upstream:
    """Sends requests to one base URL as they are: it follows no redirect, keeps no cookie and adds no header."""

    def __init__(self, url: httpx.URL) -> None:
        """Raises BadUpstream."""
        self.url = url
        self.base_path = url.raw_path.rstrip(b"/?")
        self._proxy_variable, proxy = office_proxy(url) or ("", "")
        try:
            self._transport = httpx.AsyncHTTPTransport(
                # For plain HTTP no authorities are loaded, so a stale SSL_CERT_FILE does no harm.
                verify=url.scheme == "https" and _authorities(),
                proxy=httpx.Proxy(proxy) if proxy else None,
                # Idle connections go before uvicorn's 5 s are up, so that no request races the upstream's close.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4),
            )
        except (ValueError, ImportError, httpx.InvalidURL):
            remedy = f"Write one such as http://proxy.example:3128, or add {url.host} to no_proxy."
            raise BadUpstream(f"{self._proxy_variable} is not the URL of an HTTP proxy. {remedy}") from None
        except OSError as error:
            file = os.environ.get("SSL_CERT_FILE")
            raise BadUpstream(f"SSL_CERT_FILE must name a PEM file, and {file} isn't one: {error.strerror}.") from None

    async def send(
        self, method: str, target: bytes, headers: RawHeaders, content: AsyncIterator[bytes] | bytes | None
    ) -> httpx.Response:
        """Send a request, and return as soon as the head of the reply has come."""
        # Only the path comes from the client, so no request can name another host.
        path = self.base_path + b"/" + target.removeprefix(b"/")
        url, extensions = self.url, {"timeout": {"connect": CONNECT_SECONDS}, "target": path}
        if self._proxy_variable:
            # `target` keeps a path from being tidied, but httpcore would put it in the CONNECT line too.
            url = url.copy_with(raw_path=path)
            del extensions["target"]
        request = httpx.Request(method, url, headers=headers, content=content, extensions=extensions)
        return await self._transport.handle_async_request(request)

    def local_location(self, location: bytes) -> bytes:
        """A redirect's target as the proxy's client must ask for it, so that following it doesn't skip the proxy."""
        origin = self.url.raw_scheme + b"://" + self.url.netloc
        for base in (origin + self.base_path, self.base_path):
            if location.startswith(base + b"/") and not location.startswith(base + b"//"):
                return location.removeprefix(base)
        return location

    def why_unreachable(self, error: Exception, who: str = "The proxy") -> str:
        """What went wrong in `send`, and what to do about it."""
        causes = list(_causes(error))
        start = f"{who} can't reach {self.url}"
        if untrusted := next((each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None):
            return (
                f"{start}: its certificate is not trusted ({untrusted.verify_message}). "
                "Set SSL_CERT_FILE to a PEM file with the certificate or its authority."
            )
        if any(isinstance(each, ssl.SSLError) for each in causes):
            return f"{start}: the TLS handshake failed. If the service speaks plain HTTP, give --upstream as http://."
        if isinstance(error, httpx.ConnectTimeout):
            reason = f"no connection within {CONNECT_SECONDS} s"
        else:
            codes = [each.errno for each in causes if isinstance(each, OSError) and (each.errno or 0) > 0]
            reason = os.strerror(codes[-1] or 0) if codes else shorten(str(error), 200) or type(error).__name__
        if self._proxy_variable:
            return f"{start} through {self._proxy_variable}: {reason}. Check that variable, no_proxy and --upstream."
        return f"{start}: {reason}. Check --upstream."

    async def close(self) -> None:
        await self._transport.aclose()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
