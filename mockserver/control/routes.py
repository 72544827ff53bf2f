"""The JSON routes under /_mock. Each is a plain function that runs in a thread and returns the reply's body."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mockserver import __version__
from mockserver.contract.json_text import BadJSON, InexactJSON, parse_exact_json
from mockserver.control.commands import Commands, spec_from
from mockserver.faults.choices import menus
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.schema import scenario_schema
from mockserver.text import show
from mockserver.traffic.formats import as_json


@dataclass(frozen=True, slots=True)
class Call:
    """One request to the control API."""

    commands: Commands
    path: Mapping[str, str]
    query: Mapping[str, str]
    content: bytes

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
        text = self.query.get(parameter)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
            raise ControlError(422, f"{parameter}: {show(text)} is not allowed. Write a whole number from 1.")
        return None if text is None else int(text)


Handler = Callable[[Call], Any]
ROUTES: dict[str, dict[str, Handler]] = defaultdict(dict)  # by path and method
_SANDBOX = "/sandboxes/{name}"


def _route(method: str, path: str) -> Callable[[Handler], Handler]:
    return lambda handler: ROUTES[path].setdefault(method, handler)


@_route("GET", "/health")
def health(call: Call) -> Any:
    return {"status": "ok", "version": __version__}


@_route("GET", "/scenario.schema.json")
def schema(call: Call) -> Any:
    return scenario_schema()


@_route("GET", "/faults")
def fault_menus(call: Call) -> Any:
    return menus()


@_route("GET", "/scenarios")
def list_scenarios(call: Call) -> Any:
    return {"scenarios": call.commands.scenarios()}


@_route("GET", "/scenarios/{name}")
def read_scenario(call: Call) -> Any:
    return {"name": call.name, "yaml": call.commands.scenario_text(call.name)}


@_route("GET", "/sandboxes")
def list_sandboxes(call: Call) -> Any:
    sandboxes = call.commands.sandboxes
    with sandboxes.lock:
        return {
            "sandboxes": call.commands.list_sandboxes(),
            "served": sandboxes.by_name[DEFAULT].scenario.name,
            "reloads": sandboxes.reloads,
            "reload_error": sandboxes.reload_error and str(sandboxes.reload_error),
        }


@_route("GET", _SANDBOX)
def read_sandbox(call: Call) -> Any:
    return call.commands.state(call.name)


@_route("PUT", _SANDBOX)
def put_sandbox(call: Call) -> Any:
    return call.commands.put(call.name, spec_from(call.body))


@_route("DELETE", _SANDBOX)
def delete_sandbox(call: Call) -> Any:
    call.commands.delete(call.name)
    return {"deleted": call.name}


@_route("POST", f"{_SANDBOX}/reset")
def reset(call: Call) -> Any:
    return call.commands.reset(call.name)


@_route("POST", f"{_SANDBOX}/clock")
def advance(call: Call) -> Any:
    return call.commands.advance(call.name, call.body)


@_route("POST", f"{_SANDBOX}/release")
def release(call: Call) -> Any:
    return {"released": call.commands.release(call.name, call.body)}


@_route("GET", f"{_SANDBOX}/runs")
def list_runs(call: Call) -> Any:
    return {"runs": call.commands.runs(call.name, call.count("last"))}


@_route("POST", f"{_SANDBOX}/runs")
def add_run(call: Call) -> Any:
    return call.commands.add_run(call.name, call.body)


@_route("GET", f"{_SANDBOX}/runs/{{id}}")
def read_run(call: Call) -> Any:
    return call.commands.run(call.name, call.path["id"])


@_route("POST", f"{_SANDBOX}/writes")
def add_write(call: Call) -> Any:
    return call.commands.add_rule(call.name, "write", call.body)


@_route("POST", f"{_SANDBOX}/queries")
def add_query(call: Call) -> Any:
    return call.commands.add_rule(call.name, "query", call.body)


@_route("POST", f"{_SANDBOX}/audit")
def add_audit_entry(call: Call) -> Any:
    return {"entries": call.commands.add_audit_entry(call.name, call.body)}


@_route("POST", f"{_SANDBOX}/balance")
def set_balance(call: Call) -> Any:
    return call.commands.set_balance(call.name, call.body)


@_route("POST", f"{_SANDBOX}/revoke")
def revoke(call: Call) -> Any:
    return call.commands.revoke(call.name, call.body)


@_route("POST", f"{_SANDBOX}/faults")
def add_fault(call: Call) -> Any:
    return call.commands.add_fault(call.name, call.body)


@_route("DELETE", f"{_SANDBOX}/faults/{{id}}")
def remove_fault(call: Call) -> Any:
    return call.commands.remove_fault(call.name, call.path["id"])


@_route("GET", f"{_SANDBOX}/requests")
def list_requests(call: Call) -> Any:
    requests, dropped = call.commands.requests(call.name, call.count("last"), call.count("body_limit"))
    return {"requests": requests, "dropped": dropped}


@_route("GET", f"{_SANDBOX}/findings")
def findings(call: Call) -> Any:
    return as_json(call.commands.report(call.name))


@_route("GET", f"{_SANDBOX}/har")
def har(call: Call) -> Any:
    return call.commands.har(call.name)
