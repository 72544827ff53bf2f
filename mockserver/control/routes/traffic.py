"""The routes that give a sandbox's traffic, and check it."""

import asyncio
from typing import Any

from starlette.responses import Response

from mockserver import real_time
from mockserver.control.commands import too_few_requests
from mockserver.control.routes import Call, route
from mockserver.sandboxes.errors import ControlError
from mockserver.traffic.formats import as_json, render
from mockserver.traffic.rules import check_rule_names

_WAIT_SECONDS = 10
_MEDIA_TYPES = {"text": "text/plain", "junit": "application/xml"}


@route("listRequests")
async def list_requests(call: Call) -> Any:
    if count := call.query.get("wait_for"):
        await _wait_for_requests(call, count)
    last, body_limit = call.query.get("last"), call.query.get("body_limit")
    requests, dropped = await asyncio.to_thread(call.commands.requests, call.name, last, body_limit)
    return {"requests": requests, "dropped": dropped}


async def _wait_for_requests(call: Call, count: int) -> None:
    """Not in a thread, as a few such waits would take them all."""
    sandbox = await asyncio.to_thread(call.commands.sandboxes.open, call.name)
    deadline = real_time.monotonic() + _WAIT_SECONDS
    with call.commands.counting_requests(sandbox, call.connection.wake) as total:
        while total() < count and not call.connection.gone:
            if (left := deadline - real_time.monotonic()) <= 0:
                raise too_few_requests(total(), count, _WAIT_SECONDS)
            await call.connection.wait(max(left, 0.001))


@route("getFindings")
def findings(call: Call) -> Any:
    enable, ignore = call.query.get("enable", []), call.query.get("ignore", [])
    try:
        check_rule_names([*enable, *ignore])
    except ValueError as error:
        raise ControlError(422, str(error)) from None
    report = call.commands.report(call.name).select(enable=enable, ignore=ignore)
    strict, form = call.query.get("strict", False), call.query.get("format", "json")
    if form == "json":
        return as_json(report, strict)
    return Response(render(report, form, strict) + "\n", media_type=_MEDIA_TYPES[form])


@route("getHar")
def har(call: Call) -> Any:
    return call.commands.har(call.name)
