"""Instants as whole microseconds since 1970 (UTC), to and from the text on the wire."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

SECOND = 1_000_000
DAY = 86400 * SECOND

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# fromisoformat alone takes more forms, and not the same ones in every Python.
_SHAPE = re.compile(r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?[0-5]\d)?)?", re.A | re.I)


def parse_moment(text: str) -> int | None:
    """Read an ISO 8601 date, or date and time. No offset means UTC."""
    if not _SHAPE.fullmatch(text):
        return None
    try:
        return moment_of(datetime.fromisoformat(text.upper()))
    except ValueError:
        return None


def moment_of(time: datetime) -> int:
    """No offset means UTC."""
    return (time - _EPOCH.replace(tzinfo=time.tzinfo and UTC)) // _MICROSECOND


def month_start(moment: int) -> int:
    """The first instant of the calendar month."""
    return _month_start_of(moment // DAY)


@lru_cache(maxsize=64)  # every charge asks
def _month_start_of(day_number: int) -> int:
    day = _EPOCH + timedelta(days=day_number)
    return (datetime(day.year, day.month, 1) - _EPOCH) // _MICROSECOND


def next_month_start(moment: int) -> int:
    return month_start(month_start(moment) + 31 * DAY)


def format_moment(moment: int, suffix: str = "+00:00") -> str:
    return (_EPOCH + moment * _MICROSECOND).isoformat("T", "microseconds") + suffix
