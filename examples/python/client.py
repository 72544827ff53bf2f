"""A small client that passes `mockserver drill` and `mockserver hunt`: it asks a question, then reads the audit log.

mockserver hunt --jobs auto -- python examples/python/client.py
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

RETRIED = (429, 500, 502, 503)
ATTEMPTS = 5
POLL_SECONDS = 0.2


class GaveUp(Exception):
    """The message is for the user."""


@dataclass
class Answer:
    content: str
    is_partial: bool


class Client:
    def __init__(self, url: str, api_key: str, graph_id: str, timeout: float = 15, deadline: float = 30) -> None:
        """`timeout` is for one read, and should outlast the stream's 10 s keepalive; `deadline` is for a whole run."""
        self._http = httpx.Client(base_url=url, headers={"X-API-Key": api_key}, timeout=timeout)
        self._graph = f"/v1/graphs/{graph_id}"
        self._deadline = deadline

    def close(self) -> None:
        self._http.close()

    def ask(self, message: str, on_progress: Callable[[str], None] = lambda _: None) -> Answer:
        links = self._call("POST", f"{self._graph}/operator", json={"message": message})["_links"]
        try:
            status = self._wait_for_end(links, on_progress)
        except GaveUp:
            with suppress(GaveUp):
                self._call("DELETE", links["cancel"])  # left alone, the run would go on spending credits
            raise
        if status["status"] != "completed":
            landed = ", ".join(write["operation"] for write in status.get("writes", [])) or "none"
            raise GaveUp(f"{status.get('error', status['message'])}. Changes made before that: {landed}")
        metadata = status["result"]["metadata"] or {}
        # Not is_partial: the real service never sets it.
        is_partial = metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit")
        return Answer(status["result"]["content"], bool(is_partial))

    def audit(self) -> Iterator[dict[str, Any]]:
        params: dict[str, Any] = {"limit": 200}
        while True:
            page = self._call("GET", f"{self._graph}/audit/mutations", params=params)
            yield from page["entries"]
            if not page.get("next_cursor"):
                return
            params["cursor"] = page["next_cursor"]

    def _wait_for_end(self, links: dict[str, str], on_progress: Callable[[str], None]) -> Any:
        give_up_at = time.monotonic() + self._deadline
        # The stream is for progress. However it ends, the status route has the outcome.
        with suppress(httpx.TransportError, ValueError):
            self._show_progress(links["stream"], on_progress, give_up_at)
        while (status := self._call("GET", links["status"]))["status"] in ("pending", "running", "awaiting_input"):
            if status["status"] == "awaiting_input" or time.monotonic() > give_up_at:
                raise GaveUp(f"Gave up on the run: {status['message']}")
            time.sleep(POLL_SECONDS)
        return status

    def _show_progress(self, path: str, on_progress: Callable[[str], None], give_up_at: float) -> None:
        seen = 0
        # From 1, or the events of a run that has already started are missed.
        with self._http.stream("GET", path, params={"from_sequence": 1}) as response:
            for line in response.iter_lines():
                event = json.loads(line.removeprefix("data:")) if line.startswith("data:") else {}
                if "progress_percent" in event and event["sequence_number"] > seen:
                    seen = event["sequence_number"]
                    on_progress(event["message"])
                if time.monotonic() > give_up_at:
                    return

    def _call(self, method: str, path: str, **request: Any) -> Any:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._http.request(method, path, **request)
            except httpx.TransportError as error:
                # The request may have got through, and a second run would be paid for too.
                raise GaveUp(f"No reply to {method} {path}, so its outcome is unknown: {error!r}") from None
            if response.status_code not in RETRIED or attempt == ATTEMPTS:
                break
            time.sleep(float(response.headers.get("Retry-After", 0.1 * 2**attempt)))
        if response.is_error:
            raise GaveUp(f"{method} {path} was refused with {response.status_code}: {response.text}")
        try:
            return response.json()
        except ValueError:
            raise GaveUp(f"The reply to {method} {path} was damaged, so its outcome is unknown.") from None


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--graph", default="kg1a2b3c4d5e6f7a8b")
    parser.add_argument("--timeout", type=float, default=15)
    parser.add_argument("--deadline", type=float, default=30)
    args = parser.parse_args()
    url, key = os.environ["ROBOSYSTEMS_API_URL"], os.environ["ROBOSYSTEMS_API_KEY"]
    client = Client(url, key, args.graph, args.timeout, args.deadline)
    try:
        answer = client.ask("How has revenue developed?", print)
        print("Partial answer:" if answer.is_partial else "Answer:", answer.content)
        print(sum(1 for _ in client.audit()), "audit entries")
    except GaveUp as reason:
        sys.exit(str(reason))
    finally:
        client.close()


if __name__ == "__main__":
    main()
