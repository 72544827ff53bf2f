"""The cursor of the audit routes: the time and id of a page's last item, in base64."""

import base64
from functools import lru_cache

from mockserver.contract.moments import format_moment, parse_moment
from mockserver.simulation.audit_entries import Key
from mockserver.simulation.refusal import Refusal


@lru_cache(maxsize=16)
def encode_cursor(key: Key) -> str:
    return base64.urlsafe_b64encode(f"{format_moment(key[0])}|{key[1]}".encode()).decode()


def decode_cursor(cursor: str) -> Key:
    try:
        time, separator, item_id = base64.b64decode(cursor, b"-_", validate=True).decode().partition("|")
    except ValueError:
        raise Refusal(400, "Invalid cursor") from None
    moment = parse_moment(time)
    if moment is None or not separator:
        raise Refusal(400, "Invalid cursor")
    return moment, item_id


def upper_bound(cursor: str | None, until: int | None) -> Key | None:
    """The key that every item of a page must be below."""
    bound = decode_cursor(cursor) if cursor else None
    return bound if until is None or (bound and bound[0] < until) else (until, "")
