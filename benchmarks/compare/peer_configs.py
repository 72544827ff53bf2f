"""Each peer's configuration: ask for a key, then send the reply that our server gave."""

import json
import re
from dataclasses import dataclass
from typing import Any

from benchmarks.calls import GRAPH, Call


@dataclass(frozen=True)
class Canned:
    """A request, and the reply that a peer must give to it."""

    call: Call
    reply: bytes

    def path(self, graph_parameter: str = "{graph_id}") -> str:
        return self.call.target.partition("?")[0].replace(GRAPH, graph_parameter)


def prism(canned: list[Canned], contract: dict[str, Any]) -> dict[str, Any]:
    """Our contract, cut down to these operations' 200s, so that Prism loads no more than it needs."""
    paths = {}
    for each in canned:
        item, method = contract["paths"][each.path()], each.call.method.lower()
        schema = item[method]["responses"]["200"]["content"]["application/json"]["schema"]
        content = {"application/json": {"schema": schema, "example": json.loads(each.reply)}}
        responses = {"200": {"description": "The recorded reply.", "content": content}}
        paths[each.path()] = {"parameters": item["parameters"], method: {**item[method], "responses": responses}}
    components = {"securitySchemes": contract["components"]["securitySchemes"]}
    unread = [paths]
    while unread:
        for kind, name in re.findall(r"#/components/(\w+)/(\w+)", json.dumps(unread.pop())):
            if name not in components.setdefault(kind, {}):
                components[kind][name] = contract["components"][kind][name]
                unread.append(components[kind][name])
    return {**contract, "paths": paths, "components": components}


def mockoon(canned: list[Canned]) -> dict[str, Any]:
    lacks_key = {"target": "header", "modifier": "X-API-Key", "operator": "null"}
    routes = [
        {
            "type": "http",
            "method": each.call.method.lower(),
            "endpoint": each.path(":graph_id").removeprefix("/"),
            "responses": [
                {"statusCode": 401, "rules": [lacks_key]},
                {"statusCode": 200, "default": True, "disableTemplating": True, "body": each.reply.decode()},
            ],
        }
        for each in canned
    ]
    headers = [{"key": "Content-Type", "value": "application/json"}]
    # lastMigration is the version of the file format; the CLI fills in the keys that are left out.
    return {"name": "benchmark", "lastMigration": 33, "cors": False, "headers": headers, "routes": routes}


def wiremock(canned: list[Canned]) -> dict[str, Any]:
    def mapping(each: Canned, key: dict[str, Any], response: dict[str, Any]) -> dict[str, Any]:
        request = {"method": each.call.method, "urlPathTemplate": each.path(), "headers": {"X-API-Key": key}}
        return {"request": request, "response": response}

    ok = {"status": 200, "headers": {"Content-Type": "application/json"}}
    refusals = [mapping(each, {"absent": True}, {"status": 401}) for each in canned]
    replies = [mapping(each, {"matches": ".+"}, {**ok, "body": each.reply.decode()}) for each in canned]
    # WireMock tries the lowest priority number first, so the measured requests match early.
    return {"mappings": [*refusals, *({**reply, "priority": 1} for reply in replies)]}
