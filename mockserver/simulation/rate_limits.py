"""The service's rate limits: a sliding minute on the simulated clock, in which refused calls don't count."""

from collections import OrderedDict, deque

from msgspec import Struct
from msgspec.structs import replace

from mockserver.contract.moments import SECOND
from mockserver.scenario.model import Graph
from mockserver.simulation.clock import Clock
from mockserver.simulation.refusal import Refusal

WINDOW_SECONDS = 60
CONCURRENT_STREAMS = 5
_MOST_BUCKETS = 10_000
_TIER_FACTORS = {"ladybug-standard": 1, "ladybug-large": 2, "ladybug-xlarge": 4}


class Limit(Struct, frozen=True):
    """A rate limit as it applies to one request, and the headers that tell of it."""

    name: str
    per_minute: int
    detail: str
    labels: dict[str, str]
    shown_on_success: bool
    shared_by: str | None = None  # what the calls are counted for, if not for the caller
    window: int = WINDOW_SECONDS
    tells_reset: bool = True

    def refusal(self, now: int, retry_after: int | None = None) -> Refusal:
        retry_after = self.window if retry_after is None else retry_after
        reset = {"X-RateLimit-Reset": str(now // SECOND + retry_after)} if self.tells_reset else {}
        return Refusal(429, self.detail, {"Retry-After": str(retry_after), **self.headers(0), **reset})

    def headers(self, remaining: int) -> dict[str, str]:
        return {"X-RateLimit-Limit": str(self.per_minute), "X-RateLimit-Remaining": str(remaining), **self.labels}


class Bucket(Struct, frozen=True):
    """A group of routes that share a rate limit for each caller."""

    name: str
    per_minute: int
    detail: str = "Rate limit exceeded"
    type_header: str | None = None  # a bucket that has one shows no rate headers on success
    per_minute_by_token: int | None = None

    def limit(self, graph: Graph | None, by_key: bool) -> Limit:
        per_minute = self.per_minute if by_key else self.per_minute_by_token or self.per_minute
        labels = {"X-RateLimit-Type": self.type_header} if self.type_header else {}
        return Limit(self.name, per_minute, self.detail, labels, shown_on_success=not labels)


class SignInBucket(Bucket, frozen=True):
    """The attempts to sign in of five minutes. The service counts them for an address, and the mock for a sandbox."""

    def limit(self, graph: Graph | None, by_key: bool) -> Limit:
        return Limit(self.name, self.per_minute, self.detail, {}, False, "everyone", window=300, tells_reset=False)


class CategoryBucket(Bucket, frozen=True):
    """A group of a graph's routes that share a rate limit for each caller, the same on every tier."""

    def limit(self, graph: Graph | None, by_key: bool) -> Limit:
        labels = {"X-RateLimit-Tier": graph.tier if graph else "ladybug-standard", "X-RateLimit-Category": self.name}
        detail = f"Rate limit exceeded for {self.name.replace('_', ' ')} operations."
        return Limit(self.name, self.per_minute, detail, labels, shown_on_success=True)


class GraphBucket(Bucket, frozen=True):
    """A group of routes that share a rate limit for each graph. The graph's tier multiplies it."""

    def limit(self, graph: Graph | None, by_key: bool) -> Limit:
        tier = graph.tier if graph else "ladybug-standard"
        labels = {"X-RateLimit-Tier": tier, "X-RateLimit-Category": f"graph_{self.name}"}
        # Shared repositories count each caller apart.
        parent = graph.root_id if graph and not graph.is_repository else None
        detail = f"Rate limit exceeded for graph {self.name} operations."
        return Limit(self.name, self.per_minute * _TIER_FACTORS[tier], detail, labels, True, parent)


GRAPH_OPERATOR = GraphBucket("operator", 15)
GRAPH_READ = GraphBucket("read", 120)
GRAPH_QUERY = GraphBucket("query", 60)
GRAPH_ANALYTICS = GraphBucket("analytics", 15)
GRAPH_MANAGEMENT = CategoryBucket("graph_management", 10)
EXTENSION_WRITES = CategoryBucket("extensions_write", 300)
OPERATIONS = Bucket("operations", 1000, per_minute_by_token=500)
STREAMS = Bucket(
    "streams", 5, "Too many SSE connection attempts. Please wait before opening new connections.", "sse_connections"
)


def _typed(name: str, count: int) -> Bucket:
    return Bucket(name, count, f"Rate limit exceeded for {name} operations", name)


GENERAL = _typed("general_api", 200)
LOGIN = SignInBucket("login", 5, "Too many authentication attempts. Please try again later.")
REFRESH = _typed("jwt_refresh", 20)
LOGOUT = _typed("logout", 300)
AUTH_STATUS = _typed("auth_status", 600)
USER_MANAGEMENT = _typed("user_management", 600)


class RateLimiter:
    """Counts each bucket's recent calls, and refuses the one that is too many."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: OrderedDict[tuple[str, object], deque[int]] = OrderedDict()

    def admit(self, limit: Limit, caller: object) -> dict[str, str]:
        """Count a call and return the headers of its reply, or raise the 429. Unknown callers share a tenth."""
        now, bucket = self._clock.now, (limit.name, limit.shared_by or caller)
        if bucket[1] is None:
            limit = replace(limit, per_minute=limit.per_minute // 10)
        calls = self._calls.setdefault(bucket, deque())
        self._calls.move_to_end(bucket)
        if len(self._calls) > _MOST_BUCKETS:
            self._calls.popitem(last=False)
        while calls and calls[0] <= now - limit.window * SECOND:
            calls.popleft()
        if calls and calls[-1] > now:  # a reloaded scenario has set the date back
            calls.clear()
        if len(calls) >= limit.per_minute:
            if self._clock.is_instant:
                self._clock.skip(limit.window * SECOND)
            raise limit.refusal(now)
        calls.append(now)
        return limit.headers(limit.per_minute - len(calls)) if limit.shown_on_success else {}
