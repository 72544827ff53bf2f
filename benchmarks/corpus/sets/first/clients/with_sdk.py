"""A client on the official SDK's generated functions: asks one question and prints the answer as Markdown."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
from robosystems_client import AuthenticatedClient
from robosystems_client.api.operations import cancel_operation, get_operation_status
from robosystems_client.api.operator import auto_select_operator
from robosystems_client.models import OperatorRequest, ResponseMode
from robosystems_client.types import Response

client = AuthenticatedClient(
    base_url=os.environ["ROBOSYSTEMS_API_URL"],
    token=os.environ["ROBOSYSTEMS_API_KEY"],
    auth_header_name="X-API-Key",
    prefix="",
    timeout=httpx.Timeout(1),
)


class NoAnswer(Exception):
    """The message says why."""


def attempt(send: Callable[..., Response[Any]], *, repeatable: bool) -> Any:
    """The reply's JSON. The SDK has no model for a 202, so its bytes are read here."""
    for pause in (0, 0.06, 0.12):
        time.sleep(pause)
        try:
            response = send(client=client)
            if response.status_code < 300:
                return json.loads(response.content)
        # The SDK's parsers raise the last three on a body that they don't expect.
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            problem, retry = repr(error), repeatable
        else:
            problem = f"status {response.status_code}"
            retry = response.status_code in (429, 500, 502, 503) or (repeatable and response.status_code == 504)
        if not retry:
            break
    raise NoAnswer(problem)


def wait(operation_id: str) -> Any:
    state = "pending"
    try:
        for _ in range(30):
            operation = attempt(partial(get_operation_status.sync_detailed, operation_id), repeatable=True)
            state = operation["status"]
            if state not in ("pending", "running"):
                break
            time.sleep(0.05)
    finally:
        if state not in ("completed", "failed", "cancelled"):
            with suppress(NoAnswer):
                attempt(partial(cancel_operation.sync_detailed, operation_id), repeatable=True)
    if state != "completed" or "content" not in operation.get("result", {}):
        raise NoAnswer(f"the run was {state}")
    return operation["result"]


def ask(question: str) -> Any:
    graph_id, body = os.environ["MOCKSERVER_GRAPH_ID"], OperatorRequest(message=question)
    start = partial(auto_select_operator.sync_detailed, graph_id, body=body, mode=ResponseMode.SYNC)
    reply = attempt(start, repeatable=False)
    if reply.get("error_details"):
        raise NoAnswer(reply["content"])
    return reply if "content" in reply else wait(reply["operation_id"])


def main() -> None:
    question = "What is our cash runway?"
    try:
        answer = ask(question)
    except NoAnswer as reason:
        sys.exit(f"No answer: {reason}")
    metadata = answer.get("metadata") or {}
    print(f"# {question}\n\n{answer['content']}")
    if answer.get("is_partial") or metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
        print("\n> The analysis did not finish.")


if __name__ == "__main__":
    main()
