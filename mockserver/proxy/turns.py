"""Gives each recorded request the conditions that tell it from the others, and its answers in turn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import orjson

from mockserver.proxy.conditions import Nonces, without_masks
from mockserver.proxy.parts import Observed, Room

Json = dict[str, Any]
Script = tuple[Json, list[Json]]  # a request's conditions, and its answers


@dataclass
class Turn:
    """A request, and the answer that it got some times in a row."""

    route: Json  # the keys of its rule or stub, other than `when`, that find the request
    exact: Json  # its `when`
    loose: Json  # the same, without the values that may change
    caller: str | None
    answer: Json = field(default_factory=dict)
    times: int = 1


class Turns:
    """Requests of one kind, in order."""

    def __init__(self, room: Room, nonces: Nonces) -> None:
        self.all: list[Turn] = []
        self._room, self._nonces = room, nonces
        self._latest: dict[bytes, Turn] = {}

    def add(self, seen: Observed, route: Json, when: Json, answer: Json, spare_bytes: int = 0) -> None:
        """`spare_bytes` are set aside for conditions that are added when the file is written."""
        turn = turn_of(seen, route, when, self._nonces)
        key = _key([route, turn.loose, seen.caller])
        latest = self._latest.get(key)
        if latest and _key([latest.exact, latest.answer]) == _key([turn.exact, answer]):
            latest.times += 1
            return
        self._room.take({**route, "when": when, **answer}, spare_bytes)
        self._nonces.note_answer(answer)
        turn.answer, self._latest[key] = answer, turn
        self.all.append(turn)


def turn_of(seen: Observed, route: Json, when: Json, nonces: Nonces) -> Turn:
    exact = nonces.exact(when, seen.exchange.started)
    return Turn(route, exact, nonces.loose(exact), seen.caller)


@dataclass
class Scripter:
    """Makes turns into rules and stubs, once the session's credentials and users are known."""

    scrub: Callable[[Any], Any]
    user_of: Callable[[str | None], str | None]
    has_room_twice: bool  # for an answer under its exact conditions, and again under the loose ones

    def rules(self, turns: Iterable[Turn], details: Iterable[str] = ()) -> Iterator[Json]:
        """A rule for each answer."""
        return ({**request, **answer} for request, answers in self.scripts(turns, details) for answer in answers)

    def scripts(self, turns: Iterable[Turn], details: Iterable[str] = ()) -> Iterator[Script]:
        """The user and the `details` of a `when` are asked for only where they tell answers apart.

        The first match wins on replay, so a request comes before those whose conditions are a part of its own.
        """
        details = {"user", *details}
        asked = [self._asked(turn) for turn in turns]
        groups: list[list[_Asked]] = []
        for alike in _grouped(asked, lambda each: _without(each.loose, details)):
            telling = {name for name in details if _tells_apart(name, alike)}
            for each in alike:
                each.exact, each.loose = (_without(form, details - telling) for form in (each.exact, each.loose))
            groups += _grouped(alike, lambda each: each.loose)
        for group in sorted(groups, key=lambda group: -_count_values(group[0].loose)):
            variants = _grouped(group, lambda each: each.exact)
            if len(variants) > 1 and _differ(group) and self.has_room_twice:
                variants.sort(key=lambda variant: -_count_values(variant[0].exact))
                yield from ((variant[0].exact, _in_turn(variant)) for variant in variants)
                if variants[-1][0].exact == group[0].loose:
                    continue  # a value that a client sometimes leaves out is no nonce
            yield group[0].loose, _in_turn(group)

    def _asked(self, turn: Turn) -> "_Asked":
        """Masked last, as a credential may have been learnt after the reply that repeats it."""
        user = {"user": user_id} if (user_id := self.user_of(turn.caller)) else {}
        exact, loose = (
            without_masks(self.scrub({**turn.route, "when": when | user})) for when in (turn.exact, turn.loose)
        )
        return _Asked(exact, loose, self.scrub(turn.answer), turn.times)


@dataclass
class _Asked:
    exact: Json
    loose: Json
    answer: Json
    times: int


def _tells_apart(name: str, alike: list[_Asked]) -> bool:
    values = [each.exact.get("when", {}).get(name) for each in alike]
    # A request with no context has an empty one. Any other detail that is missing is unknown.
    is_known = name == "context" or None not in values
    return is_known and len(set(map(_key, values))) > 1 and _differ(alike)


def _differ(group: list[_Asked]) -> bool:
    return len({_key(each.answer) for each in group}) > 1


def _without(request: Json, names: set[str]) -> Json:
    when = {name: value for name, value in request.get("when", {}).items() if name not in names}
    return {key: value for key, value in {**request, "when": when}.items() if value}


def _grouped(items: Iterable[_Asked], by: Callable[[_Asked], Json]) -> list[list[_Asked]]:
    groups = defaultdict(list)
    for item in items:
        groups[_key(by(item))].append(item)
    return list(groups.values())


def _in_turn(group: list[_Asked]) -> list[Json]:
    """All but the last answer have `times`, as that one is given for good."""
    rows = [list(row) for _, row in groupby(group, lambda each: orjson.dumps(each.answer))]
    return [*({**row[0].answer, "times": sum(each.times for each in row)} for row in rows[:-1]), rows[-1][0].answer]


def _key(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _count_values(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, children))
