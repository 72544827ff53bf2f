"""Runs a GraphQL query on made-up values. Slow to import."""

from collections.abc import Callable
from typing import Any

import graphql
from graphql import GraphQLError, GraphQLList, GraphQLNonNull
from msgspec.structs import replace

from mockserver.schemas import plausible
from mockserver.schemas.errors import CantMakeUp
from mockserver.schemas.graphql_schema import GraphQL, PreparedQuery, concrete_type, is_leaf_of
from mockserver.schemas.spots import MOST_VALUES, UNSET, Record, Spot
from mockserver.text import shorten

_MOST_ITEMS = 1000  # the service's bound on `limit`
_FORMATS = {"Date": "date", "DateTime": "date-time", "Time": "time", "UUID": "uuid"}


class _TooLarge(BaseException):
    """Ends the whole query. graphql-core would take an Exception for one field's error, and go on."""


def run_query(
    api: GraphQL, query: PreparedQuery, body: dict[str, Any], spot: Spot, is_signed_in: bool
) -> dict[str, Any]:
    """The reply's JSON. Without a credential only introspection works, as on the service."""
    if query.document is None:
        return {"data": None, "errors": [each.formatted for each in query.errors]}
    resolver = _Resolver(api.schema, spot, is_signed_in)
    try:
        result = graphql.execute_sync(
            api.schema,
            query.document,
            variable_values=body.get("variables"),
            operation_name=body.get("operationName") or None,
            field_resolver=resolver.field,
            type_resolver=lambda record, *_: record.type_name,
            middleware=[resolver.count],
        )
    except _TooLarge:
        raise CantMakeUp(f"it would have more than {MOST_VALUES:,} values") from None
    return dict(result.formatted)


class _Resolver:
    def __init__(self, schema: graphql.GraphQLSchema, spot: Spot, is_signed_in: bool) -> None:
        self._schema, self._top, self._is_signed_in = schema, spot, is_signed_in
        self._count = 0

    def count(self, resolve: Callable[..., Any], /, *place: Any, **arguments: Any) -> Any:
        self._spend(1)
        return resolve(*place, **arguments)

    def _spend(self, count: int) -> None:
        self._count += count
        if self._count > MOST_VALUES:
            raise _TooLarge

    def field(self, record: Record | None, info: Any, /, **arguments: Any) -> Any:
        if not self._is_signed_in:
            raise GraphQLError("Authentication required", extensions={"code": "UNAUTHENTICATED"})
        field = info.parent_type.fields[info.field_name]
        declared = field.args
        _check(arguments, declared)
        spot = (record or Record(self._top, info.parent_type.name, ())).field(info.field_name)
        if declared or record is None:
            # The fields of a mutation's input are what its result tells of.
            inputs = {
                name: value for each in arguments.values() if isinstance(each, dict) for name, value in each.items()
            }
            spot = spot.asked({**inputs, **arguments}, declared)
        return self._value(info.return_type, spot, field.description or "")

    def _value(self, kind: Any, spot: Spot, description: str) -> Any:
        for value in spot.wanted if spot.pinned is UNSET else (spot.pinned,):
            if is_leaf_of(kind, value):
                return value
        inner, named = graphql.get_nullable_type(kind), graphql.get_named_type(kind)
        should_end = spot.pinned is UNSET and spot.is_deep_in(named.name)
        if isinstance(inner, GraphQLList):
            page = replace(spot.page, total=len(spot.pinned)) if isinstance(spot.pinned, list) else spot.page
            indexes = range(0) if should_end else range(2) if graphql.is_leaf_type(named) else page.indexes
            self._spend(len(indexes))
            return [self._value(inner.of_type, item, description) for item in spot.items(indexes)]
        if graphql.is_leaf_type(inner):
            return _leaf(inner, spot, description)
        if should_end and not isinstance(kind, GraphQLNonNull):
            return None
        if isinstance(spot.pinned, dict):
            inner = concrete_type(self._schema, inner, spot.pinned)
        elif graphql.is_abstract_type(inner):
            inner = spot.random().choice(self._schema.get_possible_types(inner))
        return Record(spot, inner.name, inner.fields)


def _check(arguments: dict[str, Any], declared: dict[str, graphql.GraphQLArgument]) -> None:
    """The service's checks that its schema doesn't state."""
    for name, value in arguments.items():
        kind = graphql.get_nullable_type(declared[name].type)
        if str(kind) in ("Date", "DateTime") and not is_leaf_of(kind, value):
            raise GraphQLError(f'Value cannot represent a {kind}: "{shorten(str(value))}".')
    limit, offset = arguments.get("limit"), arguments.get("offset")
    if isinstance(limit, int) and not 1 <= limit <= _MOST_ITEMS:
        raise GraphQLError(f"limit must be between 1 and {_MOST_ITEMS}", extensions={"code": "INVALID_PAGINATION"})
    if isinstance(offset, int) and offset < 0:
        raise GraphQLError("offset must be >= 0", extensions={"code": "INVALID_PAGINATION"})


def _leaf(kind: Any, spot: Spot, description: str) -> Any:
    random = spot.random()
    if graphql.is_enum_type(kind):
        return random.choice(list(kind.values))
    match kind.name:
        case "Int":
            return round(plausible.number(spot.name, random))
        case "Float":
            return plausible.number(spot.name, random)
        case "Boolean":
            return plausible.boolean(spot.name, random)
        case "JSON":
            return {}
    return spot.text(_FORMATS.get(kind.name), description, random)
