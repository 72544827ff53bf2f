"""Seeded ids in the service's shapes."""

import hashlib
import json
from collections.abc import Mapping
from random import Random
from typing import Any

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_PAIRS = [first + second for first in _CROCKFORD for second in _CROCKFORD]
_TO_BASE_32 = str.maketrans(_CROCKFORD, "0123456789abcdefghijklmnopqrstuv")
_30_BITS = (1 << 30) - 1
_80_BITS = (1 << 80) - 1
_128_BITS = (1 << 128) - 1


def ulid(moment: int, entropy: int) -> str:
    """The ULID of a moment and the low 80 bits of `entropy`."""
    return ulid_time(moment) + ulid_entropy(entropy)


def ulid_time(moment: int) -> str:
    """A ULID's first 10 characters. Written out, as is the rest, because a page of entries needs 150 of them."""
    time, pair = moment // 1000, _PAIRS
    high, low = time >> 30, time & _30_BITS
    return f"{pair[high >> 10 & 1023]}{pair[high & 1023]}{pair[low >> 20]}{pair[low >> 10 & 1023]}{pair[low & 1023]}"


def ulid_entropy(entropy: int) -> str:
    """A ULID's last 16 characters. Python is quickest on numbers of up to 30 bits."""
    entropy &= _80_BITS
    high, middle, low, pair = entropy >> 60, entropy >> 30 & _30_BITS, entropy & _30_BITS, _PAIRS
    return (
        f"{pair[high >> 10]}{pair[high & 1023]}{pair[middle >> 20]}{pair[middle >> 10 & 1023]}{pair[middle & 1023]}"
        f"{pair[low >> 20]}{pair[low >> 10 & 1023]}{pair[low & 1023]}"
    )


def ulid_moment(text: str) -> int | None:
    try:
        return int(text[:10].translate(_TO_BASE_32), 32) * 1000
    except ValueError:
        return None


def uuid4(entropy: int) -> str:
    digits = (entropy & _128_BITS).to_bytes(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{'89ab'[entropy >> 60 & 3]}{digits[17:20]}-{digits[20:]}"


def noise(key: str) -> int:
    """512 bits that depend on the key alone, for values that are worked out when first read."""
    return int.from_bytes(hashlib.blake2b(key.encode()).digest())


def fingerprint(arguments: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()


class Ids:
    """A sandbox's seeded ids. Each kind has its own stream, so one more status poll changes no later run's id."""

    def __init__(self, seed: int) -> None:
        self._requests = Random(f"{seed}/requests")
        self._operations = Random(f"{seed}/operations")
        self._writes = Random(f"{seed}/writes")
        self._write_number = self._writes.getrandbits(39)

    def request(self) -> str:
        return uuid4(self._requests.getrandbits(128))

    def operation(self, moment: int) -> str:
        return "op_" + ulid(moment, self._operations.getrandbits(80))

    def write(self, moment: int) -> str:
        """A write's id. It rises with each call, so that writes of one instant sort in the order they were made."""
        self._write_number += 1
        return ulid(moment, self._write_number << 40 | self._writes.getrandbits(40))
