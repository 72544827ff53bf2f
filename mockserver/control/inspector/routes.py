"""The page's routes. Reading them moves no run and adds nothing to the journal."""

from dataclasses import asdict
from typing import Any

from mockserver.control import views
from mockserver.control.commands import spec_from
from mockserver.control.inspector.history import audit_page, find_run
from mockserver.control.inspector.replay import LONGEST_BODY, Replay
from mockserver.control.inspector.sandboxes import scenario_text, spec_like, users_of
from mockserver.control.inspector.traffic import Search, refused_preflights, search_traffic
from mockserver.control.inspector.uploads import Upload
from mockserver.control.routes import Call, Handler
from mockserver.sandboxes.errors import ControlError
from mockserver.text import show
from mockserver.traffic.records import record_of


def make_sandbox(call: Call) -> Any:
    """As a PUT does, but it replaces no sandbox. With `like`, it takes the scenario of that sandbox."""
    # The name is in the query, where a bad one such as "a/b" or ".." arrives whole and can be explained.
    name, sandboxes, spec = call.query.get("name", ""), call.commands.sandboxes, spec_from(call.body)
    if name in sandboxes.by_name:
        raise ControlError(409, f"The name {show(name)} is taken. Choose another.")
    if like := call.query.get("like"):
        spec = spec_like(sandboxes.open(like), spec.overrides)
    return call.commands.put(name, spec)


def open_files(call: Call) -> Any:
    """Makes a `sandbox` of the files in the body, unless some that they use are `missing`."""
    upload, sandboxes = Upload(call.content), call.commands.sandboxes
    if missing := upload.missing():
        return {"missing": missing}
    name = upload.free_name(sandboxes)
    call.commands.put(name, upload.spec(sandboxes.loader))
    return {"sandbox": name}


def read_sandbox(call: Call) -> Any:
    with call.commands.using(call.name) as sandbox:
        return {**views.sandbox_state(sandbox), **users_of(sandbox)}


def read_scenario(call: Call) -> Any:
    sandboxes = call.commands.sandboxes
    return {"yaml": scenario_text(sandboxes.open(call.name).spec.scenario, sandboxes.loader)}


def read_run(call: Call) -> Any:
    with call.commands.using(call.name) as sandbox:
        return find_run(sandbox, call.query.get("id", ""), call.query.get("graph"))


def read_audit(call: Call) -> Any:
    with call.commands.using(call.name) as sandbox:
        return audit_page(sandbox, call.query.get("graph", ""), call.query)


def read_traffic(call: Call) -> Any:
    search = Search(
        run=call.query.get("run"),
        call=call.query.get("call"),
        only=call.query.get("only"),
        last=call.count("last") or 1,
        up_to=call.count("up_to"),
        include=call.count("include"),
        following=frozenset(call.query.get("following", "").split(",")),
    )
    with call.commands.using(call.name) as sandbox:
        snapshot = sandbox.journal.snapshot()
    return search_traffic(snapshot, search)


def read_preflights(call: Call) -> Any:
    """A preflight carries no credential, so it lands where requests go that name no sandbox."""
    name = call.commands.sandboxes.unsuffixed
    with call.commands.using(name) as sandbox:
        exchanges = sandbox.journal.exchanges()
    return {"sandbox": name, "refused": refused_preflights(exchanges)}


def read_request(call: Call) -> Any:
    """`request` is null if the journal doesn't have that number."""
    number = call.count("number")
    with call.commands.using(call.name) as sandbox:
        exchange = next((each for each in sandbox.journal.exchanges() if each.number == number), None)
        if exchange is None:
            return {"request": None}
        replay = Replay(exchange, sandbox.service.simulation.sessions).as_json()
    record = record_of(exchange, LONGEST_BODY + 1)
    reply = record.reply or ""
    shown = {"body": None, "reply": reply[:LONGEST_BODY], "is_reply_whole": len(reply) <= LONGEST_BODY}
    return {"request": {**asdict(record), **shown, "replay": replay}}


_SANDBOX = "/inspector/sandboxes/{name}"
INSPECTOR_ROUTES: dict[str, dict[str, Handler]] = {
    "/inspector/sandboxes": {"POST": make_sandbox},
    "/inspector/files": {"POST": open_files},
    "/inspector/preflights": {"GET": read_preflights},
    _SANDBOX: {"GET": read_sandbox},
    f"{_SANDBOX}/scenario": {"GET": read_scenario},
    f"{_SANDBOX}/run": {"GET": read_run},
    f"{_SANDBOX}/audit": {"GET": read_audit},
    f"{_SANDBOX}/traffic": {"GET": read_traffic},
    f"{_SANDBOX}/request": {"GET": read_request},
}
