"""The fault that is GraphQL's own: a 200 in which a field has failed."""

from collections.abc import Iterable
from typing import Any

import orjson
from msgspec.structs import replace

from mockserver.contract.json_text import compact_json
from mockserver.contract.operations import GRAPHQL_ID
from mockserver.contract.shapes import described_objects, shape_of
from mockserver.faults.fault import Fault
from mockserver.faults.kind import CarryOut, ReplyKind, Site, Wire, declare


@declare
class PartialData(ReplyKind):
    """Fails one field of a GraphQL query: it is null, and `errors` says why. Any other reply stays as it is."""

    name, title = "partial_data", "Send a GraphQL error beside partial data"

    def tries(self, site: Site) -> Iterable[dict[str, Any]]:
        return [{}] if site.is_graphql and site.is_served else []

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply, operation = await carry_out(), wire.exchange.operation
        if operation and operation.id == GRAPHQL_ID and (schema := operation.reply_schema(reply.status)):
            value = orjson.loads(reply.body)
            if value["data"]:
                path = _fail_a_field(schema, value)
                error = {"message": "Internal error", "path": path, "extensions": {"code": "INTERNAL_ERROR"}}
                reply = replace(reply, body=compact_json({**value, "errors": [*value.get("errors", ()), error]}))
        await wire.send(reply)


def _fail_a_field(schema: dict[str, Any], reply: dict[str, Any]) -> list[str | int]:
    """Take the outermost field that may be null, and give its path. With none, the failure takes all of `data`."""
    fields: list[tuple[list[Any], dict[str, Any]]] = [
        ([*place[1:], name], holder)
        for place, shape, holder in described_objects(schema, reply)
        for name, field in shape.properties.items()
        if holder.get(name) is not None and shape_of(field).is_nullable
    ]
    if not fields:
        first, reply["data"] = next(iter(reply["data"])), None
        return [first]
    fields.sort(key=lambda each: -len(each[0]))
    path, holder = fields[-1]
    holder[path[-1]] = None
    return list(path)
