"""Prepare the month-end briefing: a question and its follow-up, in one thread."""

import asyncio
import contextlib
import json
import os
import sys
import uuid
from pathlib import Path

import httpx

QUESTIONS = [
    "Which expense accounts moved the most last month?",
    "For the largest of those, which vendors explain the change?",
]
CREDITS_EACH = 60
DEADLINE = 75
QUIET = 8
ENDINGS = {"operation_completed", "operation_error", "operation_cancelled", "stream_end", "error"}


class BriefingError(Exception):
    pass


async def back_off(attempt, reply=None):
    asked = reply.headers.get("retry-after", "") if reply is not None else ""
    await asyncio.sleep(max(int(asked) if asked.isdecimal() else 0, 0.5 * 2**attempt))


async def start(http, thread, question):
    """Start a run. Only a request that surely started nothing is sent again."""
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator/analyst"
    body = {"message": question, "thread_id": thread, "max_credits": CREDITS_EACH}
    for attempt in range(4):
        try:
            reply = await http.post(path, json=body, timeout=20)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            await back_off(attempt)
            continue
        if reply.status_code == 202:
            return reply.json()["operation_id"]
        if reply.status_code != 429:
            raise BriefingError(f"starting the run gave HTTP {reply.status_code}")
        await back_off(attempt, reply)
    raise BriefingError("the service would not take the question")


async def events(reply):
    name, data, rest = "", [], b""
    async for chunk in reply.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.rstrip(b"\r").partition(b":")
            if field == b"event":
                name = value.decode().strip()
            elif field == b"data":
                data.append(value)
            elif not line.strip():
                if data:
                    yield name, json.loads(b"\n".join(data))
                name, data = "", []


async def show_progress(http, run):
    """Relay progress while the stream lasts. The status route has the last word."""
    seen = 0
    with contextlib.suppress(httpx.HTTPError, ValueError, TimeoutError):
        path = f"/v1/operations/{run}/stream"
        async with asyncio.timeout(20), http.stream("GET", path, params={"from_sequence": 1}) as s:
            s.raise_for_status()
            async for name, event in events(s):
                if name in ENDINGS:
                    return
                number = event.get("sequence_number") or 0
                if number > seen:
                    seen = number
                    print(f"  {event.get('message') or name}", file=sys.stderr)


async def outcome(http, run):
    """Poll until the run is neither queued nor working."""
    misses = 0
    while misses < 5:
        reply = None
        with contextlib.suppress(httpx.RequestError, ValueError):
            reply = await http.get(f"/v1/operations/{run}/status")
            if reply.status_code == 200:
                state = reply.json()
                if state["status"] not in ("pending", "running"):
                    return state
                misses = 0
                await asyncio.sleep(1)
                continue
            if reply.is_client_error and reply.status_code not in (408, 429):
                raise BriefingError(f"the status of {run} gave HTTP {reply.status_code}")
        await back_off(misses, reply)
        misses += 1
    raise BriefingError(f"lost touch with {run}")


async def cancel(http, run):
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(8):
            for attempt in range(3):
                reply = None
                with contextlib.suppress(httpx.RequestError):
                    reply = await http.delete(f"/v1/operations/{run}", timeout=3)
                    if reply.is_success or reply.status_code in (404, 409):
                        return
                await back_off(attempt, reply)
    print(f"could not cancel {run}; it may still be spending credits", file=sys.stderr)


async def ask(http, thread, question):
    run = await start(http, thread, question)
    try:
        await show_progress(http, run)
        state = await outcome(http, run)
    except BaseException:
        await cancel(http, run)
        raise
    if state["status"] not in ("completed", "failed", "cancelled"):
        await cancel(http, run)
    result = state.get("result") or {}
    answer = result.get("content") or ""
    if state["status"] != "completed" or result.get("error_details") or not answer.strip():
        raise BriefingError(f"{run} gave no answer (status: {state['status']})")
    facts = result.get("metadata") or {}
    if facts.get("cancelled"):
        raise BriefingError(f"{run} was cancelled")
    if facts.get("hit_step_limit") or facts.get("hit_credit_ceiling"):
        answer = "**Incomplete: the analyst stopped at a limit.**\n\n" + answer
    return f"## {question}\n\n{answer}\n"


async def main():
    thread = str(uuid.uuid4())
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "briefing.md"
    http = httpx.AsyncClient(
        base_url=os.environ["ROBOSYSTEMS_API_URL"],
        headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]},
        timeout=QUIET,
    )
    async with http, asyncio.timeout(DEADLINE):
        sections = [await ask(http, thread, question) for question in QUESTIONS]
    draft = target.with_suffix(".tmp")
    draft.write_bytes("\n".join(["# Month-end briefing\n", *sections]).encode(errors="replace"))
    draft.replace(target)
    print(f"wrote {len(sections)} answers")


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except TimeoutError:
        sys.exit(f"no briefing: not done after {DEADLINE} s")
    except (BriefingError, httpx.HTTPError, KeyError, TypeError, ValueError, OSError) as error:
        sys.exit(f"no briefing: {error!r}")
