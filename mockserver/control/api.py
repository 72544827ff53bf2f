"""The ASGI app under /_mock: the guard, the inspector's files, and the JSON routes."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mockserver.api.body import BodyReader
from mockserver.api.connection import Connection
from mockserver.contract.reply import header_value
from mockserver.control.commands import Commands
from mockserver.control.document import control_operations
from mockserver.control.guard import Guard
from mockserver.control.inspector.routes import INSPECTOR_ROUTES
from mockserver.control.parameters import read_query
from mockserver.control.routes import Call, Handler, handlers
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.registry import bad_name
from mockserver.scenario.problems import ScenarioError
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten

_INSPECTOR = Path(__file__).parent.with_name("inspector")
_CONNECTION = "mockserver.connection"
# Python takes these from the Windows registry, where programs leave wrong ones, and a browser then refuses the file.
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
}


class _Target(NamedTuple):
    handler: Handler
    parameters: dict[str, Any] | None  # None: the document doesn't describe the route


def _targets() -> dict[str, dict[str, _Target]]:
    """By path and method."""
    targets: dict[str, dict[str, _Target]] = defaultdict(dict)
    declared = handlers()
    for operation in control_operations():
        targets[operation.path][operation.method] = _Target(declared[operation.id], operation.parameters)
    for path, methods in INSPECTOR_ROUTES.items():
        targets[path] = {method: _Target(handler, None) for method, handler in methods.items()}
    return targets


class ControlApi:
    """The control API and the inspector."""

    def __init__(self, commands: Commands, guard: Guard) -> None:
        self._commands, self._guard, self._body_reader = commands, guard, BodyReader()
        self._app = Starlette(
            routes=[
                Route("/", _index),
                Mount("/static", StaticFiles(directory=_INSPECTOR)),
                *(Route(path, self._endpoint(each), methods=list(each)) for path, each in _targets().items()),
            ],
            exception_handlers=dict.fromkeys((ControlError, ScenarioError, HTTPException), _on_error),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if message["status"] == 200 and path.startswith("/static/") and Path(path).suffix in _MEDIA_TYPES:
                    headers["Content-Type"] = _MEDIA_TYPES[Path(path).suffix]
            await send(message)

        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        path = scope["path"].removeprefix(scope["root_path"])
        is_public = scope["method"] in ("GET", "HEAD") and (path in ("/", "/health") or path.startswith("/static/"))
        connection = scope[_CONNECTION] = Connection(scope, receive, send)
        try:
            self._guard.check(scope, is_public=is_public)
        except ControlError as error:
            await _error_response(error)(scope, receive, send_guarded)
        else:
            await self._app(scope, receive, send_guarded)
        finally:
            connection.stop_watching()

    def _endpoint(self, targets: dict[str, _Target]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            scope, (handler, parameters) = request.scope, targets["GET" if request.method == "HEAD" else request.method]
            query = request.query_params if parameters is None else read_query(parameters, request.query_params)
            try:
                content = await self._body_reader.read(dict(request.headers), request.receive)
                if content is None:
                    raise ControlError(400, "The request ended before its body did.")
                held = self._body_reader.hold(scope, content)
            except Refusal as refusal:
                raise ControlError(refusal.status, str(refusal.detail)) from None
            try:
                call = Call(self._commands, request.path_params, query, content, scope[_CONNECTION], scope["root_path"])
                return await _answer(handler, call)
            finally:
                self._body_reader.release(held)

        return endpoint


async def _answer(handler: Handler, call: Call) -> Response:
    reply = await (handler(call) if inspect.iscoroutinefunction(handler) else asyncio.to_thread(handler, call))
    return reply if isinstance(reply, Response) else _json(reply)


async def _index(request: Request) -> Response:
    return FileResponse(_INSPECTOR / "index.html", media_type="text/html")


def _json(body: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(body), status, media_type="application/json")


async def _on_error(request: Request, error: Exception) -> Response:
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    if isinstance(error, HTTPException) and request.method == "PUT" and path.startswith("/sandboxes/"):
        # Only a sandbox is PUT, so this is a name with a slash, which no route takes.
        error = bad_name(path.removeprefix("/sandboxes/"))
    return _error_response(error)


def _error_response(error: Exception) -> Response:
    if isinstance(error, ScenarioError):
        response = _json({"detail": str(error), "problems": [asdict(problem) for problem in error.problems]}, 422)
    elif isinstance(error, HTTPException):
        detail = f"{error.detail}. /_mock/openapi.json lists the control routes."
        response = _json({"detail": detail}, error.status_code)
        response.headers.update(error.headers or {})
    else:
        response = _json({"detail": str(error)}, getattr(error, "status", 500))
    response.headers["X-Mock-Error"] = header_value(shorten(str(error), 500))
    return response
