"""How a route is declared, and the check that the declarations and the contract agree."""

import pkgutil
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cache
from importlib import import_module

from msgspec import Struct

from mockserver.api import routes as route_modules
from mockserver.api.auth import Auth
from mockserver.api.context import RequestContext
from mockserver.contract.operations import Operation, operations
from mockserver.contract.reply import Reply
from mockserver.contract.violations import Violation
from mockserver.faults.fault import Group
from mockserver.simulation.rate_limits import Bucket
from mockserver.simulation.refusal import Refusal

Handler = Callable[[RequestContext], Awaitable[Reply]]
Refusals = Mapping[int, Callable[[RequestContext], Refusal]]
OnInvalid = Callable[[RequestContext, list[Violation]], Refusal | None]


class Route(Struct, frozen=True):
    """Everything that the pipeline knows of one operation, besides its contract."""

    operation_id: str
    handler: Handler
    auth: Auth
    bucket: Bucket | None
    group: Group | None
    refusals: Refusals
    on_invalid: OnInvalid | None


DECLARED: list[Route] = []


def route(
    *operation_ids: str,
    auth: Auth,
    bucket: Bucket | None,
    group: Group | None = None,
    refusals: Refusals | None = None,
    on_invalid: OnInvalid | None = None,
) -> Callable[[Handler], Handler]:
    """Declare the handler of one or more operations of the contract.

    `bucket` is the rate limit that it counts against. `group` is a name that faults have for it, besides its id.
    `refusals` words an injected status as this route would. `on_invalid` may give a refusal in place of the 422.
    """

    def declare(handler: Handler) -> Handler:
        DECLARED.extend(Route(each, handler, auth, bucket, group, refusals or {}, on_invalid) for each in operation_ids)
        return handler

    return declare


def refusal(status: int, detail: str) -> Callable[[RequestContext], Refusal]:
    """An entry of a route's `refusals` that is the same for every request."""
    return lambda request: Refusal(status, detail)


@cache
def routes() -> dict[str, Route]:
    """Every route, by operation id. An app calls this as it starts."""
    for module in pkgutil.iter_modules(route_modules.__path__):
        import_module(f"{route_modules.__name__}.{module.name}")
    if problems := list(disagreements(DECLARED, operations())):
        raise RuntimeError("\n".join(["The routes and the contract disagree.", *problems]))
    return {each.operation_id: each for each in DECLARED}


def disagreements(declared: list[Route], contract: Mapping[str, Operation]) -> Iterator[str]:
    ids = [each.operation_id for each in declared]
    yield from (f"{name} needs one @route, and has {ids.count(name)}." for name in contract if ids.count(name) != 1)
    for each in declared:
        operation = contract.get(each.operation_id)
        if operation is None:
            yield f"{each.operation_id} is not an operation of contract/openapi.yaml."
        elif operation.is_public == each.auth.needs_credential:
            yield f"{operation.id} must have auth=PUBLIC if, and only if, the contract gives it `security: []`."
        elif ("graph_id" in operation.path_parameters) != each.auth.guards_graph:
            yield f"{operation.id} must have an auth that guards the graph if, and only if, its path names a graph."
    groups = {each.group for each in declared}
    yield from (f"No route is in the fault group {group}." for group in Group if group not in groups)
