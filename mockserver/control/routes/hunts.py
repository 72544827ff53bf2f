"""The routes by which a driver in any language hunts a client. The engine is loaded only when one is started."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.responses import FileResponse, Response

from mockserver.control.document import body_schema
from mockserver.control.routes import Call, route
from mockserver.control.steering import checked
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.skipping import settle, skip

if TYPE_CHECKING:
    from mockserver.control.remote_hunt import RemoteHunt

PAGE_SCRIPT = Path(__file__).parent.with_name("page.js")
_MEDIA_TYPES = {"junit": "application/xml", "html": "text/html", "json": "application/json"}


def _body(call: Call, name: str) -> dict[str, Any]:
    schema = body_schema(name)
    return checked(call.body, schema["properties"], *schema.get("required", ()))


def _hunt(call: Call) -> "RemoteHunt":
    from mockserver.control.remote_hunt import no_such_hunt

    if (hunt := call.commands.hunts.get(call.path["id"])) is None:
        raise no_such_hunt(call.path["id"])
    return hunt


@route("startHunt")
def start(call: Call) -> Any:
    from mockserver.control.remote_hunt import MOST_HUNTS, RemoteHunt

    hunts, sandboxes = call.commands.hunts, call.commands.sandboxes
    hunt = RemoteHunt(sandboxes, _body(call, "HuntSettings"), lambda name: hunts.pop(name, None))
    with sandboxes.lock:
        if len(hunts) < MOST_HUNTS:
            hunts[hunt.id] = hunt
            return {"id": hunt.id}
    hunt.close()
    raise ControlError(409, f"A server holds {MOST_HUNTS} hunts. Delete each once its report has been read.")


@route("getPageScript")
def page_script(call: Call) -> Any:
    return FileResponse(PAGE_SCRIPT, media_type="text/javascript")


@route("deleteHunt")
def delete(call: Call) -> Any:
    _hunt(call).close()
    return {"deleted": call.path["id"]}


@route("takeCase")
def take(call: Call) -> Any:
    return _hunt(call).take()


@route("skipWait")
async def skip_wait(call: Call) -> Any:
    sandbox, wait = _hunt(call).sandbox_of(call.path["case"]), _body(call, "Wait")
    if not (unanswered := int(wait.get("unanswered", 0))):
        await skip(sandbox, 0)  # a client that waits for no reply has no news to take in
    return {"skipped": await skip(sandbox, wait["seconds"], unanswered), "requests": sandbox.journal.total}


@route("endCase")
async def end(call: Call) -> Any:
    from msgspec import convert

    from mockserver.hunt.observation import Ending

    hunt, case = _hunt(call), call.path["case"]
    ending = convert(await asyncio.to_thread(_body, call, "Ending"), Ending, strict=False)
    await settle(hunt.sandbox_of(case), call.commands.sandboxes.lock)
    await asyncio.to_thread(hunt.end, case, ending)
    return {"ended": case}


@route("getHuntReport")
def report(call: Call) -> Any:
    from mockserver.reports.formats import render, step_summary

    found, form = _hunt(call).report(), call.query.get("format", "json")
    text = step_summary(found) if form == "summary" else render(found, form) + "\n"
    return Response(text, media_type=_MEDIA_TYPES.get(form, "text/plain"))


@route("updateAccepted")
def update_accepted(call: Call) -> Any:
    from mockserver.control.remote_hunt import entries_of

    file = _body(call, "AcceptedFile")
    return {**file, "text": _hunt(call).report(entries_of(file)).updated_accepted()}
