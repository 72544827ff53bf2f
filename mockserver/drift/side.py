"""One side of a comparison: sends probes to a base URL, within the service's rate limits, and keeps the answers."""

import asyncio
from asyncio import sleep
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from mockserver import __version__, limits, real_time
from mockserver.api.route import routes
from mockserver.contract.json_text import json_object, json_or_none
from mockserver.contract.operations import Operation, operations
from mockserver.contract.reply import raw_headers
from mockserver.proxy.upstream import Upstream
from mockserver.simulation.rate_limits import Limit
from mockserver.traffic.sse import is_event_stream, read_events

REPLY_SECONDS = 30
RUN_SECONDS = 660  # the service ends a run after 600
LONGEST_WAIT_SECONDS = 300  # that a Retry-After may ask for
ATTEMPTS = 3
MOST_UNANSWERED = 5  # probes in a row


class CantCompare(Exception):
    """The comparison can't go on. The message says why, and what to do."""


@dataclass(frozen=True)
class Probe:
    """One request. Its `name` and its operation identify it on both sides, and hold none of a user's data."""

    operation_id: str
    name: str
    path: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    credential: Mapping[str, str] | None = None  # headers in place of the user's key
    method: str | None = None  # in place of the operation's
    starts_run: bool = False

    @property
    def operation(self) -> Operation:
        return operations()[self.operation_id]

    @property
    def label(self) -> str:
        return f"{self.method or self.operation.method} {self.operation.template}, {self.name}"


@dataclass
class Answer:
    """A side's reply to a probe."""

    probe: Probe
    status: int
    headers: httpx.Headers
    content: bytes
    # What it shows of the side's behaviour, such as the order of a page, by the words that a report has for it.
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def fields(self) -> dict[str, Any]:
        """Of a success."""
        return json_object(self.content) if self.status < 300 else {}

    @property
    def json(self) -> Any:
        return json_or_none(self.content)

    @property
    def events(self) -> list[tuple[str, dict[str, Any]]]:
        is_stream = is_event_stream(self.headers.get("content-type"))
        return [(event.name, event.fields) for event in read_events(self.content)] if is_stream else []


class Side:
    """The upstream or the mock. `gaps` has a sentence on each thing that it did not show, and whether that matters."""

    def __init__(
        self, upstream: Upstream, key: str, graph_id: str, skipped: Collection[str], *, is_paced: bool
    ) -> None:
        self.answers: dict[str, Answer] = {}  # by the probe's label
        self.gaps: dict[str, bool] = {}
        self.graph_id, self.skipped = graph_id, skipped
        self._upstream, self._key, self._is_paced = upstream, key, is_paced
        self._sent: dict[str, list[float]] = defaultdict(list)  # when, by the rate limit
        self._unanswered = 0

    async def ask(self, probe: Probe) -> Answer | None:
        """None if it is skipped or got no answer. Raises CantCompare if there is no point in going on."""
        if probe.operation_id in self.skipped:
            return None
        outcome = await self._attempts(probe)
        if isinstance(outcome, Answer):
            self.answers[probe.label], self._unanswered = outcome, 0
            return outcome
        self.gaps[f"{probe.label}: {outcome}."] = True
        self._unanswered += 1
        if self._unanswered >= MOST_UNANSWERED:
            raise CantCompare(f"{MOST_UNANSWERED} probes in a row got no answer. Try again when the service is up.")
        return None

    async def _attempts(self, probe: Probe) -> Answer | str:
        """The answer, or why there is none."""
        for attempts_left in reversed(range(ATTEMPTS)):
            await self._wait_for_turn(probe)
            try:
                answer = await self._send(probe)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                raise CantCompare(self._upstream.why_unreachable(error, "mockserver")) from None
            except TimeoutError:
                return "no whole reply came in time"
            except (httpx.HTTPError, OSError):
                answer = None
            status = answer.status if answer else 0
            if answer and status not in (429, 500, 502, 503, 504):
                return answer
            # Only a 429 is sure to have started no run.
            if not attempts_left or (probe.starts_run and status != 429):
                break
            await sleep(_retry_after(answer) if answer else 0)
        if answer and status == 429:
            raise CantCompare(
                f"{probe.label}: it is still a 429 after {ATTEMPTS} attempts. Try again at a quieter time."
            )
        return answer if answer and status == 500 else f"the reply was {status or 'cut, too large or not HTTP'}"

    async def _wait_for_turn(self, probe: Probe) -> None:
        if self._is_paced and (limit := rate_limit(probe.operation_id)):
            sent = self._sent[limit.name]
            if len(sent) >= limit.per_minute:
                await sleep(sent[-limit.per_minute] + limit.window - real_time.monotonic())
            sent.append(real_time.monotonic())

    async def _send(self, probe: Probe) -> Answer | None:
        operation = probe.operation
        parameters = {name: quote(value, safe="") for name, value in {"graph_id": self.graph_id, **probe.path}.items()}
        target = operation.template.format_map(parameters) + (f"?{urlencode(probe.query)}" if probe.query else "")
        headers = {
            "User-Agent": f"mockserver-drift/{__version__}",
            **({"X-API-Key": self._key} if probe.credential is None else probe.credential),
            **({} if probe.body is None else {"Content-Type": "application/json"}),
        }
        method, content = probe.method or operation.method, bytearray()
        is_slow = probe.starts_run or "from_sequence" in probe.query
        async with asyncio.timeout(RUN_SECONDS if is_slow else REPLY_SECONDS):
            response = await self._upstream.send(method, target.encode(), raw_headers(headers), probe.body)
            async with aclosing(response):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > limits.BODY_BYTES:
                        return None
        answer = Answer(probe, response.status_code, response.headers, bytes(content))
        if answer.status >= 400 and isinstance(code := json_object(answer.content).get("code"), str):
            answer.facts["The error's code"] = code.lower()
        if answer.status == 429 and "retry-after" not in answer.headers:
            self.answers[f"{operation.label}, past the rate limit"] = answer
        return answer


def rate_limit(operation_id: str) -> Limit | None:
    """On the lowest tier."""
    bucket = routes()[operation_id].bucket
    return bucket.limit(None, by_key=True) if bucket else None


def _retry_after(answer: Answer) -> float:
    """Seconds to wait before the next attempt."""
    asked, seconds = answer.headers.get("retry-after", ""), 60.0 if answer.status == 429 else 1.0
    with suppress(ValueError, OverflowError):
        seconds = float(asked) if asked.isdecimal() else parsedate_to_datetime(asked).timestamp() - real_time.now()
    if seconds > LONGEST_WAIT_SECONDS:
        raise CantCompare(f"The upstream asks for a pause of {seconds:,.0f} s. Try again after that.")
    return seconds
