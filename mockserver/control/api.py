"""The ASGI app under /_mock: the guard, the inspector's files, and the routes of routes.py as JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mockserver import real_time
from mockserver.api.body import BodyReader
from mockserver.api.connection import Connection
from mockserver.contract.reply import header_value
from mockserver.control.commands import Commands, too_few_requests
from mockserver.control.guard import Guard
from mockserver.control.inspector.routes import INSPECTOR_ROUTES
from mockserver.control.routes import ROUTES, Call, Handler, list_requests
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.registry import bad_name
from mockserver.scenario.problems import ScenarioError
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten

_INSPECTOR = Path(__file__).parent.with_name("inspector")
_WAIT_SECONDS = 10
_CONNECTION = "mockserver.connection"
# Python takes these from the Windows registry, where programs leave wrong ones, and a browser then refuses the file.
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
}


class ControlApi:
    """The control API and the inspector."""

    def __init__(self, commands: Commands, guard: Guard) -> None:
        self._commands, self._guard, self._body_reader = commands, guard, BodyReader()
        table = ROUTES | INSPECTOR_ROUTES
        self._app = Starlette(
            routes=[
                Route("/", _index),
                Mount("/static", StaticFiles(directory=_INSPECTOR)),
                *(Route(path, self._endpoint(handlers), methods=list(handlers)) for path, handlers in table.items()),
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

    def _endpoint(self, handlers: dict[str, Handler]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            handler = handlers["GET" if request.method == "HEAD" else request.method]
            try:
                content = await self._body_reader.read(dict(request.headers), request.receive)
                if content is None:
                    raise ControlError(400, "The request ended before its body did.")
                held = self._body_reader.hold(request.scope, content)
            except Refusal as refusal:
                raise ControlError(refusal.status, str(refusal.detail)) from None
            try:
                return await answer(request, handler, content)
            finally:
                self._body_reader.release(held)

        async def answer(request: Request, handler: Handler, content: bytes) -> Response:
            call = Call(self._commands, request.path_params, request.query_params, content)
            if handler is list_requests and (count := call.count("wait_for")):
                await self._wait_for_requests(call.name, count, request.scope[_CONNECTION])
            # In a thread, so that a large scenario or journal holds up no other request.
            return await asyncio.to_thread(lambda: _json(handler(call)))

        return endpoint

    async def _wait_for_requests(self, name: str, count: int, connection: Connection) -> None:
        """Wait for a sandbox to have had `count` requests. Not in a thread, as a few such waits would take them all."""
        sandbox = await asyncio.to_thread(self._commands.sandboxes.open, name)
        deadline = real_time.monotonic() + _WAIT_SECONDS
        with self._commands.counting_requests(sandbox, connection.wake) as total:
            while total() < count and not connection.gone:
                if (left := deadline - real_time.monotonic()) <= 0:
                    raise too_few_requests(total(), count, _WAIT_SECONDS)
                await connection.wait(max(left, 0.001))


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
        response = _json({"detail": f"{error.detail}. docs/sandboxes.md lists the control routes."}, error.status_code)
        response.headers.update(error.headers or {})
    else:
        response = _json({"detail": str(error)}, getattr(error, "status", 500))
    response.headers["X-Mock-Error"] = header_value(shorten(str(error), 500))
    return response
