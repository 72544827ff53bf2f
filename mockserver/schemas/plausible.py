"""Seeded values that suit a field's name and format."""

import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any
from uuid import UUID

from mockserver.contract.moments import DAY, SECOND, format_moment, parse_moment

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_ACCOUNTS = ("Cash", "Accounts Receivable", "Inventory", "Accounts Payable", "Revenue", "Payroll", "Rent", "Equipment")
_FAKERS = threading.local()

_Make = Callable[[Any], Any]  # takes a Faker


def _one_of(*choices: str) -> _Make:
    return lambda fake: fake.random.choice(choices)


# Each pattern is tried on the end of "OWNER_FIELD", from the start of a word. The first that fits wins.
_TEXTS: dict[str, _Make] = {
    r"email(_address)?": lambda fake: fake.safe_email(),
    r"uuid": lambda fake: str(UUID(int=fake.random.getrandbits(128), version=4)),
    r"ipv4|ip(_address)?": lambda fake: fake.numerify("192.0.2.%#"),
    r"ipv6": lambda fake: fake.hexify("2001:db8::^^^^"),
    r"hostname|host|domain": _one_of("localhost"),
    r"duration": lambda fake: fake.numerify("P%D"),
    r"phone": lambda fake: fake.numerify("+1-%##-555-01##"),
    r"currency": _one_of("USD"),
    r"country": _one_of("US"),
    r"city": lambda fake: fake.city(),
    r"address_state|state_of_incorporation": lambda fake: fake.state_abbr(),
    r"postal_code|zip": lambda fake: fake.postcode(),
    r"address(_line[0-9])?": lambda fake: fake.street_address(),
    r"(user|member|contact|person|full)_name": lambda fake: fake.name(),
    r"(account|element|coa|reporting|row|target)_name": _one_of(*_ACCOUNTS),
    r"qname": lambda fake: f"us-gaap:{fake.random.choice(_ACCOUNTS).replace(' ', '')}",
    r"file_?name": lambda fake: fake.file_name(extension="csv"),
    r"(entity|org|organization|agent|legal|company|merchant|security|graph)_name|institution": lambda fake: (
        fake.company()
    ),
    r"name|title|label|subject": lambda fake: fake.bs().capitalize(),
    r"description|memo|notes?|message|reason|summary|text|content|documentation": lambda fake: fake.sentence(),
    r"status|state": _one_of("active"),
    r"role": _one_of("admin", "member"),
    r"balance_type": _one_of("debit", "credit"),
    r"period_type": _one_of("instant", "duration"),
    r"classification|trait|account_type": _one_of("asset", "liability", "equity", "revenue", "expense"),
    r"version": lambda fake: fake.numerify("%.#.#"),
    r"ticker": lambda fake: fake.lexify("????").upper(),
    r"code|sic": lambda fake: fake.numerify("%#00"),
    r"number|cik|duns": lambda fake: fake.numerify("%########"),
    r"token|key|secret|hash|checksum|fingerprint": lambda fake: fake.hexify("^" * 32),
}
_TIMES = {
    "date-time": r"at|timestamp|time|datetime|created|updated|modified|last_(sync|accessed|used|login|seen)",
    "date": r"date|as_of|period_(start|end)",
    "month": r"period|month|closed_through",
}
# The lowest and highest of a number.
_NUMBERS = {
    r"confidence|score|ratio|rate|share|weight": (0, 1),
    r"percent(age)?|pct": (0, 100),
    r"year": (2020, 2026),
    r"month": (1, 12),
    r"depth|level|order|version": (1, 3),
    r"amount(_due|_paid)?|balance|value|cents|dollars|debits?|credits?|price|cost|basis|bytes|shares": (100, 250_000),
}
_IS_CHOICE = re.compile(r"(type|status|state|kind|source|category|class|mode|scope|method|format|role)$")
# A word in quotes or backticks, or one of several that bars divide.
_CHOICE = re.compile(r"(?<!\w)[`'\"]([a-z][a-z0-9_/-]*)[`'\"]|([a-z][\w-]*)(?= \|)|(?<=\| )([a-z][\w-]*)")
_LATER = re.compile(r"expir|due|next|renew|until|end")
_USUALLY_TRUE = re.compile(
    r"success|active|valid|enabled|allowed|healthy|available|verified|balanced|(^|_)(ok|can)(_|$)"
)


