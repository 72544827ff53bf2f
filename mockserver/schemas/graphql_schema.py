"""A user's GraphQL schema: reads it, and checks queries and canned values against it. Slow to import."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import graphql
import orjson
from graphql import GraphQLError, GraphQLList, GraphQLNonNull, GraphQLSchema
from msgspec import Struct

from mockserver.contract.operations import GRAPHQL_ID, GRAPHQL_TEMPLATE, Operation, Schema
from mockserver.contract.shapes import Location
from mockserver.schemas.errors import BadSchema, Misfit
from mockserver.text import did_you_mean, shorten, show

# The service's limits. It counts a field at the top as depth 0, and leaves introspection out.
MOST_DEPTH, MOST_ALIASES, MOST_TOKENS = 15, 30, 2000
# The mock's own: on a query's text, and on its fields with the fragments written out.
MOST_CHARACTERS, MOST_FIELDS = 100_000, 10_000

_AGAIN = "Give the SDK's graphql/schema.graphql, or the service's answer to an introspection query."
_BODY = Schema(
    {
        "type": "object",
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "minLength": 1},
            "operationName": {"type": ["string", "null"]},
            "variables": {"type": ["object", "null"]},
            "extensions": {"type": ["object", "null"]},
        },
    },
    is_required=True,
)
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("String", "ID", "Date", "DateTime"), (str,)),
    "Int": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
}


def _operation(data: dict[str, Any]) -> Operation:
    """The endpoint, as an operation whose reply has this schema for its `data`."""
    reply = {"type": "object", "x-selection": True, "required": ["data"], "properties": {"data": data}}
    return Operation(
        id=GRAPHQL_ID,
        method="POST",
        template=GRAPHQL_TEMPLATE,
        path_parameters={"graph_id": Schema({"type": "string"}, is_required=True)},
        query_parameters={},
        body=_BODY,
        responses={"200": {"content": {"application/json": {"schema": reply}}}},
        is_public=False,
        takes_query_token=False,
        is_open_ended=False,
        is_made_up=True,
    )


ENDPOINT = _operation({})


class PreparedQuery(Struct, frozen=True):
    """A request's query: ready to run, or else with the errors that refuse it."""

    operation: Operation = ENDPOINT
    document: graphql.DocumentNode | None = None
    errors: tuple[GraphQLError, ...] = ()
    is_write: bool = False


class GraphQL:
    """A schema, from its definition or from the answer to an introspection query. Raises BadSchema."""

    def __init__(self, text: str) -> None:
        try:
            self.schema = _built(text)
            errors = graphql.validate_schema(self.schema)
        except GraphQLError as error:
            errors = [error]
        except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
            raise BadSchema(f"not a GraphQL schema: {shorten(str(error), 200).rstrip('.')}", _AGAIN) from None
        if errors:
            line = errors[0].locations[0].line if errors[0].locations else None
            raise BadSchema(
                f"not a valid GraphQL schema: {shorten(errors[0].message, 200).rstrip('.')}", _AGAIN, line=line
            )
        self._prepared = lru_cache(maxsize=256)(self._prepare)

    def query(self, body: Any) -> PreparedQuery:
        """The query in a request's body, which may hold anything."""
        if not _BODY.validator.is_valid(body):
            return PreparedQuery()
        name = body.get("operationName") or None
        if len(body["query"]) + len(name or "") > MOST_CHARACTERS:
            return PreparedQuery(errors=(GraphQLError(f"The query has more than {MOST_CHARACTERS:,} characters."),))
        return self._prepared(body["query"], name)

    def _prepare(self, text: str, name: str | None) -> PreparedQuery:
        try:
            document = graphql.parse(text, max_tokens=MOST_TOKENS)
            if errors := graphql.validate(self.schema, document):
                return PreparedQuery(errors=tuple(errors))
            chosen = graphql.get_operation_ast(document, name)
            if chosen is None or (root := getattr(self.schema, f"{chosen.operation.value}_type")) is None:
                return PreparedQuery(document=document)  # running it gives the error
            data = _Selections(self.schema, document, chosen).checked(root)
        except GraphQLError as error:
            return PreparedQuery(errors=(error.with_traceback(None),))
        except RecursionError:
            return PreparedQuery(errors=(GraphQLError("The query is nested too deep."),))
        return PreparedQuery(_operation(data), document, is_write=chosen.operation is graphql.OperationType.MUTATION)

    def value_misfits(self, key: str, value: Any) -> Iterator[Misfit]:
        """What is wrong with a scenario's value for `Type` or `Type.field`."""
        name, dot, field = key.partition(".")
        types = {each: kind for each, kind in self.schema.type_map.items() if graphql.is_object_type(kind)}
        if name not in types or name.startswith("__"):
            remedy = did_you_mean(name, types, "Write Type or Type.field.")
            yield Misfit((), f"the GraphQL schema has no object type {show(name)}", remedy)
        else:
            found = self._misfits(GraphQLNonNull(types[name]), {field: value} if dot else value, ())
            yield from (each._replace(place=each.place[len(dot) :]) for each in found)

    def reply_misfits(self, reply: Any) -> Iterator[Misfit]:
        """What is wrong with a canned reply. Which fields it should have is for the query to say."""
        if not isinstance(reply, dict) or not (isinstance(reply.get("data"), dict) or reply.get("errors")):
            yield Misfit((), "a GraphQL reply has data or errors", "Write {data: {...}}.")
        elif isinstance(data := reply.get("data"), dict):
            roots = filter(None, (self.schema.query_type, self.schema.mutation_type))
            root = max(roots, key=lambda each: len(each.fields.keys() & data.keys()))
            yield from self._misfits(root, data, ("data",))

    def _misfits(self, kind: Any, value: Any, place: Location) -> Iterator[Misfit]:
        inner = graphql.get_nullable_type(kind)
        if isinstance(inner, GraphQLList) and isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._misfits(inner.of_type, item, (*place, index))
        elif graphql.is_composite_type(inner) and isinstance(value, dict):
            inner = concrete_type(self.schema, inner, value)
            fields = getattr(inner, "fields", {})
            for name, item in value.items():
                if name in fields:
                    yield from self._misfits(fields[name].type, item, (*place, name))
                elif not name.startswith("__"):
                    remedy = did_you_mean(name, fields, f"Its fields are: {shorten(', '.join(fields), 200)}.")
                    yield Misfit((*place, name), f"{inner} has no field {show(name)}", remedy, is_unknown_key=True)
        elif not is_leaf_of(kind, value):
            yield Misfit(place, f"{show(value)} is not of the type {kind}", "The service would never send this.")


