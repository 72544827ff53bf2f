"""A hunted client's waits: skipping them while the mock only waits too, and ending those that it left."""

import asyncio
import threading

from mockserver import real_time
from mockserver.sandboxes.sandbox import Sandbox

# Enough for a request that has arrived to be accepted, read and answered.
_TURNS_OF_THE_LOOP = 8


async def skip(sandbox: Sandbox, seconds: float, unanswered: int = 0) -> float:
    """Call on the sandbox's loop when its client has nothing to do for `seconds`. Returns all that has been skipped.

    Nothing is skipped unless the mock has been quiet since the client last asked, as it may not have seen the news yet,
    and holds the `unanswered` requests that the client has begun. A skip ends at the mock's own next timer.
    """
    skips = sandbox.skips
    if skips is None:
        return 0.0
    for _ in range(_TURNS_OF_THE_LOOP):
        await asyncio.sleep(0)
    was_quiet, skips.is_quiet = skips.is_quiet, True
    if was_quiet and len(sandbox.connections) >= unanswered and sandbox.service.simulation.clock.is_instant:
        now = real_time.now() + skips.seconds
        skips.seconds += max(0.0, min([seconds, *(due - now for due in skips.alarms.values())]))
        for wake in list(skips.alarms):
            wake()
    return skips.seconds


async def settle(sandbox: Sandbox, lock: "threading.RLock") -> None:
    """On the server's loop: let it read what the client sent last, and end the requests that were left open."""
    while True:
        await asyncio.sleep(0.001)
        with lock:
            if not sandbox.connections:
                return
            sandbox.close()
