"""A mock server in a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from mockserver.app import build_app
from mockserver.control.commands import Commands
from mockserver.control.guard import Guard
from mockserver.sandboxes.gateway import Observer
from mockserver.sandboxes.registry import Sandboxes
from mockserver.server.listener import Listener
from mockserver.server.sockets import listen

_Result = TypeVar("_Result")


class Background:
    def __init__(
        self, sandboxes: Sandboxes, host: str, port: int, token: str | None = None, observer: Observer | None = None
    ) -> None:
        address = listen(host, port)
        self.url = address.url
        self.commands = Commands(sandboxes)
        self.listener = Listener(build_app(sandboxes, Guard(token, address.is_exposed), observer), address)
        started: Future[None] = Future()
        self.listener.on_start = lambda: started.set_result(None)
        self._thread = threading.Thread(target=self._run, args=(started,), name="mockserver", daemon=True)
        self._thread.start()
        started.result()

    def _run(self, started: Future[None]) -> None:
        try:
            self.listener.run_until_stopped()
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    def call(self, command: Coroutine[Any, Any, _Result]) -> _Result:
        """Run a command on the server's loop, the only place where its state may be touched."""
        if not self._thread.is_alive():
            command.close()
            raise RuntimeError("The mock server has stopped.")
        return asyncio.run_coroutine_threadsafe(command, self.listener.loop).result()

    def stop(self) -> None:
        self.listener.stop()
        self._thread.join()
