"""A report on one kept-alive connection, printed as JSON: two answers, their cost and the audit log.

It makes exactly 10 requests when nothing fails, and is the client that times the search.
"""

import json
import os
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

GRAPH = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}"
HEADERS = {"Authorization": f"Bearer {os.environ['MOCKSERVER_TOKEN']}", "Content-Type": "application/json"}
QUESTIONS = ("How long is our runway?", "What are our top expenses?")
connection = HTTPConnection(urlsplit(os.environ["ROBOSYSTEMS_API_URL"]).netloc)


class Failure(Exception):
    """The report can't be made whole."""


def exchange(method: str, path: str, body: Any) -> tuple[int, Any]:
    """The status and the JSON of a reply. The status is 0 if none came that could be read."""
    try:
        if connection.sock is None:
            connection.connect()
        connection.sock.settimeout(1.5 if body else 0.5)
        connection.request(method, path, body and json.dumps(body), HEADERS)
        response = connection.getresponse()
        content = response.read()
        return response.status, json.loads(content) if response.status < 300 else None
    except (OSError, HTTPException, ValueError):
        connection.close()
        return 0, None


def api(method: str, path: str, body: Any = None) -> Any:
    transient = (429, 500, 502, 503) if method == "POST" else (0, 429, 500, 502, 503, 504)
    for pause in (0, 0.06, 0.12):
        time.sleep(pause)
        status, reply = exchange(method, path, body)
        if 200 <= status < 300:
            return reply
        if status not in transient:
            break
    raise Failure(f"{method} {path}: {status or 'no readable reply, so the outcome is unknown'}")


def finish(links: dict[str, str]) -> Any:
    state = "pending"
    try:
        for _ in range(30):
            operation = api("GET", links["status"])
            state = operation["status"]
            if state == "completed" and "content" in operation.get("result", {}):
                return operation["result"]
            if state not in ("pending", "running"):
                break
            time.sleep(0.05)
        raise Failure(f"no answer from a run that is {state}")
    finally:
        if state in ("pending", "running", "awaiting_input"):
            with suppress(Failure):
                api("DELETE", links["cancel"])


def ask(question: str) -> dict[str, Any]:
    reply = api("POST", f"{GRAPH}/operator/analyst?mode=sync", {"message": question})
    if reply.get("status") == "pending":
        reply = finish(reply["_links"])
    elif reply.get("error_details"):
        raise Failure(reply["content"])
    metadata = reply.get("metadata") or {}
    stopped = reply.get("is_partial") or metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit")
    tokens = reply.get("tokens_used") or {}
    return {
        "question": question,
        "answer": reply["content"],
        "complete": not stopped,
        "output_tokens": tokens.get("completion_tokens", tokens.get("output")),
    }


def changes() -> list[dict[str, str]]:
    first = f"{GRAPH}/audit/mutations?limit=100"
    page = api("GET", first)
    entries = page["entries"]
    while cursor := page.get("next_cursor"):
        page = api("GET", f"{first}&cursor={quote(cursor)}")
        entries += page["entries"]
    return [{"id": entry["id"], "operation": entry["operation_name"]} for entry in entries]


def build() -> dict[str, Any]:
    user = api("GET", "/v1/auth/me")
    analyst = api("GET", f"{GRAPH}/operator/analyst")
    before = api("GET", f"{GRAPH}/credits")["current_balance"]
    answers = [ask(question) for question in QUESTIONS]
    after = api("GET", f"{GRAPH}/credits")["current_balance"]
    charges = api("GET", f"{GRAPH}/credits/transactions?limit=5")["transactions"]
    return {
        "for": user.get("name") or user["email"],
        "by": f"{analyst['name']} {analyst['version']}",
        "answers": answers,
        "credits": {"spent": round(before - after, 2), "latest_charges": [row["amount"] for row in charges]},
        "changes": changes(),
    }


def main() -> None:
    try:
        print(json.dumps(build()))
    except Failure as failure:
        print(json.dumps({"error": str(failure)}))
        sys.exit(1)


if __name__ == "__main__":
    main()
