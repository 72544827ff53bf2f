"""The way of a request to the emulated API: sandbox, body, service, journal."""

import time
from collections.abc import Callable
from functools import cache

import orjson
from starlette.types import Receive, Scope, Send

from mockserver.api.auth import authenticate
from mockserver.api.body import BodyReader, refuse_upload
from mockserver.api.cors import answer_preflight, cors_headers, is_preflight
from mockserver.api.errors import refusal_reply
from mockserver.api.writer import Reply, ResponseWriter
from mockserver.contract.dialects import REFERENCE
from mockserver.contract.document import document
from mockserver.contract.exchange import Exchange
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.memory import MemoryLimiter
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox
from mockserver.scenario.model import Scenario
from mockserver.scenario.problems import ScenarioError
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten

Observer = Callable[[Exchange], None]


class Gateway:
    def __init__(self, sandboxes: Sandboxes, observer: Observer | None) -> None:
        self._sandboxes = sandboxes
        self._observer = observer
        self._memory = MemoryLimiter(sandboxes)
        self._body_reader = BodyReader()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange.from_scope(scope, time.time())
        writer = ResponseWriter(exchange, scope["state"]["connection"], send)
        try:
            exchange.body = await self._body_reader.read(exchange.headers, receive)
            if exchange.body is None:
                return
            refused = None
        except Refusal as refusal:
            refused = refusal
        name = self._sandbox_name(exchange)
        try:
            sandbox = self._sandboxes.existing(name) or await self._sandboxes.open(name)
        except (ControlError, ScenarioError) as error:
            await _refuse_sandbox(writer, str(error), self._sandboxes.by_name[DEFAULT].scenario)
        else:
            if exchange.path == "/openapi.json" and exchange.method == "GET":
                sandbox.service.allow_origin(writer)
                await writer.reply(Reply(200, _contract(sandbox.scenario.dialect.name)))
            else:
                await self._serve(sandbox, writer, refused, receive)
        if self._observer is not None:
            self._observer(exchange)

    def _sandbox_name(self, exchange: Exchange) -> str:
        headers, credential = exchange.headers, exchange.credential
        if credential and "~" in credential.value:
            return credential.value.partition("~")[2]
        # A suffix counts on a misplaced or outranked credential too, so that the finding lands in its sandbox.
        for other in (headers.get("authorization"), exchange.query.get("token"), headers.get("x-api-key")):
            if other and "~" in other and self._sandboxes.knows(name := other.partition("~")[2]):
                return name
        return headers.get("x-mock-sandbox") or self._sandboxes.unsuffixed

    async def _serve(self, sandbox: Sandbox, writer: ResponseWriter, refused: Refusal | None, receive: Receive) -> None:
        exchange = writer.exchange
        exchange.sandbox = sandbox.name
        entry = sandbox.journal.open(exchange, sandbox.scenario.dialect.name)
        sandbox.connections.add(writer.connection)
        for listener in sandbox.listeners:
            listener.wake()
        try:
            if refused:
                await refuse_upload(writer, refusal_reply(refused, exchange, sandbox.service.begin(writer)), receive)
            elif is_preflight(exchange):
                await answer_preflight(writer)
            else:
                await sandbox.service.answer(writer)
        finally:
            sandbox.connections.discard(writer.connection)
            sandbox.journal.close(entry)
            self._memory.spend(entry.estimated_bytes)


async def _refuse_sandbox(writer: ResponseWriter, advice: str, served: Scenario) -> None:
    if origin := writer.exchange.headers.get("origin"):
        writer.headers = cors_headers(origin, REFERENCE)
    refusal = Refusal(400, advice)
    try:
        # A token may hold a ~ of its own. If it is no good anyway, it gets the 401 that the service would give.
        if credential := writer.exchange.credential:
            authenticate(served, credential, None)
    except Refusal as unknown_caller:
        refusal = unknown_caller
    refusal.headers["X-Mock-Error"] = shorten(advice, 1000)
    await writer.reply(refusal_reply(refusal, writer.exchange, None))


@cache
def _contract(dialect: str) -> bytes:
    return orjson.dumps(document(dialect))
