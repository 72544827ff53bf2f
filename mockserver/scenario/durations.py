"""Durations as scenarios and the control API write them."""

import re
from decimal import Decimal

from mockserver.contract.moments import SECOND

_UNITS = {"ms": SECOND // 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86400 * SECOND}
_DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?) ?(ms|s|m|h|d)")
_LONGEST = 3650 * _UNITS["d"]


def parse_duration(value: str | float) -> int:
    """Microseconds, from `250ms`, `2s`, `5m`, `1h`, `7d` or a number of seconds."""
    if not isinstance(value, str):
        microseconds = Decimal(repr(value)) * SECOND
    elif match := _DURATION.fullmatch(value):
        microseconds = Decimal(match[1]) * _UNITS[match[2]]
    else:
        raise ValueError("not a duration")
    if not microseconds.is_finite() or not 0 <= microseconds <= _LONGEST:
        raise ValueError("not between 0 and 3650d")
    return round(microseconds)
