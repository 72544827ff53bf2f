"""Ask the month-end questions, and write each answer with its cost to costs.csv."""

import asyncio
import csv
import os
import sys
import time
from pathlib import Path
from typing import Any

import httpx

QUESTIONS = (
    "How much cash did we have at the end of last month?",
    "Which five vendors did we pay the most last quarter?",
    "How did gross margin change between the last two quarters?",
)
CEILING = 60  # credits a question
REQUEST_SECONDS = 8
WORK_ENDS = time.monotonic() + 31
CLEANUP_ENDS = WORK_ENDS + 10
COLUMNS = ("question", "outcome", "credits", "credits_are", "tokens", "answer")
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


class ApiError(Exception):
    """A request that didn't give what was asked for."""


async def call(http: httpx.AsyncClient, method: str, path: str, body: object = None, ends: float = WORK_ENDS) -> Any:
    """Send a request. A POST starts a paid run, so it is repeated only if it surely wasn't taken."""
    repeatable = method != "POST"
    problem = "out of time"
    for attempt in range(5):
        left = ends - time.monotonic()
        if left <= (0 if repeatable else REQUEST_SECONDS):
            break
        pause = 0.5 * 2**attempt
        try:
            async with asyncio.timeout(min(left, REQUEST_SECONDS if method != "DELETE" else 3)):
                reply = await http.request(method, path, json=body)
            if reply.is_success:
                return reply.json()
        except (httpx.HTTPError, TimeoutError, ValueError) as error:
            problem = f"no usable reply ({type(error).__name__})"
            if not repeatable and not isinstance(error, httpx.ConnectError):
                raise ApiError(f"{problem}; a run may have started") from error
        else:
            problem = f"HTTP {reply.status_code} {' '.join(reply.text.split())[:160]}"
            if reply.status_code != 429 and not (repeatable and reply.is_server_error):
                raise ApiError(problem + ("; a run may have started" if reply.is_server_error else ""))
            if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                pause = max(pause, int(asked))
        if attempt == 4 or time.monotonic() + pause >= ends:
            break
        await asyncio.sleep(pause)
    raise ApiError(f"{method} {path}: {problem}")


async def wait_for(http: httpx.AsyncClient, run: str) -> Any:
    """Poll until the run has ended. If we can't see that, cancel it."""
    try:
        while True:
            state = await call(http, "GET", f"/v1/operations/{run}/status")
            if state["status"] in ("completed", "failed", "cancelled"):
                return state
            if state["status"] == "awaiting_input":
                raise ApiError("the operator asks for input, which a batch can't give")
            await asyncio.sleep(0.6)
    except BaseException:
        try:
            await call(http, "DELETE", f"/v1/operations/{run}", ends=CLEANUP_ENDS)
        except ApiError as error:
            print(f"The cancel of run {run} is unconfirmed: {error}", file=sys.stderr)
        raise


async def has_credits_left(http: httpx.AsyncClient, graph: str) -> bool:
    """A call that empties the balance is left out of a run's cost, which is then only a lower bound."""
    try:
        return float((await call(http, "GET", f"{graph}/credits"))["current_balance"]) > 0
    except (ApiError, *UNREADABLE):
        return False


async def ask(http: httpx.AsyncClient, graph: str, question: str) -> dict[str, Any]:
    body = {"message": question, "mode": "standard", "max_credits": CEILING}
    started = await call(http, "POST", f"{graph}/operator/analyst", body)
    state = await wait_for(http, started["operation_id"])
    if state["status"] != "completed":
        print(f"{question} The run ended as {state['status']}: {state.get('error', '')}", file=sys.stderr)
        return {"outcome": state["status"], "credits_are": "unknown"}
    result = state["result"]
    metadata, usage = result.get("metadata") or {}, result.get("tokens_used") or {}
    partial = metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit") or metadata.get("cancelled")
    row = {"outcome": "partial" if partial else "answered", "answer": result["content"], "credits_are": "unknown"}
    if result.get("error_details") or not result["content"]:
        row["outcome"] = "failed"
    if usage:
        row["tokens"] = usage["total_tokens"] if "total_tokens" in usage else sum(usage.values())
    if metadata.get("credits_consumed") is not None:
        row["credits"] = round(float(metadata["credits_consumed"]), 2)
        row["credits_are"] = "exact" if await has_credits_left(http, graph) else "at least"
    return row


async def ask_all(url: str, key: str, graph: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {"question": question, "outcome": "not asked", "credits": 0, "credits_are": "exact"} for question in QUESTIONS
    ]
    async with httpx.AsyncClient(base_url=url, headers={"X-API-Key": key}, timeout=None) as http:
        for row in rows:
            row.update(outcome="gave up", credits=None, credits_are="unknown")
            try:
                row.update(await ask(http, f"/v1/graphs/{graph}", row["question"]))
            except (ApiError, *UNREADABLE) as error:
                print(f"Gave up at {row['question']!r}: {type(error).__name__}: {error}", file=sys.stderr)
                break
    return rows


def main() -> int:
    names = ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID")
    if missing := [name for name in names if not os.environ.get(name)]:
        print(f"Set {', '.join(missing)}.", file=sys.stderr)
        return 2
    rows = asyncio.run(ask_all(*(os.environ[name] for name in names)))
    path = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "costs.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for row in rows:
            table.writerow(row.get(column) for column in COLUMNS)
    total = sum(row["credits"] or 0 for row in rows)
    bound = "" if all(row["credits_are"] == "exact" for row in rows) else "at least "
    answered = sum(row["outcome"] == "answered" for row in rows)
    print(f"{answered} of {len(rows)} questions answered in full, for {bound}{total:.2f} credits.")
    if answered < len(rows):
        print("The batch is incomplete: see the outcomes in costs.csv.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
