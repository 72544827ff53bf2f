"""naive.py as docs/tutorial.md mends it. `mockserver hunt` finds no bug in this one."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

import httpx

TIMEOUT = 20  # seconds for a reply, and for a run that has answered 202

api = httpx.Client(base_url=os.environ["ROBOSYSTEMS_API_URL"], headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]})


class GaveUp(Exception):
    """Why the question got no answer."""


def call(method: str, path: str, body: Any = None) -> Any:
    try:
        return api.request(method, path, json=body, timeout=TIMEOUT).raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        raise GaveUp(f"{method} {path} failed: {error}") from None


def wait_for_end(links: dict[str, str]) -> Any:
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        run = call("GET", links["status"])
        if run["status"] == "awaiting_input":
            raise GaveUp("The run asked a question, and there is no one to answer it.")
        if run["status"] not in ("pending", "running"):
            return run
        time.sleep(0.2)
    raise GaveUp("The run took too long.")


def follow(links: dict[str, str]) -> Any:
    try:
        run = wait_for_end(links)
    except GaveUp:
        with suppress(GaveUp):
            call("DELETE", links["cancel"])  # left alone, the run would go on spending credits
        raise
    if run["status"] != "completed":
        raise GaveUp(f"The run gave no answer: {run['message']}")
    return run["result"]


def ask(question: str) -> Any:
    answer = call("POST", "/v1/graphs/kg1a2b3c4d5e6f7a8b/operator?mode=sync", {"message": question})
    if "_links" in answer:
        return follow(answer["_links"])
    if answer.get("error_details"):
        raise GaveUp(f"The run gave no answer: {answer['content']}")
    return answer


def show(answer: Any) -> None:
    metadata = answer.get("metadata") or {}
    if metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
        print("This answer was cut short.")
    print(answer["content"])


try:
    show(ask("What is our cash runway?"))
except GaveUp as reason:
    sys.exit(str(reason))
