"""The docs' tables of routes, scenario keys and commands list all that there is."""

import re

import pytest

from mockserver import MockServer
from mockserver.contract.operations import operations
from mockserver.control.document import control_operations
from mockserver.control.handle import SandboxHandle
from mockserver.scenario.schema import scenario_schema
from mockserver.simulation.audit_entries import FIELDS
from tests.support import ROOT


def page(name):
    return (ROOT / f"docs/{name}.md").read_text()


def unnamed(route):
    return re.sub(r"\{\w+\}", "{}", route)


def test_the_emulated_routes():
    rows = re.findall(r"^\| `([A-Z]+ /\S+)` \| `(\w+)` \|", page("api"), re.MULTILINE)
    assert {name: unnamed(route) for route, name in rows} == {
        each.id: unnamed(each.label) for each in operations().values()
    }


def test_the_control_routes_and_their_methods():
    rows = re.findall(r"^\| `([A-Z]+ \S+)` \|", page("sandboxes"), re.MULTILINE)
    hunts = re.findall(r"`([A-Z]+ /hunts[^`?]*)", page("typescript"))
    rows += [row.replace("ID", "{id}").replace("CASE", "{case}") for row in hunts]
    served = {f"{each.method} {each.path}" for each in control_operations()}
    assert {row.replace("...", "/sandboxes/{name}") for row in rows} == {"GET /", *served}
    methods = [name for name in vars(SandboxHandle) if not name.startswith("_")]
    assert [name for name in methods if not re.search(rf"[`.]{name}[`(]", page("sandboxes"))] == []
    assert all(hasattr(MockServer, name) for name in re.findall(r"\| `(\w+)\(\)`", page("sandboxes")))


@pytest.mark.parametrize(
    ("title", "definition"),
    [
        ("At the top", None),
        ("In a user", "user"),
        ("In a graph", "graph"),
        ("In an audit entry", "entry"),
        ("In a run rule", "run"),
        ("In a step", "step"),
        ("In a write rule", "write"),
        ("In a query rule", "query"),
        ("In a change", "change"),
    ],
)
def test_the_scenario_keys(title, definition):
    tables = page("scenarios").partition("## Every key")[2].split("\n\n")
    titles = (f"| {title}", "| In a rule for") if title.endswith("rule") else f"| {title}"
    cells = [row.split("|")[1] for table in tables if table.startswith(titles) for row in table.splitlines()]
    fields = (scenario_schema()["$defs"][definition] if definition else scenario_schema())["properties"]
    nested = {name: fields[name]["properties"] for name in ("when", "answer") if name in fields}
    keys = {*fields, *(f"{name}.{key}" for name, inner in nested.items() for key in inner)} - {"answer"}
    assert set(re.findall(r"`(.+?)`", " ".join(cells))) == keys - set(FIELDS if definition == "entry" else ())
