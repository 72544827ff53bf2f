"""What can go wrong with a user's schemas."""

from typing import NamedTuple

from mockserver.contract.shapes import Location


class BadSchema(Exception):
    """A document that can't be used. It is at fault under the keys of `place`, or on `line`."""

    def __init__(self, message: str, remedy: str, place: Location = (), line: int | None = None) -> None:
        self.message, self.remedy, self.place, self.line = message, remedy, place, line


class CantMakeUp(Exception):
    """No valid reply could be made. The message says why, and what to do."""


class Misfit(NamedTuple):
    """A part of a user's value that its schema doesn't allow."""

    place: Location
    message: str
    remedy: str
    is_unknown_key: bool = False
