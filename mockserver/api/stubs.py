"""Answers requests from a scenario's stubs, and says which stub came nearest to a request that none takes."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, partial
from typing import Any

from starlette.datastructures import Headers

from mockserver.api.writer import ResponseWriter
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.contract.reply import Reply
from mockserver.contract.secret_names import is_secret_name
from mockserver.scenario.matching import Text, is_subset
from mockserver.scenario.model import Stub, StubCondition, StubReply
from mockserver.scenario.patterns import SlowPattern, TimeBudget
from mockserver.simulation.misses import Miss, nearest, too_slow
from mockserver.simulation.sessions import Sessions
from mockserver.simulation.shortlist import Place, Shortlist, exact_values
from mockserver.text import plural, shorten, show

_SIMILAR = 0.75
_ABSENT = object()
_Difference = tuple[str, Callable[[], str]]  # its place, and what puts it into words


class StubTable:
    """A sandbox's stubs, and how many replies each has given."""

    def __init__(self, stubs: Sequence[Stub]) -> None:
        self._stubs = stubs
        self._replies_given: Counter[Stub] = Counter()
        self._shortlist = Shortlist(stubs, _exact_values)
        self._turns: dict[Stub, Iterator[StubReply]] = {}

    def find(self, exchange: Exchange, sessions: Sessions) -> Stub | None:
        """The first stub that takes a request. If it will be a 404, `exchange.miss` is set to the nearest."""
        if not self._stubs:
            return None
        operation, request = exchange.operation, _Request(exchange, sessions)
        for stub in self._shortlist.candidates(request.part, self._is_used_up):
            may_answer = operation is None or operation.id in stub.overrides
            if may_answer and request.is_on_route(stub) and not request.failed(stub) and not self._is_used_up(stub):
                # It counts as met from now on, even if a fault takes its reply's place.
                self._replies_given.setdefault(stub, 0)
                return stub
        if operation is None:
            on_route = (self._miss(stub, request) for stub in self._stubs if request.is_on_route(stub))
            if miss := nearest(on_route) or _nearest_route(self._stubs, request):
                exchange.miss = miss.for_journal()
        return None

    def next_reply(self, stub: Stub, writer: ResponseWriter) -> Reply:
        """The stub's replies in turn, and then its last for good."""
        turns = self._turns.setdefault(stub, (each for each in stub.replies for _ in range(each.times)))
        reply = next(turns, stub.replies[-1])
        self._replies_given[stub] += 1
        writer.exchange.rule = stub.name
        own = {name for name, _ in reply.headers}
        writer.headers = [header for header in writer.headers if header[0] not in own]
        # Starlette's Headers is a mapping that can hold a name twice, as Set-Cookie needs.
        return Reply(reply.status, reply.body, Headers(raw=list(reply.headers)), reply.content_type)

    def unused(self) -> list[Stub]:
        """The stubs that no request has met."""
        return [stub for stub in self._stubs if stub not in self._replies_given]

    def _is_used_up(self, stub: Stub) -> bool:
        return stub.times is not None and self._replies_given[stub] >= stub.times

    def _miss(self, stub: Stub, request: "_Request") -> Miss:
        differences = [difference for each in request.failed(stub) for difference in request.differences(each)]
        if self._is_used_up(stub):
            differences.append(_said("times", f"is used up after {plural(stub.times or 0, 'request')}"))
        return _miss_of(stub, differences)


def _exact_values(stub: Stub) -> Iterator[tuple[Place, Any]]:
    """By the parts that `_Request.part` gives. What has several spellings is left out."""
    yield ("method",), stub.method
    yield from ((("path", index), each[0]) for index, each in enumerate(stub.segments) if each and each[0] == each[1])
    for place, name, wanted in stub.conditions:
        if place in ("body", "user"):
            yield from exact_values((place,), wanted)
        elif place == "query" and isinstance(wanted, str):
            yield (place, name), wanted


def _nearest_route(stubs: Sequence[Stub], request: "_Request") -> Miss | None:
    """The stub with another method, or with a path that differs by a slash or a misspelt segment."""
    method, path = request.exchange.method, request.exchange.path
    scored = ((request.likeness(stub), stub.method == method, stub) for stub in stubs)
    likeness, _, stub = max(scored, key=lambda each: each[:2], default=(0, False, None))
    if stub is None or likeness < _SIMILAR:
        return None
    differences = [] if stub.method == method else [_said("method", f"wants the method {stub.method}, got {method}")]
    if likeness < 1:
        differences.append(_said("path", f"wants the path {show(stub.path, 200)}, got {show(path, 1000)}"))
    return _miss_of(stub, differences)


def _miss_of(stub: Stub, differences: list[_Difference]) -> Miss:
    return Miss(stub.name, [place for place, _ in differences], (word() for _, word in differences))


