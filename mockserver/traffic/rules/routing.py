"""Rules about requests that went astray: to a mistyped route, to one that isn't emulated, or to no sandbox."""

from collections.abc import Iterator

from mockserver.contract.exchange import Exchange
from mockserver.contract.near_misses import NearMiss
from mockserver.traffic.findings import Finding
from mockserver.traffic.masking import scrub, secrets_of
from mockserver.traffic.rule import RoutingRule


class UnknownRoute(RoutingRule):
    """A near miss of an emulated route: a wrong method, a doubled or missing /v1, a misspelt segment."""

    name, severity, message = "unknown-route", "error", "There is no such route"

    def check(self, exchange: Exchange, miss: NearMiss | None) -> Iterator[Finding]:
        if miss and not miss.is_redirected:
            yield self.finding(miss.message, miss.remedy, location="path", kind=miss.remedy)


class TrailingSlash(RoutingRule):
    """The path ends in a slash. The service redirects it, which costs a round trip and which not all clients follow."""

    name = "trailing-slash"

    def check(self, exchange: Exchange, miss: NearMiss | None) -> Iterator[Finding]:
        if miss and miss.is_redirected:
            yield self.finding(miss.message, miss.remedy, location="path")


class UnknownSandbox(RoutingRule):
    """The request names a sandbox that doesn't exist, so it met none of the scenario that it was meant for."""

    name, severity, message = "unknown-sandbox", "error", "The request names a sandbox that doesn't exist"
    remedy = "Check what follows the ~ in the credential. In pytest, take the credential from this test's fixture."

    def check(self, exchange: Exchange, miss: NearMiss | None) -> Iterator[Finding]:
        if exchange.unknown_sandbox is not None:
            reason = scrub(exchange.note or "", secrets_of(exchange))
            yield self.finding(remedy=f"{reason} {self.remedy}".strip(), location="header")


class UnemulatedRoute(RoutingRule):
    """A route that the mock doesn't emulate, and that no stub answers."""

    name, is_opt_in, message = "unemulated-route", True, "The mock doesn't emulate this route"
    remedy = "Give --openapi or --graphql, or add a stub for it; /openapi.json lists the emulated routes."

    def check(self, exchange: Exchange, miss: NearMiss | None) -> Iterator[Finding]:
        if exchange.operation is None and miss is None:
            yield self.finding(location="path")
