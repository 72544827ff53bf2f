"""The ASGI app of the emulated API. It reads a request, picks its sandbox, runs the pipeline and fills the journal."""

import asyncio
from collections.abc import Callable

import orjson
from starlette.types import Receive, Scope, Send

from mockserver import real_time
from mockserver.api import pipeline
from mockserver.api.auth import authenticate
from mockserver.api.body import BodyReader, refuse_upload
from mockserver.api.concurrency import exclusively
from mockserver.api.connection import Connection
from mockserver.api.cors import cors_headers, is_preflight, preflight_reply
from mockserver.api.errors import refusal_reply
from mockserver.api.writer import ResponseWriter
from mockserver.contract.dialects import REFERENCE
from mockserver.contract.document import document
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import Reply
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.memory import MemoryLimiter
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox
from mockserver.sandboxes.selection import sandbox_name
from mockserver.scenario.problems import ScenarioError
from mockserver.simulation.refusal import Refusal, mock_error
from mockserver.simulation.sessions import Sessions
from mockserver.text import shorten
from mockserver.traffic.assessments import UNKNOWN_SANDBOX

Observer = Callable[[Exchange], None]


class Gateway:
    """Serves every path but /_mock. `observer` is shown each exchange when it ends."""

    def __init__(self, sandboxes: Sandboxes, observer: Observer | None) -> None:
        self._sandboxes = sandboxes
        self._observer = observer
        self._memory = MemoryLimiter(sandboxes)
        self._body_reader = BodyReader()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        real_time.skips.set(None)  # a host may hand on the context of the connection's last request
        connection = Connection(scope, receive, send)
        writer = ResponseWriter(Exchange.from_scope(scope, real_time.now()), connection)
        try:
            await exclusively(self._read(scope, writer), self._sandboxes.lock)
        finally:
            connection.stop_watching()
        await connection.finish()

    async def _read(self, scope: Scope, writer: ResponseWriter) -> None:
        exchange, refused, held = writer.exchange, None, 0
        try:
            exchange.body = await self._body_reader.read(exchange.headers, writer.connection.receive)
            if exchange.body is None:
                return
            held = self._body_reader.hold(scope, exchange.body)
        except Refusal as refusal:
            refused = refusal.with_traceback(None)  # its frames would keep the body until the collector's next pass
        try:
            await self._handle(writer, refused)
        finally:
            self._body_reader.release(held)

    async def _handle(self, writer: ResponseWriter, refused: Refusal | None) -> None:
        exchange, sandboxes = writer.exchange, self._sandboxes
        name = sandboxes.leased or sandbox_name(exchange, sandboxes)
        try:
            # In a thread, so that loading a huge scenario doesn't stall the other sandboxes.
            sandbox = sandboxes.existing(name) or await asyncio.to_thread(sandboxes.open, name)
        except (ControlError, ScenarioError) as error:
            exchange.unknown_sandbox = name
            sandbox = sandboxes.by_name.get(sandboxes.unsuffixed) or sandboxes.by_name[DEFAULT]
            refused = _no_such_sandbox(exchange, str(error), sandbox.service.simulation.sessions)

        if exchange.headers.get("x-mock-life", sandbox.instance_id) != sandbox.instance_id:
            # The inspector names the instance that it means, as a browser resends a request that a reset has cut.
            advice = "The sandbox has been reset since this request was made."
            await writer.send(refusal_reply(mock_error(advice, 409), exchange, None))
        elif exchange.path == "/openapi.json" and exchange.method == "GET" and not refused:
            _allow_origin(writer)
            await writer.send(Reply(200, _contract(sandbox.scenario.dialect.name, exchange)))
        else:
            await self._serve(sandbox, writer, refused)
        if self._observer is not None:
            self._observer(exchange)

    async def _serve(self, sandbox: Sandbox, writer: ResponseWriter, refused: Refusal | None) -> None:
        exchange = writer.exchange
        exchange.sandbox = sandbox.name
        real_time.skips.set(sandbox.skips)
        if sandbox.skips:
            real_time.note_traffic()
            exchange.started = exchange.ended = exchange.started + sandbox.skips.seconds
        entry = sandbox.journal.open(exchange, sandbox.scenario.dialect.name)
        sandbox.connections.add(writer.connection)
        for wake in sandbox.watchers:
            wake()
        try:
            if refused and exchange.unknown_sandbox is not None:
                # It takes no request id: the ids of the sandbox whose journal shows it must stay as they were.
                _allow_origin(writer)
                await writer.send(refusal_reply(refused, exchange, None))
            elif refused:
                await refuse_upload(
                    writer, refusal_reply(refused, exchange, pipeline.begin(sandbox.service, writer).id)
                )
            elif is_preflight(exchange):
                await writer.send(preflight_reply(exchange))
            else:
                await pipeline.answer(pipeline.begin(sandbox.service, writer))
        finally:
            sandbox.connections.discard(writer.connection)
            sandbox.journal.close(entry)
            self._memory.spend(entry.estimated_bytes)


def _allow_origin(writer: ResponseWriter) -> None:
    if origin := writer.exchange.headers.get("origin"):
        writer.headers = cors_headers(origin, REFERENCE)


def _no_such_sandbox(exchange: Exchange, advice: str, served: Sessions) -> Refusal:
    refusal = Refusal(400, advice)
    try:
        # A token may hold a ~ of its own. If it is no good anyway, it gets the 401 that the service would give.
        if exchange.credential:
            authenticate(served, exchange.credential, graph_auth=False)
    except Refusal as unknown_caller:
        refusal = unknown_caller
    refusal.headers |= {"X-Mock-Error": shorten(advice, 1000), UNKNOWN_SANDBOX: "true"}
    return refusal


def _contract(dialect: str, exchange: Exchange) -> bytes:
    """The OpenAPI document. Its server is the address it was read from, so a generated client calls this mock."""
    return orjson.dumps({**document(dialect), "servers": [{"url": exchange.base_url}]})
