"""Records ordinary writes and Cypher queries, as a scenario's `writes` and `queries`."""

from collections.abc import Iterator
from typing import Any

from mockserver.proxy.parts import ODD_SHAPE, Fields, LeftOut, Observed, list_of
from mockserver.proxy.turns import Turns

_MOST_REFUSED = 200
_ENVELOPE = Fields({"operationId": "string", "status": {"const": "completed"}})
_ERROR = Fields({"detail": {"type": "string", "minLength": 1}})
_QUERY = Fields({"query": "string"}, parameters="object")
_ROWS = Fields({}, data=list_of("object"), rows=list_of("object"))


class RecordedWrites:
    """The `writes` of a recording. They replay through the simulation, so each makes its audit entry again."""

    def __init__(self, turns: Turns) -> None:
        self.turns = turns
        self.ids: set[str] = set()  # the operation and request ids by which their audit entries are known
        self.refused: dict[str, dict[str, str]] = {}  # a rule by the path, for each write that somebody was refused

    def take_refusal(self, path: str) -> None:
        """A write that is only ever refused must still be declared, or its replay would be a 404."""
        if len(self.refused) < _MOST_REFUSED:
            self.refused[path] = _route(path)

    def take(self, seen: Observed) -> bool:
        """Returns False for a success that a rule can't script, such as a write that goes on in the background."""
        operation_ids = []
        if seen.status == 200 and _ENVELOPE.fits(seen.reply):
            if seen.reply.get("idempotentReplay"):
                return True
            answer, operation_ids = {"result": seen.reply.get("result")}, [seen.reply["operationId"]]
        elif seen.status < 300:
            return False
        elif seen.status in (400, 404, 409) and _ERROR.fits(seen.reply):
            if "Idempotency-Key" in seen.reply["detail"]:  # the simulation finds this conflict itself
                return True
            answer = {"error": {"status": seen.status, "detail": seen.reply["detail"]}}
        else:
            return True
        when: dict[str, Any] = {"graph": seen.graph_id}
        if isinstance(seen.request, dict):
            when["body"] = {key: value for key, value in _read_fields(seen) if value is not None}
        self.turns.add(seen, _route(seen.path), when, answer)
        self.ids.update(operation_ids, seen.reply_headers.get("x-request-id", ()))
        return True


def _route(path: str) -> dict[str, str]:
    segments = path.split("/")
    return {"operation": segments[-1], "family": "graph" if segments[1] == "v1" else segments[2]}


def _read_fields(seen: Observed) -> Iterator[tuple[str, Any]]:
    """The fields of a write's body that reach the simulation: of a built-in operation, only those that it knows."""
    operation = seen.exchange.operation
    known = operation.body.shape.properties if operation and operation.body and not operation.is_open_ended else None
    return ((key, value) for key, value in seen.request.items() if known is None or key in known)


def take_query(seen: Observed, turns: Turns) -> None:
    if seen.status == 400 and _ERROR.fits(seen.reply):
        answer: dict[str, Any] = {"error": {"detail": seen.reply["detail"]}}
    elif seen.status < 300:
        answer = {"rows": _rows(seen)}
    else:
        return
    asked = _QUERY.check(seen.request)
    when = {"query": {"equals": asked["query"]}, "graph": seen.graph_id, "parameters": asked.get("parameters") or {}}
    turns.add(seen, {}, when, answer)


def _rows(seen: Observed) -> list[dict[str, Any]]:
    """From one JSON object, or from the pieces that the service streams a large result in."""
    pieces = [_ROWS.check(piece) for piece in ([data for _, data in seen.events] or [seen.reply])]
    if any("error" in piece for piece in pieces) or not any("rows" in piece or "data" in piece for piece in pieces):
        raise LeftOut(ODD_SHAPE)
    return [row for piece in pieces for row in piece.get("rows") or piece.get("data") or ()]
