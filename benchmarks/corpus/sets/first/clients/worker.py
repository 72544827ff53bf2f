"""A background worker that polls. All that it shows is its log, with times, process ids and handled tracebacks."""

import json
import logging
import os
import sys
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

log = logging.getLogger("worker")


class ApiError(Exception):
    """A request failed. `status` is None if no readable reply came."""

    def __init__(self, status: int | None, text: str) -> None:
        super().__init__(f"{status or 'no reply'}: {text}")
        self.status = status


class JobFailed(Exception):
    """The run ended, or was given up, without an answer."""


def request_once(method: str, path: str, body: Any) -> Any:
    host = urlsplit(os.environ["ROBOSYSTEMS_API_URL"]).netloc
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"], "Content-Type": "application/json"}
    began = time.perf_counter()
    try:
        with closing(HTTPConnection(host, timeout=1.5 if body else 0.5)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        took = (time.perf_counter() - began) * 1000
        log.debug("%s %s -> %d in %.1f ms [%s]", method, path, response.status, took, response.headers["X-Request-ID"])
        if response.status >= 400:
            raise ApiError(response.status, text[:200])
        return json.loads(text)
    except (OSError, HTTPException, ValueError) as error:
        raise ApiError(None, str(error)) from error


def request(method: str, path: str, body: Any = None) -> Any:
    retried: set[int | None] = {429, 500, 502, 503}
    if method != "POST":
        retried |= {None, 504}
    for attempt in (1, 2):
        try:
            return request_once(method, path, body)
        except ApiError as error:
            if error.status not in retried:
                raise
            log.exception("attempt %d of %s %s failed, trying again", attempt, method, path)
            time.sleep(0.06 * attempt)
    return request_once(method, path, body)


def cancel(operation_id: str) -> None:
    try:
        request("DELETE", f"/v1/operations/{operation_id}")
    except ApiError:
        log.exception("could not cancel %s", operation_id)


def watch(operation_id: str) -> Any:
    for poll in range(1, 31):
        operation = request("GET", f"/v1/operations/{operation_id}/status")
        log.info("poll %d: %s", poll, operation["status"])
        if operation["status"] in ("completed", "failed", "cancelled"):
            return operation
        if operation["status"] == "awaiting_input":
            raise JobFailed("the run needs input, and nobody is here to give it")
        time.sleep(0.02 if poll < 10 else 0.06)
    raise JobFailed("deadline passed")


def run_job(question: str) -> None:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator?mode=async"
    operation_id = request("POST", path, {"message": question, "max_credits": 100})["operation_id"]
    log.info("queued %s", operation_id)
    try:
        operation = watch(operation_id)
    except (ApiError, JobFailed):
        cancel(operation_id)
        raise
    if operation["status"] != "completed":
        raise JobFailed(operation.get("error", operation["message"]))
    result = operation.get("result", {})
    if "content" not in result:
        raise JobFailed("the run left no answer")
    metadata = result.get("metadata") or {}
    if limits := [flag for flag in ("hit_credit_ceiling", "hit_step_limit") if metadata.get(flag)]:
        log.warning("the answer is partial: %s", ", ".join(limits))
    log.info("answer: %r", result["content"])
    log.info("billed %s credits", result.get("total_credits_consumed", "an unknown number of"))


def main() -> int:
    logging.basicConfig(level=logging.DEBUG, format="%(asctime)s %(name)s[%(process)d] %(levelname)s %(message)s")
    log.info("starting job %s", os.urandom(4).hex())
    try:
        run_job("What were our largest expenses last quarter?")
    except (ApiError, JobFailed):
        log.exception("job failed")
        return 1
    finally:
        log.info("used %.3f s of CPU", time.process_time())
    return 0


if __name__ == "__main__":
    sys.exit(main())
