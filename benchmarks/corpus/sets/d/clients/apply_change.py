"""Have the author operator carry out one instruction, and print a JSON receipt with the writes that were logged."""

import asyncio
import json
import os
import signal
import sys
from typing import Any

import httpx

INSTRUCTION = "Add Example Supplies as a vendor, and remember that it is paid within 30 days."
ENDED = {"completed", "failed", "cancelled"}
Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


TROUBLE = (ApiError, TimeoutError, KeyError, TypeError, AttributeError)


async def call(http: httpx.AsyncClient, method: str, path: str, **options: Any) -> Json:
    """Send a request. A POST costs money, so it goes again only if it is sure that it had no effect."""
    repeatable = method != "POST"
    for attempt in range(4):
        pause = 0.5 * 2**attempt
        try:
            reply = await http.request(method, path, **options)
            if reply.is_success:
                body = reply.json()
                if not isinstance(body, dict):
                    raise ValueError("not a JSON object")
                return body
            failure = ApiError(f"HTTP {reply.status_code} {reply.text[:200]}", reply.status_code)
            again = reply.status_code == 429 or (repeatable and reply.status_code >= 500)
            if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                pause = max(pause, int(asked))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            failure, again = ApiError(f"no connection: {error!r}"), True
        except (httpx.HTTPError, ValueError) as error:
            failure, again = ApiError(f"no usable reply: {error!r}"), repeatable
        if not again or attempt == 3 or pause > 10:
            break
        await asyncio.sleep(pause)
    raise failure


async def wait_for_end(http: httpx.AsyncClient, run: str, stop: asyncio.Event) -> Json:
    while not stop.is_set():
        state = await call(http, "GET", f"/v1/operations/{run}/status")
        if state["status"] in ENDED:
            return state
        if state["status"] == "awaiting_input":
            raise ApiError("the run asks a question, and nobody is here to answer")
        await asyncio.sleep(0.75)
    raise ApiError("interrupted")


async def cancel(http: httpx.AsyncClient, run: str) -> Json:
    """Stop the run, and give the state that it is left in."""
    try:
        async with asyncio.timeout(9):
            try:
                await call(http, "DELETE", f"/v1/operations/{run}", timeout=3)
            except ApiError as error:
                if error.status != 409:
                    raise
                state = await call(http, "GET", f"/v1/operations/{run}/status", timeout=3)
                return state if state["status"] in ENDED else {"status": "unknown"}
    except TROUBLE as error:
        print(f"Could not confirm that {run} has stopped: {error!r}", file=sys.stderr)
        return {"status": "unknown"}
    return {"status": "cancelled"}


async def logged_writes(http: httpx.AsyncClient, graph: str, run: str, expected: int) -> list[Json]:
    """Read the run's completed writes. The log may lag, so wait until it has as many as the run reported."""
    while True:
        params = {"operation_id": run, "limit": "200"}
        page = await call(http, "GET", f"/v1/graphs/{graph}/audit/mutations", params=params)
        entries = list(page["entries"])
        while cursor := page.get("next_cursor"):
            page = await call(http, "GET", f"/v1/graphs/{graph}/audit/mutations", params={**params, "cursor": cursor})
            entries += page["entries"]
        landed = [e for e in {e["id"]: e for e in entries}.values() if e["status"] == "completed"]
        if len(landed) >= expected:
            return [{"operation": e["operation_name"], "objects": e.get("object_ids") or []} for e in landed[::-1]]
        await asyncio.sleep(1)


async def apply(http: httpx.AsyncClient, graph: str, instruction: str) -> int:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    began = loop.time()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    try:
        async with asyncio.timeout(15):
            body = {"message": instruction, "max_credits": 200}
            started = await call(http, "POST", f"/v1/graphs/{graph}/operator/author", json=body, timeout=14)
        run = started["operation_id"]
    except TROUBLE as error:
        print(f"No run was confirmed: {error!r}. Check the run history before you try again.", file=sys.stderr)
        return 1
    try:
        async with asyncio.timeout_at(began + 26):
            state = await wait_for_end(http, run, stop)
    except TROUBLE as error:
        print(f"Giving up on {run}: {error!r}", file=sys.stderr)
        state = await cancel(http, run)

    outcome = state["status"]
    result = state.get("result") or {}
    metadata = result.get("metadata") or {}
    if outcome == "completed" and (metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit")):
        outcome = "stopped_early"
    if outcome == "completed" and (metadata.get("cancelled") or not result.get("content")):
        outcome = "unknown"
    receipt = {"run": run, "outcome": outcome, "summary": result.get("content"), "error": state.get("error")}
    try:
        async with asyncio.timeout_at(min(began + 40, loop.time() + 15)):
            writes = await logged_writes(http, graph, run, len(metadata.get("writes") or []))
    except TROUBLE as error:
        print(f"Could not get all the writes of {run} from the audit log: {error!r}", file=sys.stderr)
        writes = None
    # After a failure or a cancel, nothing says how many writes the log has yet to show.
    done = outcome == "completed" and writes is not None
    print(json.dumps({**receipt, "writes": writes, "writes_are_final": done}, indent=2))
    if not done:
        print(f"The change is not confirmed. The run's outcome: {outcome}.", file=sys.stderr)
    return 0 if done else 1


async def main() -> int:
    base, key, graph = (os.getenv(n) for n in ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID"))
    if not (base and key and graph):
        print("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.", file=sys.stderr)
        return 2
    async with httpx.AsyncClient(base_url=base, headers={"X-API-Key": key}, timeout=5) as http:
        return await apply(http, graph, " ".join(sys.argv[1:]) or INSTRUCTION)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
