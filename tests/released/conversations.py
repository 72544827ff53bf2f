"""The requests whose replies are stored for a release.

At a release's commit, `python -m tests.released.conversations FOLDER` writes its replies and its interface.
"""

import inspect
import json
import sys
from pathlib import Path

import mockserver
from mockserver import MockServer
from mockserver.cli import main
from tests.support import APPLE, AUDIT, CREDITS, LEDGER, RUN, Api

BOOKS = "/v1/graphs/kg00000000000000aa"


def every_key(api):
    yield api.http.get("/v1/graphs")
    yield api.http.get("/v1/orgs/7")
    yield (queued := api.sync("What was revenue?", f"{BOOKS}/operator"))
    run = queued.json()["operation_id"]
    yield api.http.get(f"/v1/operations/{run}/status")
    yield api.resume(run, ok=True)
    api.mock.release("review")
    for _ in range(2):
        yield api.http.get(f"/v1/operations/{run}/status")
    for message in ("Replay this", "Cash?") * 3:
        yield api.sync(message, f"{BOOKS}/operator")
    yield api.http.get(f"{BOOKS}/audit/mutations?limit=12")
    yield api.http.get(f"{BOOKS}/credits", headers={"X-API-Key": "rfs_old"})


def stubs(api):
    graph = f"/v1/graphs/{LEDGER}"
    for path in ("/v1/orgs/7", f"{graph}/members", f"{graph}/audit/runs", f"{graph}/limits", f"{graph}/usage"):
        yield api.http.get(path)
    yield api.http.post("/v1/auth/login", json={"any": "thing"}, headers={"X-API-Key": ""})
    yield api.http.post(f"{graph}/query/cypher", json={})
    yield api.http.delete("/v1/orgs/x")
    # The wildcard stub never took these.
    yield api.http.get(f"{RUN}?capability=none")
    yield api.http.get(CREDITS)


def runs_and_audit(api):
    yield api.sync(APPLE)
    yield api.sync("Something that no rule scripts")
    yield api.sync("Add a vendor", f"{RUN}/author")
    run = api.start("What is our runway?")
    yield api.http.get(f"/v1/operations/{run}/stream?from_sequence=1")
    yield (page := api.http.get(f"{AUDIT}?limit=6"))
    yield api.http.get(AUDIT, params={"limit": 4, "cursor": page.json()["next_cursor"]})


def seeded(api):
    yield from runs_and_audit(api)
    yield api.sync("Tidy the ledger", f"{RUN}/author", mode="extended")
    yield api.sync("Stop early", max_credits=1)
    yield api.cancel(api.start("Never mind"))
    yield api.http.get(f"{AUDIT}?surface=operator&limit=12")
    yield api.http.get(f"{CREDITS}/transactions?limit=3")
    yield api.http.post(RUN, json={"max_credits": 0})


# By name: the scenario (a file of the release, or a built-in name), its settings, and the requests.
CONVERSATIONS = {
    "every-key": ("every-key.yaml", {}, every_key),
    "stubs": ("stubs.yaml", {}, stubs),
    "recording": ("recording.yaml", {}, runs_and_audit),
    "seed-0": ("default", {}, seeded),
    "seed-7-service": ("default", {"seed": 7, "dialect": "service"}, seeded),
}


def replies_of(name, folder):
    scenario, settings, converse = CONVERSATIONS[name]
    with MockServer(folder / scenario if "." in scenario else scenario, **settings) as mock, Api(mock) as api:
        return [
            {
                "request": f"{reply.request.method} {reply.request.url.raw_path.decode()}",
                "status": reply.status_code,
                "request_id": reply.headers["x-request-id"],
                "body": body_of(reply),
            }
            for reply in converse(api)
        ]


def body_of(reply):
    if not reply.headers.get("content-type", "").startswith("text/event-stream"):
        return reply.json() if reply.content else None
    frames = (frame.split("\r\ndata: ") for frame in reply.text.split("\r\n\r\n")[:-1])
    return [[name, json.loads(data)] for name, data in frames]


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def interface():
    members = {name: getattr(MockServer, name) for name in dir(MockServer) if not name.startswith("_")}
    with MockServer() as mock, Api(mock) as api:
        paths = api.http.get("/openapi.json").json()["paths"]
    return {
        "exports": mockserver.__all__,
        "fields": {
            name: list(getattr(mockserver, name).__dataclass_fields__) for name in ("Finding", "RecordedRequest")
        },
        "properties": [name for name, member in members.items() if not callable(member)],
        "methods": {
            name: parameters(member)
            for name, member in {"__init__": MockServer.__init__, **members}.items()
            if callable(member)
        },
        "flags": {
            name: {each.opts[0]: each.envvar for each in command.params if each.opts[0].startswith("-")}
            for name, command in main.commands.items()
        },
        "routes": {
            f"{method.upper()} {path}": operation["operationId"]
            for path, item in paths.items()
            for method, operation in item.items()
            if method != "parameters"
        },
    }


if __name__ == "__main__":
    release = Path(sys.argv[1])
    for file, content in {
        "replies.json": {name: replies_of(name, release) for name in CONVERSATIONS},
        "interface.json": interface(),
    }.items():
        (release / file).write_text(json.dumps(content, indent=1) + "\n")
