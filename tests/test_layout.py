"""What keeps an addition to the code in one place."""

import ast
import re
from pathlib import Path

import pytest

import mockserver
from mockserver import MockServer, ScenarioError
from mockserver.faults.choices import schema_choices
from mockserver.faults.kind import KINDS, FrameKind, Kind, declare

PACKAGE = Path(mockserver.__file__).parent

MODULES = {str(path.relative_to(PACKAGE)): path.read_text() for path in sorted(PACKAGE.rglob("*.py"))}


def test_every_module_and_public_class_says_what_it_is():
    trees = {name: ast.parse(source) for name, source in MODULES.items()}
    silent = [name for name, tree in trees.items() if tree.body and not ast.get_docstring(tree)]
    silent += [
        f"{name}: {node.name}"
        for name, tree in trees.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_") and not ast.get_docstring(node)
    ]
    assert silent == []


def test_real_time_is_read_in_one_place():
    reads = re.compile(r"(?<![\w.])time\.(time|monotonic|perf_counter|clock_gettime)|datetime\.(utc)?now\(")
    in_client = "drivers/shims/mockserver_clock.py"  # it moves the clocks of a hunted command
    assert [name for name, source in MODULES.items() if reads.search(source)] == [in_client, "real_time.py"]


def test_a_kind_of_fault_that_lacks_a_part_is_refused_as_it_is_declared():
    with pytest.raises(TypeError, match="write_frame"):
        declare(type("Stutter", (FrameKind,), {"name": "stutter", "title": "Stutter"}))
    with pytest.raises(TypeError, match="a base of"):
        declare(type("Stutter", (Kind,), {"name": "stutter", "title": "Stutter"}))
    with pytest.raises(TypeError, match="a new name"):
        declare(type(KINDS["split"]))
    assert "stutter" not in KINDS


def test_the_scenario_schema_offers_the_declared_kinds_and_no_others():
    stored = (PACKAGE / "scenario/scenario.schema.json").read_text()
    assert '"duplicate"' not in stored, "The schema's choices come from the declarations."
    assert schema_choices()["faultKind"] == list(KINDS)
    with pytest.raises(ScenarioError, match="stutter"):
        MockServer({"faults": [{"route": "stream", "after_events": 1, "do": "stutter"}]})
