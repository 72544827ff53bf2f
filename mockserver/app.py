"""The whole ASGI application: /_mock, and the emulated API for every other path."""

from functools import cache

from starlette.types import ASGIApp, Receive, Scope, Send

from mockserver.control.guard import Guard
from mockserver.sandboxes.gateway import Gateway, Observer
from mockserver.sandboxes.registry import Sandboxes


def build_app(sandboxes: Sandboxes, guard: Guard, observer: Observer | None = None) -> ASGIApp:
    gateway = Gateway(sandboxes, observer)

    # Built on first use, as most servers are never sent a command.
    @cache
    def router() -> ASGIApp:
        from starlette.routing import Mount, Router

        from mockserver.control.commands import Commands
        from mockserver.control.routes import ControlApi

        return Router([Mount("/_mock", ControlApi(Commands(sandboxes), guard))], default=gateway)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # The contract routes the emulated API, so its requests are spared the router.
        await (router() if scope["path"].startswith("/_mock") else gateway)(scope, receive, send)

    return app