def _built(text: str) -> GraphQLSchema:
    if not text.lstrip().startswith("{"):
        return graphql.build_schema(text)
    answer = orjson.loads(text)
    return graphql.build_client_schema(answer.get("data", answer))


def concrete_type(schema: GraphQLSchema, kind: Any, value: dict[str, Any]) -> Any:
    """The object type of a canned value: the one that it names, or else the one with most of its fields."""
    options = schema.get_possible_types(kind) if graphql.is_abstract_type(kind) else [kind]
    return max(
        options,
        key=lambda each: (each.name == value.get("__typename"), len(each.fields.keys() & value.keys())),
        default=kind,
    )


def is_leaf_of(kind: Any, value: Any) -> bool:
    """Whether a type allows a value that holds no object to fill in: null, a scalar or a list of them."""
    if value is None:
        return not isinstance(kind, GraphQLNonNull)
    kind = graphql.get_nullable_type(kind)
    if isinstance(kind, GraphQLList):
        return isinstance(value, list) and all(is_leaf_of(kind.of_type, each) for each in value)
    if graphql.is_enum_type(kind):
        return isinstance(value, str) and value in kind.values
    if kind.name not in _JSON_TYPES:
        return bool(graphql.is_scalar_type(kind))
    if type(value) not in _JSON_TYPES[kind.name]:
        return False
    try:
        {"Date": date.fromisoformat, "DateTime": datetime.fromisoformat}.get(kind.name, str)(value)
    except ValueError:
        return False
    return bool(kind.name != "Int" or -(2**31) <= value < 2**31)


class _Selections:
    """Holds a valid query to the limits, and gives the JSON Schema of its data, which faults go by."""

    def __init__(self, schema: GraphQLSchema, document: Any, chosen: graphql.OperationDefinitionNode) -> None:
        self._schema, self._document, self._chosen = schema, document, chosen
        self._fragments = {
            each.name.value: each for each in document.definitions if isinstance(each, graphql.FragmentDefinitionNode)
        }
        self._fields = 0

    def checked(self, root: Any) -> dict[str, Any]:
        if (aliases := sum(map(_aliases_in, self._document.definitions))) > MOST_ALIASES:
            raise GraphQLError(f"{aliases} aliases found. Allowed: {MOST_ALIASES}")
        return self._object([(root, self._chosen.selection_set)], 0)

    def _object(self, selected: list[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        if depth > MOST_DEPTH:
            name = self._chosen.name.value if self._chosen.name else "anonymous"
            raise GraphQLError(f"'{name}' exceeds maximum operation depth of {MOST_DEPTH}")
        by_key: dict[str, list[tuple[Any, Any]]] = {}  # each field's type and selections
        fragments = dict(self._fragments)
        for owner, selections in selected:
            for node in selections.selections:
                self._fields += 1
                if not isinstance(node, graphql.FieldNode):
                    if part := node if hasattr(node, "selection_set") else fragments.pop(node.name.value, None):
                        on = part.type_condition and self._schema.get_type(part.type_condition.name.value)
                        selected.append((on or owner, part.selection_set))
                elif not node.name.value.startswith("__"):
                    kind = owner.fields[node.name.value].type
                    by_key.setdefault((node.alias or node.name).value, []).append((kind, node.selection_set))
        if self._fields > MOST_FIELDS:
            raise GraphQLError(f"The query has more than {MOST_FIELDS:,} fields, with its fragments written out.")
        properties = {key: self._value(each[0][0], each, depth) for key, each in by_key.items()}
        return {"type": "object", "x-selection": True, "required": list(properties), "properties": properties}

    def _value(self, kind: Any, uses: list[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        inner = graphql.get_nullable_type(kind)
        schema: dict[str, Any] = {}
        if isinstance(inner, GraphQLList):
            schema = {"type": "array", "items": self._value(inner.of_type, uses, depth)}
        elif graphql.is_composite_type(inner):
            schema = self._object([(graphql.get_named_type(each), selections) for each, selections in uses], depth + 1)
        return schema if isinstance(kind, GraphQLNonNull) else {"anyOf": [schema, {"type": "null"}]}


def _aliases_in(node: Any) -> int:
    inner = node.selection_set.selections if getattr(node, "selection_set", None) else ()
    return bool(getattr(node, "alias", None)) + sum(map(_aliases_in, inner))
