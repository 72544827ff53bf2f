"""A terminal client on urllib: asks one question with `?mode=sync`, and prints the answer and its cost as prose."""

import json
import os
import sys
import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ["ROBOSYSTEMS_API_URL"]
HEADERS = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"], "Content-Type": "application/json"}
GRAPH = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}"
NOTHING_HAPPENED = (429, 500, 502, 503)
ATTEMPTS = 3
POLLS = 30


class GaveUp(Exception):
    """Why the question got no answer, in words for the user."""


def explain(refusal: HTTPError) -> str:
    try:
        detail = json.load(refusal)["detail"]
    except (ValueError, OSError, HTTPException):
        return f"The service answered {refusal.code}."
    if refusal.code == 402:
        return f"This needs {detail['required_credits']} credits, and {detail['available_credits']} are left."
    return f"The service answered {refusal.code}: {detail}"


def call(method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    starts_run = method == "POST"
    request = Request(URL + path, json.dumps(body).encode() if body else None, HEADERS, method=method)
    for attempt in range(ATTEMPTS):
        pause = 0.06 * 2**attempt
        try:
            with urlopen(request, timeout=1.5 if starts_run else 0.5) as response:
                return json.loads(response.read().decode("utf-8"))
        except HTTPError as refusal:
            problem = explain(refusal)
            # After a 504 the run may be under way.
            if refusal.code not in NOTHING_HAPPENED and (starts_run or refusal.code != 504):
                raise GaveUp(problem) from None
            pause = max(pause, min(float(refusal.headers.get("Retry-After", 0)), 0.1))
        except (OSError, HTTPException, ValueError) as error:
            problem = f"No usable reply came: {error}."
            if starts_run:
                raise GaveUp(f"{problem} The run may have started, so it was not sent again.") from None
        if attempt + 1 < ATTEMPTS:
            time.sleep(pause)
    raise GaveUp(problem)


def wait_for_end(links: dict[str, str]) -> Any:
    for _ in range(POLLS):
        operation = call("GET", links["status"])
        if operation["status"] == "awaiting_input":
            raise GaveUp("The run asked a question, which this program can't answer.")
        if operation["status"] not in ("pending", "running"):
            return operation
        time.sleep(0.05)
    raise GaveUp("The run took too long.")


def collect(links: dict[str, str]) -> Any:
    try:
        operation = wait_for_end(links)
    except GaveUp:
        with suppress(GaveUp):
            call("DELETE", links["cancel"])
        raise
    if operation["status"] != "completed" or "content" not in operation.get("result", {}):
        raise GaveUp(f"The run gave no answer: {operation.get('error', operation['message'])}")
    return operation["result"]


def ask(question: str) -> Any:
    reply = call("POST", f"{GRAPH}/operator?mode=sync", {"message": question, "max_credits": 200})
    if "_links" in reply:
        return collect(reply["_links"])
    if reply.get("error_details"):
        raise GaveUp(f"The run gave no answer: {reply['content']}")
    return reply


def show(answer: Any) -> None:
    metadata = answer.get("metadata") or {}
    if answer.get("is_partial") or metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
        print("The analyst was stopped early, so this may be incomplete.")
    print(answer["content"])
    if answer.get("confidence_score") is not None:
        print(f"Confidence: {answer['confidence_score']:.0%}")
    if "credits_consumed" in metadata:
        print(f"Cost: {metadata['credits_consumed']} credits")


def show_balance() -> None:
    try:
        print(f"Balance: {call('GET', f'{GRAPH}/credits')['current_balance']} credits")
    except GaveUp:
        print("The balance could not be read.")


def main() -> None:
    try:
        show(ask("How many months of runway do we have?"))
    except GaveUp as reason:
        sys.exit(str(reason))
    show_balance()


if __name__ == "__main__":
    main()
