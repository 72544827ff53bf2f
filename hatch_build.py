"""Puts the contract into the wheel as JSON too, which a starting server reads many times faster than YAML."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ContractAsJson(BuildHookInterface):
    """Hatch runs this for each wheel. An editable install gets no copy, which would hide a change to the YAML."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        contract = yaml.load(Path(self.root, "mockserver/contract/openapi.yaml").read_bytes(), yaml.CSafeLoader)
        self._folder = TemporaryDirectory()
        copy = Path(self._folder.name, "openapi.json")
        copy.write_text(json.dumps(contract))
        build_data["force_include"][str(copy)] = "mockserver/contract/openapi.json"
