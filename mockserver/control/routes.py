"""The routes under /_mock."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mockserver import __version__
from mockserver.api.body import BodyReader
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.control.commands import Commands, spec_from
from mockserver.control.guard import Guard
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.schema import SCHEMA_FILE
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten, show
from mockserver.traffic.formats import as_json

_INSPECTOR = Path(__file__).parent.with_name("inspector")
_WAIT_SECONDS = 10
_SMALL_BODY = 1024  # read sooner than it is handed to a thread
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
}


class ControlApi:
    def __init__(self, commands: Commands, guard: Guard) -> None:
        self._commands, self._guard, self._body_reader = commands, guard, BodyReader()
        sandbox = "/sandboxes/{name}"
        table: list[tuple[str, str, Callable[[Request], Awaitable[Any]]]] = [
            ("/health", "GET", self._health),
            ("/scenarios", "GET", self._scenarios),
            ("/scenarios/{name}", "GET", self._scenario),
            ("/sandboxes", "GET", self._sandboxes),
            (sandbox, "GET PUT DELETE", self._sandbox),
            (f"{sandbox}/reset", "POST", lambda request: commands.reset(_name(request))),
            (f"{sandbox}/clock", "POST", self._clock),
            (f"{sandbox}/release", "POST", self._release),
            (f"{sandbox}/runs", "GET POST", self._runs),
            (f"{sandbox}/runs/{{id}}", "GET", lambda request: commands.run(_name(request), request.path_params["id"])),
            (f"{sandbox}/faults", "POST", self._faults),
            (f"{sandbox}/requests", "GET", self._requests),
            (f"{sandbox}/findings", "GET", self._findings),
            (f"{sandbox}/har", "GET", lambda request: commands.har(_name(request))),
        ]
        self._app = Starlette(
            routes=[
                Route("/", _file(_INSPECTOR / "index.html")),
                Route("/scenario.schema.json", _file(SCHEMA_FILE)),
                Mount("/static", StaticFiles(directory=_INSPECTOR)),
                *(Route(path, _json_endpoint(handler), methods=methods.split()) for path, methods, handler in table),
            ],
            exception_handlers=dict.fromkeys((ControlError, ScenarioError, HTTPException), _on_error),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        path = scope["path"].removeprefix("/_mock")
        is_public = scope["method"] in ("GET", "HEAD") and (path in ("/", "/health") or path.startswith("/static/"))
        try:
            self._guard.check(Headers(scope=scope), is_public=is_public)
        except ControlError as error:
            await _error_response(error)(scope, receive, send_guarded)
        else:
            await self._app(scope, receive, send_guarded)

    async def _body(self, request: Request, convert: Callable[[Any], Any] = lambda body: body) -> Any:
        try:
            content = await self._body_reader.read(dict(request.headers), request.receive) or b"{}"
            if len(content) <= _SMALL_BODY:
                return convert(parse_json(content))
            return await asyncio.to_thread(lambda: convert(parse_json(content)))
        except Refusal as refusal:
            raise ControlError(refusal.status, str(refusal.detail)) from None
        except BadJSON as error:
            raise ControlError(400, f"The body is not valid JSON at character {error.position}: {error}.") from None

    async def _health(self, request: Request) -> Any:
        return {"status": "ok", "version": __version__}

    async def _scenarios(self, request: Request) -> Any:
        return {"scenarios": await self._commands.scenarios()}

    async def _scenario(self, request: Request) -> Any:
        return {"name": _name(request), "yaml": await self._commands.scenario_text(_name(request))}

    async def _sandboxes(self, request: Request) -> Any:
        sandboxes = self._commands.sandboxes
        error = sandboxes.reload_error
        return {
            "sandboxes": await self._commands.list_sandboxes(),
            "served": sandboxes.by_name[DEFAULT].scenario.name,
            "reloads": sandboxes.reloads,
            "reload_error": error and str(error),
        }

    async def _sandbox(self, request: Request) -> Any:
        name = _name(request)
        if request.method == "PUT":
            return await self._commands.put(name, await self._body(request, spec_from))
        if request.method == "DELETE":
            await self._commands.delete(name)
            return {"deleted": name}
        return await self._commands.state(name)

    async def _clock(self, request: Request) -> Any:
        return await self._commands.advance(_name(request), await self._body(request))

    async def _release(self, request: Request) -> Any:
        return {"released": await self._commands.release(_name(request), await self._body(request))}

    async def _runs(self, request: Request) -> Any:
        if request.method == "POST":
            return await self._commands.add_run(_name(request), await self._body(request))
        return {"runs": await self._commands.runs(_name(request), _count(request, "last"))}

    async def _faults(self, request: Request) -> Any:
        return await self._commands.add_fault(_name(request), await self._body(request))

    async def _requests(self, request: Request) -> Any:
        name = _name(request)
        if count := _count(request, "wait_for"):
            await self._commands.wait_for_requests(name, count, _WAIT_SECONDS, request.state.connection)
        requests, dropped = await self._commands.requests(name, _count(request, "last"), _count(request, "body_limit"))
        return {"requests": requests, "dropped": dropped}

    async def _findings(self, request: Request) -> Any:
        return as_json(await self._commands.report(_name(request)))


def _name(request: Request) -> str:
    return str(request.path_params["name"])


def _count(request: Request, parameter: str) -> int | None:
    text = request.query_params.get(parameter)
    if text is not None and not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise ControlError(422, f"{parameter}: {show(text)} is not allowed. Write a whole number from 1.")
    return None if text is None else int(text)


def _json(body: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(body), status, media_type="application/json")


def _json_endpoint(handler: Callable[[Request], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return _json(await handler(request))

    return endpoint


def _file(path: Path) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return FileResponse(path)

    return endpoint


async def _on_error(request: Request, error: Exception) -> Response:
    return _error_response(error)


def _error_response(error: Exception) -> Response:
    if isinstance(error, ScenarioError):
        response = _json({"detail": str(error), "problems": [asdict(problem) for problem in error.problems]}, 422)
    elif isinstance(error, HTTPException):
        response = _json({"detail": f"{error.detail}. docs/sandboxes.md lists the control routes."}, error.status_code)
        response.headers.update(error.headers or {})
    else:
        response = _json({"detail": str(error)}, getattr(error, "status", 500))
    response.headers["X-Mock-Error"] = ascii(shorten(str(error), 500))[1:-1]
    return response
