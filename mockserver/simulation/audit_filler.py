"""Fills in the fields of an audit entry that nothing has decided."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from mockserver.contract.moments import SECOND, parse_moment
from mockserver.scenario.model import AuditEntries
from mockserver.simulation.audit_entries import Entry, EntryIndex, make_entry
from mockserver.simulation.ids import noise, ulid, uuid4
from mockserver.simulation.operators import MAPPING_TOOL, object_prefix


class Writer(NamedTuple):
    user_id: str | None
    key_prefix: str | None


def fill(key: str, at: int, writer: Writer, given: Mapping[str, Any]) -> Entry:
    bits = noise(key)
    surface = given.get("surface", "operator" if given.get("operator_type") else "api")
    operation = given.get("operation_name", "create-agent")
    status = given.get("status", "failed" if given.get("error_code") else "completed")
    fields = {
        "id": "oma_" + ulid(at, bits),
        "surface": surface,
        "operation_name": operation,
        "status": status,
        "duration_ms": (1500 + (bits >> 80) % 60_000) / 100,
        "user_id": writer.user_id,
        "arguments_fingerprint": f"{bits >> 256:064x}",
    }
    if status == "failed":
        fields["error_code"] = "VALIDATION_ERROR"
    elif status == "completed":
        fields["object_ids"] = [f"{object_prefix(operation)}_{ulid(at, bits >> 100)}"]
    if surface != "mcp" and "operation_id" not in given:
        fields["operation_id"] = "op_" + ulid(at, bits >> 176)
    if surface == "operator":
        # Operators run on the worker, where there is no request to take a credential from.
        fields["operator_type"] = "mapping" if operation == MAPPING_TOOL else "author"
    else:
        by_key = writer.key_prefix and bits >> 90 & 3
        fields["request_id"] = uuid4(bits >> 128)
        fields["auth_method"] = given.get(
            "auth_method", "api_key" if by_key else "oauth" if surface == "mcp" else "jwt_token"
        )
        fields["api_key_prefix"] = writer.key_prefix if fields["auth_method"] == "api_key" else None
    return make_entry(at, {**fields, **given})


@lru_cache(maxsize=16)
def scripted_entries(key: str, entries: AuditEntries, start: int, writers: tuple[Writer, ...]) -> EntryIndex:
    """A file's own entries. Those without a time lie a minute apart, the last one just before the start."""
    by_id = {writer.user_id: writer for writer in writers}

    def build(index: int, given: Mapping[str, Any]) -> Entry:
        at = parse_moment(given.get("occurred_at", "")) or start - (len(entries.fields) - index) * 60 * SECOND
        user_id = given.get("user_id", writers[0].user_id)
        return fill(f"{key}/scripted/{index}", at, by_id.get(user_id, Writer(user_id, None)), given)

    return EntryIndex(build(index, given) for index, given in enumerate(entries.fields))
