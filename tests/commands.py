"""Small programs for `run`, `drill` and `hunt` to judge."""

import sys

# Without the site packages and urllib, each starts in a few milliseconds.
_PRELUDE = """
import json, os, sys, time
from http.client import HTTPConnection, HTTPException
GRAPH = "/v1/graphs/" + os.environ["MOCKSERVER_GRAPH_ID"]

def send(method, path, body=None, suffix=""):
    connection = HTTPConnection(os.environ["ROBOSYSTEMS_API_URL"].removeprefix("http://"))
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"] + suffix, "Content-Type": "application/json"}
    connection.request(method, path, body and json.dumps(body), headers)
    return connection.getresponse()

def call(method, path, body=None, suffix=""):
    "The reply's JSON, or the status of a refusal, which is 0 if no usable reply came."
    try:
        reply = send(method, path, body, suffix)
        return json.load(reply) if reply.status < 300 else reply.status
    except (OSError, HTTPException, ValueError):
        return 0

def ask(suffix="", query="?mode=sync", **body):
    return call("POST", f"{GRAPH}/operator{query}", {"message": "x", **body}, suffix)

def need(reply):
    return reply if isinstance(reply, dict) else sys.exit(f"Gave up on {reply}")
"""


def python(source):
    """The end of a command line that runs this source, with `send`, `call`, `ask` and `need` at hand."""
    return ["--", sys.executable, "-S", "-X", "utf8", "-c", _PRELUDE + source]
