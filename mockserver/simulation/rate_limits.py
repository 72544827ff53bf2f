"""The service's rate limits: a sliding minute on the simulated clock, in which refused calls don't count."""

from collections import OrderedDict, deque
from dataclasses import dataclass

from mockserver.contract.moments import SECOND
from mockserver.scenario.model import Graph
from mockserver.simulation.clock import Clock
from mockserver.simulation.refusal import Refusal

WINDOW_SECONDS = 60
CONCURRENT_STREAMS = 5
_MOST_BUCKETS = 10_000
_TIER_FACTORS = {"ladybug-standard": 1, "ladybug-large": 2, "ladybug-xlarge": 4}


@dataclass(frozen=True, slots=True)
class Limit:
    name: str
    per_minute: int
    detail: str
    labels: dict[str, str]
    shown_on_success: bool
    graph_id: str | None = None  # if the graph is the bucket, and not the caller

    def refusal(self, now: int, retry_after: int = WINDOW_SECONDS) -> Refusal:
        reset = str(now // SECOND + retry_after)
        return Refusal(
            429, self.detail, {"Retry-After": str(retry_after), **self.headers(0), "X-RateLimit-Reset": reset}
        )

    def headers(self, remaining: int) -> dict[str, str]:
        return {"X-RateLimit-Limit": str(self.per_minute), "X-RateLimit-Remaining": str(remaining), **self.labels}


def limit_for(route: str | None, graph: Graph | None, by_key: bool) -> Limit:
    """`route` is a fault's route name; a route that has none is limited as the audit is."""
    if route in ("run", "operators", "credits"):
        kind, per_minute = ("read", 120) if route == "credits" else ("operator", 15)
        tier = graph.tier if graph else "ladybug-standard"
        labels = {"X-RateLimit-Tier": tier, "X-RateLimit-Category": f"graph_{kind}"}
        # Shared repositories count each caller apart.
        parent = graph.id.partition("_")[0] if graph and graph.id.startswith("kg") else None
        detail = f"Rate limit exceeded for graph {kind} operations."
        return Limit(kind, per_minute * _TIER_FACTORS[tier], detail, labels, True, parent)
    if route in ("status", "cancel", "resume"):
        return Limit("operations", 1000 if by_key else 500, "Rate limit exceeded", {}, True)
    if route == "stream":
        detail = "Too many SSE connection attempts. Please wait before opening new connections."
        return Limit("streams", 5, detail, {"X-RateLimit-Type": "sse_connections"}, False)
    detail = "Rate limit exceeded for general_api operations"
    return Limit("general", 200, detail, {"X-RateLimit-Type": "general_api"}, False)


class RateLimiter:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: OrderedDict[tuple[str, object], deque[int]] = OrderedDict()

    def admit(self, limit: Limit, caller: object) -> dict[str, str]:
        """Count a call and return the headers of its reply, or raise the 429."""
        now, bucket = self._clock.now, (limit.name, limit.graph_id or caller)
        calls = self._calls.setdefault(bucket, deque())
        self._calls.move_to_end(bucket)
        if len(self._calls) > _MOST_BUCKETS:
            self._calls.popitem(last=False)
        while calls and calls[0] <= now - WINDOW_SECONDS * SECOND:
            calls.popleft()
        if len(calls) >= limit.per_minute:
            if self._clock.is_instant:
                self._clock.skip(WINDOW_SECONDS * SECOND)
            raise limit.refusal(now)
        calls.append(now)
        return limit.headers(limit.per_minute - len(calls)) if limit.shown_on_success else {}
