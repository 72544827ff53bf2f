"""The routes that make and steer sandboxes."""

from typing import Any

from mockserver.control.commands import spec_from
from mockserver.control.routes import Call, route
from mockserver.sandboxes.sandbox import DEFAULT


@route("listSandboxes")
def list_sandboxes(call: Call) -> Any:
    sandboxes = call.commands.sandboxes
    with sandboxes.lock:
        return {
            "sandboxes": call.commands.list_sandboxes(),
            "served": sandboxes.by_name[DEFAULT].scenario.name,
            "reloads": sandboxes.reloads,
            "reload_error": sandboxes.reload_error and str(sandboxes.reload_error),
        }


@route("getSandbox")
def read_sandbox(call: Call) -> Any:
    return call.commands.state(call.name)


@route("putSandbox")
def put_sandbox(call: Call) -> Any:
    return call.commands.put(call.name, spec_from(call.body))


@route("deleteSandbox")
def delete_sandbox(call: Call) -> Any:
    call.commands.delete(call.name)
    return {"deleted": call.name}


@route("resetSandbox")
def reset(call: Call) -> Any:
    return call.commands.reset(call.name)


@route("advanceClock")
def advance(call: Call) -> Any:
    return call.commands.advance(call.name, call.body)


@route("releaseRuns")
def release(call: Call) -> Any:
    return {"released": call.commands.release(call.name, call.body)}


@route("listRuns")
def list_runs(call: Call) -> Any:
    return {"runs": call.commands.runs(call.name, call.query.get("last"))}


@route("addRun")
def add_run(call: Call) -> Any:
    return call.commands.add_rule(call.name, "run", call.body)


@route("getRun")
def read_run(call: Call) -> Any:
    return call.commands.run(call.name, call.path["id"])


@route("addWrite")
def add_write(call: Call) -> Any:
    return call.commands.add_rule(call.name, "write", call.body)


@route("addQuery")
def add_query(call: Call) -> Any:
    return call.commands.add_rule(call.name, "query", call.body)


@route("addAuditEntry")
def add_audit_entry(call: Call) -> Any:
    return {"entries": call.commands.add_audit_entry(call.name, call.body)}


@route("setBalance")
def set_balance(call: Call) -> Any:
    return call.commands.set_balance(call.name, call.body)


@route("revokeCredential")
def revoke(call: Call) -> Any:
    return call.commands.revoke(call.name, call.body)


@route("addFault")
def add_fault(call: Call) -> Any:
    return call.commands.add_fault(call.name, call.body)


@route("removeFault")
def remove_fault(call: Call) -> Any:
    return call.commands.remove_fault(call.name, call.path["id"])
