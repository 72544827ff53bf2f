"""The OpenAPI document, as one dialect or both see it."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml


@cache
def _source() -> Any:
    return yaml.load(Path(__file__).with_name("openapi.yaml").read_bytes(), yaml.CSafeLoader)


@cache
def document(dialect: str | None = None) -> dict[str, Any]:
    """The contract of a dialect; with none, a contract that admits the replies of either."""
    pruned: dict[str, Any] = _prune(_source(), dialect)
    return pruned


def _prune(node: Any, dialect: str | None) -> Any:
    if isinstance(node, list):
        return [_prune(item, dialect) for item in node if _belongs(item, dialect)]
    if not isinstance(node, dict):
        return node
    pruned = {key: _prune(value, dialect) for key, value in node.items() if key != "x-dialect"}
    if len(pruned.get("anyOf", ())) == 1:
        pruned.update(pruned.pop("anyOf")[0])
    return pruned


def _belongs(node: Any, dialect: str | None) -> bool:
    return dialect is None or not isinstance(node, dict) or node.get("x-dialect", dialect) == dialect


def resolve(node: dict[str, Any]) -> dict[str, Any]:
    """Follow a `$ref`, if the node is one. For requests, which are the same in both dialects."""
    if "$ref" not in node:
        return node
    target = _source()
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return resolve(target)


def paths() -> dict[str, dict[str, Any]]:
    items: dict[str, dict[str, Any]] = _source()["paths"]
    return items
