"""A place in a reply that is being made up, and what the request says belongs there. REST and GraphQL share this."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from random import Random
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mockserver.contract.secret_names import is_secret_name
from mockserver.schemas import plausible

MOST_VALUES = 50_000  # in one reply
UNSET: Any = object()

_PAGING = ("limit", "offset", "cursor")
_CURSOR = re.compile(r"cur_([0-9]{1,9})")
_MOST_ARGUMENTS = 100
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_WRAPPING = re.compile(r"(_(response|info|details?|summary|block|package|tree|node|item|model))+$")
_LINK = re.compile(r"(.*_)?(ur[il]|link|href|website)s?")
_TROUBLE = re.compile(r"(.*_)?(errors?(_\w+)?|warnings?|failures?|blockers)|(deleted|revoked|cancell?ed|failed)_at")


@lru_cache(maxsize=8192)
def snake(name: str) -> str:
    return "_".join(_WORD.findall(name[:200])).lower()


class Page(Struct, frozen=True):
    """How long the lists at a spot are, and the part of them that was asked for."""

    total: int
    limit: int | None = None  # None: the request can't page
    offset: int = 0

    @property
    def indexes(self) -> range:
        return range(self.total)[self.offset :][: self.limit]

    def facts(self) -> dict[str, Any]:
        """The fields in which a reply tells of its page."""
        end = self.offset + len(self.indexes)
        has_more = end < self.total
        return {
            **dict.fromkeys(("total", "total_count", "total_items"), self.total),
            **dict.fromkeys(("count", "returned_count"), len(self.indexes)),
            **({} if self.limit is None else {"limit": self.limit}),
            "offset": self.offset,
            "has_more": has_more,
            "next_offset": end if has_more else None,
            "next_cursor": f"cur_{end}" if has_more else None,
        }


class Setting(Struct, frozen=True):
    """What holds for all of one reply."""

    seed: str
    now: int
    links: str  # the start of each made-up URL. It leads back to the mock, as a client may follow one
    # The values that a scenario sets: by type and then by field, and for the objects that have an id, by that.
    by_type: Mapping[str, Mapping[str, Any]] = {}
    by_id: Mapping[str, Mapping[str, Any]] = {}


class Spot(Struct, frozen=True):
    """The place of one value."""

    setting: Setting
    key: str  # seeds the value
    name: str = ""  # of its field, in snake case, as are the keys of `filters` and `details`
    types: tuple[str, ...] = ()  # of the objects around it, the outermost first
    filters: Mapping[str, Any] = {}  # arguments that the items of a list agree with too
    details: Mapping[str, Any] = {}  # facts about one object: the request's body, and who is calling
    page: Page = Page(0)
    is_listed: bool = False
    has_id: bool = False  # the object around it has one
    wanted: tuple[Any, ...] = ()  # values to take if the schema allows them, the best first
    pinned: Any = UNSET  # what the scenario sets

    @property
    def owner(self) -> str:
        """What the object around it is, such as `ledger_transaction`."""
        return _WRAPPING.sub("", snake(self.types[-1])) if self.types else ""

    def random(self) -> Random:
        return Random(f"{self.setting.seed}/{self.key}")

    def text(self, form: str | None, description: str, random: Random) -> str:
        """Text that suits a format, or else the field's description or name."""
        if _LINK.fullmatch((form or self.name).partition("-")[0]):
            return f"{self.setting.links}{random.getrandbits(64):016x}"
        found = plausible.moment(self.name, form, self.setting.now, self.filters, random)
        found = found or plausible.choice(self.name, description, random)
        return found or plausible.text(self.name, self.owner, form, random) or plausible.word(random)

    def asked(self, arguments: Mapping[str, Any], paging: Collection[str]) -> "Spot":
        """The spot as a call with these arguments sees it. `paging` names all that the call could take."""
        filters = {name: value for name, value in echoable(arguments).items() if name not in _PAGING}
        spot = replace(self, key=f"{self.key}{sorted(filters.items())}", filters={**self.filters, **filters})
        if not any(name in paging for name in _PAGING):
            return replace(spot, page=Page(spot.random().randint(2, 3)))
        limit, offset = arguments.get("limit"), arguments.get("offset")
        if cursor := _CURSOR.fullmatch(str(arguments.get("cursor"))):
            offset = int(cursor[1])
        return replace(spot, page=Page(spot.random().randint(12, 30), _count(limit, 100), _count(offset, 0)))

    def is_deep_in(self, type_name: str) -> bool:
        """Whether a type that holds itself should end here."""
        return bool(type_name) and self.types.count(type_name) >= 2

    def items(self, indexes: range) -> Iterator["Spot"]:
        for index in indexes:
            pinned = self.pinned[index] if isinstance(self.pinned, list) else UNSET
            item = replace(self, key=f"{self.key}/{index}", details={}, is_listed=True, wanted=(), pinned=pinned)
            yield replace(item, page=Page(item.random().randint(1, 3)))


