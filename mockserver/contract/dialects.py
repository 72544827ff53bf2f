"""Where the published reference and the service's source disagree. docs/api.md has this table in words."""

from msgspec import Struct


class Dialect(Struct, frozen=True):
    """One way of answering where the two sources disagree, as a flag for each difference."""

    name: str
    sets_is_partial: bool
    names_operator_by_title: bool
    counts_prompt_and_completion: bool
    explains_routing: bool
    timestamp_suffix: str
    reads_operator_type: bool
    routes_to_mapping: bool
    adjusts_mode: bool
    mapping_keeps_ceiling: bool
    mapping_needs_id: bool
    lists_violations: bool
    hides_auth_failures: bool
    fails_on_bad_credit_date: bool
    deduplicates: bool
    exposes_rate_headers: bool
    has_pending_entries: bool
    has_prose_error_codes: bool


_TABLE: dict[str, tuple[object, object]] = {
    # field: (reference, service)
    "name": ("reference", "service"),
    "sets_is_partial": (True, False),
    "names_operator_by_title": (False, True),
    "counts_prompt_and_completion": (True, False),
    "explains_routing": (True, False),
    "timestamp_suffix": ("Z", ""),
    "reads_operator_type": (True, False),
    "routes_to_mapping": (True, False),
    "adjusts_mode": (True, False),
    "mapping_keeps_ceiling": (True, False),
    "mapping_needs_id": (False, True),
    "lists_violations": (True, False),
    "hides_auth_failures": (False, True),
    "fails_on_bad_credit_date": (False, True),
    "deduplicates": (False, True),
    "exposes_rate_headers": (True, False),
    "has_pending_entries": (False, True),
    "has_prose_error_codes": (False, True),
}


def _column(index: int) -> Dialect:
    return Dialect(**{field: row[index] for field, row in _TABLE.items()})  # type: ignore[arg-type]


REFERENCE, SERVICE = _column(0), _column(1)
DIALECTS = {dialect.name: dialect for dialect in (REFERENCE, SERVICE)}
