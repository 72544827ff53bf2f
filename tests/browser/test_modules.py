"""The page's modules."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import mockserver

FOLDER = Path(mockserver.__file__).resolve().parent / "inspector"


def test_imports_form_no_cycle_and_reach_every_file():
    imports = {
        file: {(file.parent / name).resolve() for name in re.findall(r'from "(\.[^"]+)";', file.read_text("utf-8"))}
        for file in FOLDER.rglob("*.js")
    }
    TopologicalSorter(imports).prepare()
    assert set(imports) - set().union(*imports.values()) == {FOLDER / "main.js"}
