"""Lets a request wait on the simulated clock."""

from collections.abc import Callable

from mockserver.api.context import RequestContext


async def wait_until(
    request: RequestContext, is_over: Callable[[], bool], watchers: list[Callable[[], None]], deadline: int
) -> None:
    """Wait for a condition, which is looked at when `watchers` are called, or until the clock's `elapsed` is there.

    It doesn't wait at `instant`, nor for a client that has left.
    """
    clock, connection = request.simulation.clock, request.writer.connection
    if clock.is_instant:
        return
    timer = clock.at(deadline, connection.wake)
    watchers.append(connection.wake)
    try:
        with request.service.clock_driver.running():
            while not (is_over() or clock.elapsed >= deadline or connection.gone or clock.is_instant):
                await connection.wait()
    finally:
        watchers.remove(connection.wake)
        clock.cancel(timer)


async def pass_time(request: RequestContext, duration: int) -> None:
    """Wait for a time on the simulated clock, or skip it at `instant`."""
    clock = request.simulation.clock
    if clock.is_instant:
        clock.skip(duration)
    elif duration:
        await wait_until(request, lambda: False, [], clock.elapsed + duration)
