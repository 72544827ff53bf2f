"""Ask the analyst the board's standing questions, all at once, and write the answers to brief.md."""

import asyncio
import os
import signal
import sys
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx

QUESTIONS = (
    "How much runway do we have?",
    "What were our largest expenses last quarter?",
    "Which customers owe us the most?",
)
MAX_CREDITS = 60  # for each question
STOP = asyncio.Event()


class GaveUpError(Exception):
    """A step could not be done. The message says why."""


def pause_for(reply: httpx.Response, fallback: float) -> float:
    asked = reply.headers.get("Retry-After", "")
    try:
        seconds = int(asked) if asked.isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
        return max(fallback, seconds)
    except ValueError:
        return fallback


async def call(http: httpx.AsyncClient, method: str, path: str, until: float, body: object = None) -> dict[str, Any]:
    """Send a request, with retries. A POST costs credits, so it is repeated only if it surely started nothing."""
    repeatable = method != "POST"
    margin = 0 if repeatable else 8  # never start a run without time to learn its id
    problem = "no time was left"
    for attempt in range(5):
        left = until - time.monotonic()
        if left <= 0:
            break
        pause = 0.5 * 2**attempt
        try:
            async with asyncio.timeout(min(left, 4) if repeatable else left):
                reply = await http.request(method, path, json=body)
            if reply.is_success:
                data = reply.json()
                if isinstance(data, dict):
                    return data
            problem = f"HTTP {reply.status_code} {' '.join(reply.text.split())[:200]}"
            if method == "DELETE" and reply.status_code in {404, 409}:
                return {}  # it has ended already
            again = reply.status_code == httpx.codes.TOO_MANY_REQUESTS or (repeatable and not reply.is_client_error)
            pause = pause_for(reply, pause)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            problem, again = f"no connection ({error!r})", True
        except (httpx.HTTPError, TimeoutError, ValueError) as error:
            problem, again = f"no readable reply ({type(error).__name__})", repeatable
        if not again or time.monotonic() + pause + margin >= until:
            break
        await asyncio.sleep(pause)
    raise GaveUpError(f"{method} {path}: {problem}")


async def wait_for(http: httpx.AsyncClient, run: str, until: float) -> dict[str, Any]:
    """Poll a run until it ends. If we stop waiting for any reason, cancel it."""
    ended = False
    try:
        while time.monotonic() < until and not STOP.is_set():
            state = await call(http, "GET", f"/v1/operations/{run}/status", until)
            if state.get("status") in ("completed", "failed", "cancelled"):
                ended = True
                return state
            await asyncio.sleep(1)
        raise GaveUpError(f"stopped waiting for run {run}")
    finally:
        if not ended:
            try:
                await call(http, "DELETE", f"/v1/operations/{run}", time.monotonic() + 9)
            except GaveUpError as error:
                sys.stderr.write(f"Run {run} may still be going: {error}\n")


async def ask(http: httpx.AsyncClient, graph: str, question: str, until: float) -> tuple[bool, str]:
    """Return whether the question was answered in full, and the text of its section."""
    body = {"message": question, "mode": "standard", "max_credits": MAX_CREDITS}
    try:
        started = await call(http, "POST", f"/v1/graphs/{graph}/operator/analyst", until, body)
        run = started.get("operation_id")
        if not run:
            return False, "**No answer:** the reply named no run, though one may have started."
        state = await wait_for(http, run, until)
    except GaveUpError as error:
        return False, f"**No answer:** {error}"
    if state["status"] != "completed":
        return False, f"**No answer:** run {run} ended as {state['status']}. {state.get('error') or ''}"
    result = state.get("result")
    if not isinstance(result, dict) or not result.get("content") or result.get("error_details"):
        return False, f"**No answer:** run {run} gave none."
    metadata = result.get("metadata") or {}
    if metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit") or metadata.get("cancelled"):
        return False, f"**Partial answer, the analyst was stopped early:** {result['content']}"
    return True, str(result["content"])


async def credits_left(http: httpx.AsyncClient, graph: str) -> float | None:
    try:
        summary = await call(http, "GET", f"/v1/graphs/{graph}/credits", time.monotonic() + 5)
        return float(summary["current_balance"])
    except (GaveUpError, KeyError, TypeError, ValueError) as error:
        sys.stderr.write(f"Could not read the balance: {error}\n")
        return None


async def main() -> int:
    url, key, graph = map(os.environ.get, ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID"))
    if not (url and key and graph):
        sys.stderr.write("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.\n")
        return 2
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, STOP.set)
    until = time.monotonic() + 24
    async with httpx.AsyncClient(
        base_url=url, headers={"X-API-Key": key}, timeout=httpx.Timeout(30, connect=3)
    ) as http:
        jobs = [ask(http, graph, question, until) for question in QUESTIONS]
        answers = await asyncio.gather(*jobs)
        balance = await credits_left(http, graph)

    lines = ["# Board brief"]
    for question, (full, text) in zip(QUESTIONS, answers, strict=True):
        lines += [f"## {question}", text]
        if not full:
            sys.stderr.write(f"{question} {text}\n")
    lines.append("Credits left: not available" if balance is None else f"Credits left: {balance:,.2f}")
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR", ".")) / "brief.md"
    target.write_text("\n\n".join(lines) + "\n", encoding="utf-8")
    return 0 if all(full for full, _ in answers) and balance is not None else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
