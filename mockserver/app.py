"""The whole mock as a Starlette app: the control API and inspector under /_mock, and the emulated API elsewhere."""

import os
from functools import cache

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from mockserver.api.route import routes
from mockserver.control.commands import Commands
from mockserver.control.guard import Guard
from mockserver.control.handle import SandboxHandle
from mockserver.sandboxes.gateway import Gateway, Observer
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Speed


def create_app(
    scenario: ScenarioSpec | None = None,
    *,
    seed: int | None = None,
    speed: Speed | None = None,
    dialect: str | None = None,
    lenient: bool = False,
    scenarios: str | os.PathLike[str] | None = None,
    control_token: str | None = None,
    openapi: str | os.PathLike[str] | None = None,
    graphql: str | os.PathLike[str] | None = None,
) -> Starlette:
    """Make the mock as an ASGI app, for any server, for a test client, or to mount in another app.

    The arguments are those of MockServer. `app.state.mock` is a SandboxHandle, which steers and checks it.
    """
    spec = DEFAULT if scenario is None else scenario
    sandboxes = Sandboxes(spec, Overrides(seed, speed, dialect, openapi, graphql), lenient=lenient, folder=scenarios)
    return build_app(sandboxes, Guard(control_token))


def build_app(sandboxes: Sandboxes, guard: Guard, observer: Observer | None = None) -> Starlette:
    routes()  # fails now if they and the contract disagree
    commands = Commands(sandboxes)

    # Built on first use, as most servers are never sent a command.
    @cache
    def control_api() -> ASGIApp:
        from mockserver.control.api import ControlApi

        return ControlApi(commands, guard)

    async def control(scope: Scope, receive: Receive, send: Send) -> None:
        await control_api()(scope, receive, send)

    app = Starlette(routes=[Mount("/_mock", control)])
    # The contract routes the emulated API, with the service's own 404 and 405.
    app.router.default = Gateway(sandboxes, observer)
    app.state.mock = SandboxHandle(commands)
    return app