def echoable(values: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a request that a reply may give back."""
    given = islice(values.items(), _MOST_ARGUMENTS)
    return {snake(name): value for name, value in given if value is not None and not is_secret_name(name)}


def _count(value: Any, usual: int) -> int:
    return max(value, 0) if isinstance(value, int) else usual


class Record:
    """An object at a spot. One that has an id is seeded by it, so a list and a look-up tell the same of it."""

    def __init__(self, spot: Spot, type_name: str, field_names: Collection[str]) -> None:
        self.type_name = type_name
        self._names = {snake(name): name for name in field_names}
        inside = replace(spot, types=(*spot.types, type_name), has_id=False)
        self._nouns = (f"_{inside.owner}", f"_{spot.name}")
        own_ids = (name for name in self._names if name.endswith("_id") and self._is_about(name[:-3]))
        identity = "id" if "id" in self._names else next(own_ids, "")
        self._echoes = self._echoes_at(spot)
        self._pinned = {
            **spot.setting.by_type.get(type_name, {}),
            **(spot.pinned if isinstance(spot.pinned, dict) else {}),
        }
        self.has_id = bool(identity)
        if identity:
            inside = self._identified(inside, identity)
        lists = (each for each in self._pinned.values() if isinstance(each, list))
        if (pinned := next((each for each in lists if all(isinstance(item, dict) for item in each)), None)) is not None:
            inside = replace(inside, page=replace(inside.page, total=len(pinned)))
        self._facts = inside.page.facts()
        self._spot = replace(inside, filters=self._unspent(spot.filters), details=self._unspent(spot.details))

    def _is_about(self, noun: str) -> bool:
        return any(each.endswith(f"_{noun}") for each in self._nouns)

    def _echoes_at(self, spot: Spot) -> dict[str, Any]:
        """By field, what the request said of it. `report_id` is the `id` of a report."""
        echoes: dict[str, Any] = {}
        for argument, value in (*spot.filters.items(), *spot.details.items()):
            noun, _, field = argument.rpartition("_")
            if argument in self._names:
                echoes[argument] = value
            elif field in self._names and not spot.is_listed and self._is_about(noun):
                echoes.setdefault(field, value)
        return echoes

    def _identified(self, spot: Spot, identity: str) -> Spot:
        if spot.is_listed or identity not in self._echoes:
            self._echoes[identity] = plausible.made_up_id(identity, spot.owner, spot.random())
        own_id = str(self._pinned.get(self._names[identity], self._echoes[identity]))
        self._pinned = {**self._pinned, **spot.setting.by_id.get(own_id, {})}
        spot = replace(spot, key=own_id, has_id=True)
        return replace(spot, page=Page(spot.random().randint(1, 3))) if spot.page.limit is None else spot

    def _unspent(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name not in self._names or name.endswith("_id")}

    def field(self, name: str) -> Spot:
        spot, word = self._spot, snake(name)
        wanted = [each[word] for each in (self._facts, self._echoes) if word in each]
        if word.removeprefix("total_") in self._names and word.startswith("total_"):
            wanted.append(spot.page.total)
        if _TROUBLE.fullmatch(word):
            wanted += [None, []]
        pinned = self._pinned.get(name, UNSET)
        return replace(spot, key=f"{spot.key}/{word}", name=word, wanted=tuple(wanted), pinned=pinned)
