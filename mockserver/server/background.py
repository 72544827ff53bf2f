"""A mock server in a thread of its own."""

import threading
from concurrent.futures import Future

from mockserver.app import build_app
from mockserver.control.commands import Commands
from mockserver.control.guard import Guard
from mockserver.sandboxes.gateway import Observer
from mockserver.sandboxes.registry import Sandboxes
from mockserver.server.listener import Listener
from mockserver.server.sockets import FilePath, listen


class Background:
    """Serves sandboxes from the moment it is made until `stop`. Raises StartError if it can't listen."""

    def __init__(
        self,
        sandboxes: Sandboxes,
        host: str,
        port: int,
        token: str | None = None,
        observer: Observer | None = None,
        *,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
    ) -> None:
        address = listen(host, port, tls_cert, tls_key)
        self.url = address.url
        self.port: int = address.sockets[0].getsockname()[1]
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

    def stop(self) -> None:
        self.listener.stop()
        self._thread.join()
