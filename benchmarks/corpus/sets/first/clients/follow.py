"""A streaming client on http.client: prints a run's progress and then its answer, with its own event parser."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

HOST = urlsplit(os.environ["ROBOSYSTEMS_API_URL"]).netloc
HEADERS = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"], "Content-Type": "application/json"}
BROKEN = (OSError, HTTPException, ValueError)


class Stop(Exception):
    """There will be no answer, and the message says why."""


class RunEnded(Stop):
    """The run is over, so there is nothing to cancel."""


def send(method: str, path: str, body: str | None = None, timeout: float = 0.5) -> Any:
    repeatable = method != "POST"
    for pause in (0, 0.06, 0.12):
        time.sleep(pause)
        try:
            with closing(HTTPConnection(HOST, timeout=timeout)) as connection:
                connection.request(method, path, body, HEADERS)
                response = connection.getresponse()
                content = response.read()
            if response.status < 300:
                return json.loads(content)
        except BROKEN as error:
            problem = f"{method} {path} got no readable reply ({error!r})"
            retry = repeatable
        else:
            problem = f"{method} {path} got a {response.status}"
            retry = response.status in (429, 500, 502, 503) or (response.status == 504 and repeatable)
        if not retry:
            break
    raise Stop(problem)


def lines(response: HTTPResponse) -> Iterator[str]:
    rest = b""
    while chunk := response.read1():
        *whole, rest = (rest + chunk).split(b"\n")
        yield from (line.decode().removesuffix("\r") for line in whole)


def events(response: HTTPResponse) -> Iterator[tuple[str, str]]:
    name, data = "message", []
    for line in lines(response):
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value)
        elif not line:
            if data:
                yield name, "\n".join(data)
            name, data = "message", []


class Follower:
    """One run, followed by its stream for as long as that works and by its status after that."""

    def __init__(self, links: dict[str, str]) -> None:
        self.links = links
        self.seen = 0
        self.stream_until = time.monotonic() + 1.5

    def result(self) -> Any:
        for _ in range(2):
            with suppress(*BROKEN):
                if result := self.stream():
                    return result
            time.sleep(0.06)
        return self.poll()

    def stream(self) -> Any:
        with closing(HTTPConnection(HOST, timeout=0.5)) as connection:
            connection.request("GET", f"{self.links['stream']}?from_sequence={self.seen + 1}", headers=HEADERS)
            response = connection.getresponse()
            if response.status != 200:
                return None
            for name, data in events(response):
                if name.startswith("operation_") and (result := self.handle(name, data)):
                    return result
                if time.monotonic() > self.stream_until:
                    break
        return None

    def handle(self, name: str, data: str) -> Any:
        event = json.loads(data)
        if event.get("sequence_number", 0) <= self.seen:
            return None
        self.seen = event["sequence_number"]
        if name == "operation_progress":
            percent = event.get("progress_percent")
            print(event["message"] if percent is None else f"{percent:3.0f}% {event['message']}")
        elif name == "operation_completed":
            return event["result"]
        elif name == "operation_error":
            raise RunEnded(f"the run failed: {event['error']}")
        elif name == "operation_cancelled":
            raise RunEnded(f"the run was cancelled: {event['reason']}")
        elif name == "operation_awaiting_input":
            raise Stop(f"the run wants an answer to: {event['message']}")
        return None

    def poll(self) -> Any:
        for _ in range(30):
            status = send("GET", self.links["status"])
            if status["status"] == "completed":
                return status.get("result", {})
            if status["status"] in ("failed", "cancelled"):
                raise RunEnded(status.get("error", status["message"]))
            if status["status"] == "awaiting_input":
                raise Stop(status["message"])
            time.sleep(0.05)
        raise Stop("the run is taking too long")


def answer(question: str) -> Any:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator?mode=stream"
    links = send("POST", path, json.dumps({"message": question}), timeout=1.5)["_links"]
    try:
        return Follower(links).result()
    except RunEnded:
        raise
    except Stop:
        with suppress(Stop):
            send("DELETE", links["cancel"])
        raise


def main() -> None:
    try:
        result = answer("What was Apple's revenue in Q4 2023?")
        if "content" not in result:
            raise RunEnded("the run left no text")
    except Stop as reason:
        sys.exit(f"No answer: {reason}")
    metadata = result.get("metadata") or {}
    cut_short = metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit")
    print("\n== Answer (incomplete) ==" if cut_short else "\n== Answer ==")
    print(result["content"])


if __name__ == "__main__":
    main()