class _Request:
    """A request in the forms that stubs compare. Each is made once, however many stubs there are."""

    def __init__(self, exchange: Exchange, sessions: Sessions) -> None:
        self.exchange = exchange
        self._sessions = sessions
        self._segments = exchange.path.split("/")
        self._budget = TimeBudget()

    def part(self, name: str) -> Any:
        match name:
            case "method":
                return self.exchange.method
            case "path":
                return self._segments
            case "query":
                return dict(self.exchange.query.pairs)
            case _:
                return self._user if name == "user" else self._json

    def is_on_route(self, stub: Stub) -> bool:
        return stub.method == self.exchange.method and self.other_segments(stub) == []

    def failed(self, stub: Stub) -> list[StubCondition]:
        try:
            return [each for each in stub.conditions if not self.passes(each)]
        except SlowPattern as error:
            raise too_slow(stub.name, error) from None

    def other_segments(self, stub: Stub, segments: list[str] | None = None) -> list[tuple[str, str]] | None:
        """Each segment of the stub's path that differs, with the request's. None if their numbers differ."""
        segments = segments or self._segments
        if len(stub.segments) != len(segments):
            return None
        return [
            (spellings[0] if spellings else "{}", given)
            for spellings, given in zip(stub.segments, segments, strict=True)
            if (given not in spellings if spellings else not given)
        ]

    def likeness(self, stub: Stub) -> float:
        """How alike the paths are, from 0 to 1."""
        differing = self.other_segments(stub)
        if differing is None:
            tidied = ["", *filter(None, self._segments)]
            return 0.99 if [] in (self.other_segments(stub, tidied), self.other_segments(stub, [*tidied, ""])) else 0
        if len(differing) != 1:
            return 0 if differing else 1
        wanted, given = differing[0]
        return min(SequenceMatcher(None, wanted[:60].lower(), given[:60].lower()).ratio(), 0.99)

    @cached_property
    def _json(self) -> Any:
        try:
            return parse_json((self.exchange.body or b"").removeprefix(b"\xef\xbb\xbf"))
        except BadJSON:
            return _ABSENT

    @cached_property
    def _user(self) -> str | None:
        sessions, credential = self._sessions, self.exchange.credential
        user = sessions.scenario.anonymous
        if credential:
            user_of = sessions.user_of_key if credential.is_key else sessions.user_of_token
            user = user_of(credential.secret)
        return user.id if user else None

    @cached_property
    def _text(self) -> Text:
        return Text((self.exchange.body or b"").decode(errors="replace"), self._budget)

    def _values(self, condition: StubCondition) -> list[str]:
        if condition.place == "query":
            return [value for name, value in self.exchange.query.pairs if name == condition.name]
        value = self.exchange.headers.get(condition.name)
        if value is not None and condition.name in ("authorization", "x-api-key"):
            value = value.removesuffix(f"~{self.exchange.sandbox}")
        return [] if value is None else [value]

    def passes(self, condition: StubCondition) -> bool:
        wanted = condition.wanted
        if condition.place == "user":
            return bool(wanted == self._user)
        if condition.place == "body":
            return is_subset(wanted, self._json)
        if condition.place == "body_text":
            return bool(wanted.passes(self._text))
        given = self._values(condition)
        if wanted is None or not given:
            return wanted is None and not given
        if isinstance(wanted, list):
            return len(wanted) == len(given) and all(map(_is_written_as, wanted, given))
        if isinstance(wanted, (str, int, float)):
            return _is_written_as(wanted, given[-1])
        return bool(wanted.passes(Text(given[-1], self._budget)))

    def differences(self, condition: StubCondition) -> Iterator[_Difference]:
        """Why a condition failed. These go to the log, so they show no credential."""
        wanted, name = condition.wanted, condition.name
        if condition.place == "user":
            yield _difference("the user", show(wanted), self._user or _ABSENT, is_secret=False)
        elif condition.place == "body_text":
            yield _said("body_text", f"wants the body's text {shorten(wanted.wording, 200)}")
        elif condition.place == "body" and self._json is _ABSENT:
            yield _said("body", f"wants a JSON body, got {'one that is not JSON' if self.exchange.body else 'none'}")
        elif condition.place == "body":
            yield from _json_differences("body", wanted, self._json)
        else:
            given = self._values(condition)
            got = _ABSENT if not given else given if len(given) > 1 else given[0]
            wording = "to be absent" if wanted is None else getattr(wanted, "wording", None) or show(wanted, 200)
            yield _difference(f"the {condition.place} {shorten(name)}", wording, got, is_secret_name(name))


def _is_written_as(wanted: str | float, given: str) -> bool:
    """Whether text stands for a value. YAML keeps no spelling of a number or a boolean, so any will do."""
    if isinstance(wanted, str):
        return wanted == given
    if isinstance(wanted, bool):
        return given.lower() == json.dumps(wanted)
    try:
        return wanted == (int(given) if given.lstrip("-").isdecimal() else float(given))
    except ValueError:
        return False


def _json_differences(place: str, wanted: Any, given: Any, is_secret: bool = False) -> Iterator[_Difference]:
    if isinstance(wanted, dict) and isinstance(given, dict):
        for key, item in wanted.items():
            hides = is_secret or is_secret_name(key)
            yield from _json_differences(f"{place}.{shorten(key)}", item, given.get(key, _ABSENT), hides)
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for index, pair in enumerate(zip(wanted, given, strict=True)):
            yield from _json_differences(f"{place}[{index}]", pair[0], pair[1], is_secret)
    elif not is_subset(wanted, given):
        yield _difference(place, _outline(wanted), given, is_secret)


def _said(place: str, reason: str) -> _Difference:
    return place, lambda: reason


def _difference(place: str, wording: str, given: Any, is_secret: bool) -> _Difference:
    return place, partial(_reason, place, wording, given, is_secret)


def _reason(place: str, wording: str, given: Any, is_secret: bool) -> str:
    if given is _ABSENT:
        return f"wants {place}, got none" if is_secret else f"wants {place} {shorten(wording, 200)}, got none"
    if is_secret and wording != "to be absent":
        return f"wants {place} to have another value"
    return f"wants {place} {shorten(wording, 200)}" + ("" if is_secret else f", got {_outline(given)}")


def _outline(value: Any) -> str:
    """A value as JSON, or only the kind of one that could hold a credential."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list) and (len(value) > 20 or any(isinstance(each, (dict, list)) for each in value)):
        return f"a list of {len(value):,}"
    return show(value, 200)