@lru_cache(maxsize=4096)
def _first_fit(patterns: tuple[str, ...], words: str) -> str | None:
    return next((each for each in patterns if re.search(rf"(^|_)({each})s?$", words)), None)


def _fake(random: Random) -> Any:
    """Faker, drawing from `random`. Making one is slow, so each thread keeps its own."""
    if not hasattr(_FAKERS, "fake"):
        from faker import Factory

        kinds = ("address", "company", "file", "internet", "lorem", "person")
        _FAKERS.fake = Factory.create(
            "en_US", [f"faker.providers.{kind}" for kind in kinds], includes=["faker.providers"]
        )
    _FAKERS.fake.random = random
    return _FAKERS.fake


def made_up_id(name: str, owner: str, random: Random) -> str:
    """An id in the service's shape: a prefix for what it names, and a ULID."""
    noun = (re.sub(r"_?ids?$", "", name) or owner or "id").rpartition("_")[2]
    if noun == "graph":
        return f"kg{random.getrandbits(64):016x}"
    return f"{noun}_01{''.join(random.choices(_CROCKFORD, k=24))}"


def text(name: str, owner: str, form: str | None, random: Random) -> str | None:
    """Text other than a date, if the format or else the name says what it should be."""
    if form is None and re.search(r"(^|_)ids?$|_by$", name):
        return made_up_id("user_id" if name.endswith("_by") else name, owner, random)
    pattern = _first_fit(
        tuple(_TEXTS), form.replace("-", "_").removesuffix("_reference") if form else f"{owner}_{name}"
    )
    return None if pattern is None else str(_TEXTS[pattern](_fake(random)))


def choice(name: str, description: str, random: Random) -> str | None:
    """One of the values that a field's description lists. The service types most of its enumerations as text."""
    listed = _CHOICE.findall(description[:1000]) if _IS_CHOICE.search(name) else ()
    return "".join(random.choice(listed)) if listed else None


def word(random: Random) -> str:
    return str(_fake(random).word())


def moment(name: str, form: str | None, now: int, filters: Mapping[str, Any], random: Random) -> str | None:
    """A date or time, if the format or else the name asks for one. It is within the dates that the request names."""
    if form is None:
        pattern = _first_fit(tuple(_TIMES.values()), name)
        form = next((kind for kind, each in _TIMES.items() if each == pattern), None)
    cut = {"date-time": slice(None), "date": slice(10), "month": slice(7), "time": slice(11, None)}.get(form or "")
    if cut is None:
        return None
    first, last = (parse_moment(str(filters.get(f"{edge}_date"))) for edge in ("start", "end"))
    if first is None and last is None:
        # So that a thing is made before it is changed, and starts before it ends.
        days = (1, 30) if _LATER.search(name) else (-180, -90) if re.search("creat|start", name) else (-90, 0)
        first, last = (now + each * DAY for each in days)
    elif first is None or last is None:
        first, last = (first, max(first, now)) if first is not None else ((last or 0) - 90 * DAY, last or 0)
    with suppress(OverflowError):
        return f"{format_moment(round(random.uniform(first, last) / SECOND) * SECOND)[:19]}Z"[cut]
    return f"{format_moment(now)[:19]}Z"[cut]


def number(name: str, random: Random, least: float | None = None, most: float | None = None) -> float:
    """A number with two decimals, of the size that the name suggests as far as the bounds allow."""
    low, high = _NUMBERS.get(_first_fit(tuple(_NUMBERS), name) or "", (1, 50))
    value: float = round(random.uniform(low, high), 2)
    if (least is not None and value < least) or (most is not None and value > most):
        start = least if least is not None else (most or 0) - high
        return random.uniform(start, most if most is not None else start + high)
    return value


def boolean(name: str, random: Random) -> bool:
    return bool(_USUALLY_TRUE.search(name) and not re.search("inactive|invalid|unavail", name)) or random.random() < 0.2
