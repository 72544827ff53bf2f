"""Seeded ids in the service's shapes."""

import hashlib
import json
from collections.abc import Mapping
from random import Random
from typing import Any

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_PAIRS = [first + second for first in _CROCKFORD for second in _CROCKFORD]
_TO_BASE_32 = str.maketrans(_CROCKFORD, "0123456789abcdefghijklmnopqrstuv")
_40_BITS = (1 << 40) - 1
_128_BITS = (1 << 128) - 1


def ulid(moment: int, entropy: int) -> str:
    """The ULID of a moment and the low 80 bits of `entropy`. Written out, as a page of entries needs 150."""
    time, high, low, pair = moment // 1000, entropy >> 40 & _40_BITS, entropy & _40_BITS, _PAIRS
    return (
        f"{pair[time >> 40 & 1023]}{pair[time >> 30 & 1023]}{pair[time >> 20 & 1023]}{pair[time >> 10 & 1023]}"
        f"{pair[time & 1023]}{pair[high >> 30]}{pair[high >> 20 & 1023]}{pair[high >> 10 & 1023]}{pair[high & 1023]}"
        f"{pair[low >> 30]}{pair[low >> 20 & 1023]}{pair[low >> 10 & 1023]}{pair[low & 1023]}"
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
        """Rises with each call, so that writes of the same instant sort in the order they were made."""
        self._write_number += 1
        return ulid(moment, self._write_number << 40 | self._writes.getrandbits(40))
