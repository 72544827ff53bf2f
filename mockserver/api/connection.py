"""What a handler needs of a client's connection and ASGI lacks: cutting it, and sending a reply in one write."""

import asyncio
from collections.abc import Callable

from mockserver.contract.exchange import RawHeaders

SendWhole = Callable[[int, RawHeaders, bytes], bool]


class Connection:
    def __init__(self, close: Callable[[], None], send_whole: SendWhole = lambda *_: False) -> None:
        self.close = close  # after what has been written
        # Status, headers and body. False, with nothing sent, if the connection must drain first or close after.
        self.send_whole = send_whole
        self.gone = False
        self._waiter: asyncio.Future[None] | None = None

    def lost(self) -> None:
        self.gone = True
        self.wake()

    def wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, seconds: float | None = None) -> None:
        """Until `wake`, the client's leaving, or the real time is up. Callers check their condition again."""
        if self.gone:
            return
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, self.wake)
        try:
            await self._waiter
        finally:
            if timer is not None:
                timer.cancel()

    async def sleep(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        until = loop.time() + seconds
        while not self.gone and (left := until - loop.time()) > 0:
            await self.wait(max(left, 0.001))

    async def hang(self) -> None:
        while not self.gone:
            await self.wait()

    async def cut(self) -> None:
        self.close()
        await self.hang()
