"""The JSON routes under /_mock.

To add a group of them, describe its operations in control/openapi.yaml and put their handlers in a new module of this
package, where they are found without being listed. A handler returns its reply's JSON, or a Response. It runs in a
thread, so that a large scenario or journal holds up no other request; one that waits for something is `async` instead.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from mockserver.api.connection import Connection
from mockserver.contract.json_text import BadJSON, InexactJSON, parse_exact_json
from mockserver.control.commands import Commands
from mockserver.control.parameters import read_count
from mockserver.sandboxes.errors import ControlError


@dataclass(frozen=True, slots=True)
class Call:
    """One request to the control API."""

    commands: Commands
    path: Mapping[str, str]
    query: Mapping[str, Any]  # checked and typed by the document; on the inspector's own routes, as it was sent
    content: bytes
    connection: Connection  # for an `async` handler to wait on
    root_path: str  # where the control API is mounted

    @property
    def name(self) -> str:
        return self.path["name"]

    @property
    def body(self) -> Any:
        try:
            return parse_exact_json(self.content or b"{}")
        except BadJSON as error:
            raise ControlError(400, f"The body is not valid JSON at character {error.position}: {error}.") from None
        except InexactJSON as error:
            raise ControlError(422, str(error)) from None

    def count(self, parameter: str) -> int | None:
        """A whole number from a query that the document doesn't describe."""
        return read_count(parameter, self.query[parameter]) if parameter in self.query else None


Handler = Callable[[Call], Any]
_HANDLERS: dict[str, Handler] = {}


def route(operation_id: str) -> Callable[[Handler], Handler]:
    """Declare the handler of one of the document's operations."""
    return lambda handler: _HANDLERS.setdefault(operation_id, handler)


def handlers() -> dict[str, Handler]:
    """Every handler, by its operation's id."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return _HANDLERS
