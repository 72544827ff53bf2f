"""Finds a scenario by name, path or value, follows its `use`, and reports all that is wrong at once."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson

from mockserver import limits
from mockserver.contract.json_text import parse_json
from mockserver.scenario.catalogue import built_in_fixtures, built_in_scenarios, scenario_names
from mockserver.scenario.layer import Layer, build_layer
from mockserver.scenario.problems import Problem, ScenarioError
from mockserver.scenario.references import check_alone, check_references
from mockserver.scenario.schema import check_schema
from mockserver.scenario.source import Source
from mockserver.scenario.yaml_reader import read_yaml
from mockserver.text import did_you_mean, show

ScenarioSpec = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Loaded:
    name: str
    layers: tuple[Layer, ...]  # bottom first


class Loader:
    """Reads each file once. A new Loader sees what has been saved since."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.names = scenario_names(folder)
        self.files_tried: set[Path] = set()
        self._sources: dict[Path, Source] = {}
        self._layers: dict[Path, Layer] = {}

    def load(self, spec: ScenarioSpec, base: Loaded | None = None, *, reads_paths: bool = True) -> Loaded:
        """Load a scenario, on top of `base` if given. Without `reads_paths`, `spec` can name no file."""
        name, top = self._top(spec, reads_paths)
        below = [layer.source for layer in base.layers] if base and _uses(top) != [] else []
        own: list[Source] = []
        # A scenario that doesn't say what it uses is content with the base.
        self._follow([top], own, reads_paths, default=[] if below else ["demo"])
        own = [source for source in own if source not in below]
        fixtures = [source for source in own if source.path in built_in_fixtures().values()]
        stack = [*fixtures, *below, *(source for source in own if source not in fixtures)]
        problems: list[Problem] = []
        for source in own:
            # On a copy: whether a reference holds depends on the stack, and the source is shared.
            checked = replace(source, problems=list(source.problems))
            if not any(problem.key.partition("[")[0] == "use" for each in own for problem in each.problems):
                check_references(checked, stack)
            problems += sorted(checked.problems, key=lambda problem: problem.line or 0)
        if problems:
            raise ScenarioError(problems)
        known = {layer.source: layer for layer in base.layers} if base else {}
        return Loaded(name, tuple(known.get(source) or self._layer(source) for source in stack))

    def _top(self, spec: ScenarioSpec, reads_paths: bool) -> tuple[str, Source]:
        if isinstance(spec, Mapping):
            return "inline", _checked(inline_source("scenario", spec))
        named = {**built_in_fixtures(), **self.names}
        if isinstance(spec, str) and spec in named:
            return spec, self._read(named[spec])
        path = Path(spec)
        if reads_paths and (path.suffix or len(path.parts) > 1 or os.path.exists(path)):  # noqa: PTH110
            return path.stem, self._read(path)
        remedy = did_you_mean(str(spec), self.names, "`mockserver list` shows the names.")
        raise ScenarioError([Problem("scenario", None, "", f"there is no scenario named {show(str(spec))}", remedy)])

    def _follow(self, chain: list[Source], found: list[Source], reads_paths: bool, default: list[str]) -> None:
        source = chain[-1]
        uses = _uses(source)
        for index, name in enumerate(default if uses is None else uses):
            if not isinstance(name, str):
                continue
            try:
                used = self._read(_used_path(source, name, reads_paths))
                _check_chain(chain, used)
            except _BadUse as error:
                source.report(("use", index), *error.args)
            except ScenarioError as error:
                source.report(("use", index), f"{show(name)} can't be read", "Mend what is reported for it.")
                source.problems += error.problems
            else:
                if used not in found:
                    self._follow([*chain, used], found, reads_paths, default)
        found.append(source)

    def _read(self, path: Path) -> Source:
        try:
            resolved = path.resolve()
            self.files_tried.add(resolved)
            if resolved not in self._sources:
                self._sources[resolved] = _checked(_read_file(path, resolved))
        except (OSError, ValueError) as error:
            if isinstance(error, ScenarioError):
                raise
            reason = getattr(error, "strerror", None) or error
            raise ScenarioError([Problem(str(path), None, "", f"can't be read: {reason}", "Check the path.")]) from None
        return self._sources[resolved]

    def _layer(self, source: Source) -> Layer:
        if source.path is None:
            return build_layer(source)
        if source.path not in self._layers:
            self._layers[source.path] = build_layer(source)
        return self._layers[source.path]


class _BadUse(Exception):
    """A message and a remedy."""


def _uses(source: Source) -> Sequence[Any] | None:
    uses = source.data.get("use") if isinstance(source.data, dict) else None
    return uses if isinstance(uses, list) else None


def _used_path(source: Source, name: str, reads_paths: bool) -> Path:
    named = {**built_in_scenarios(), **built_in_fixtures()}
    if name in named:
        return named[name]
    if not Path(name).suffix and "/" not in name:
        remedy = did_you_mean(name, named, "Write a built-in name, or a path such as ./world.yaml.")
        raise _BadUse(f"there is no fixture named {show(name)}", remedy)
    if source.path is not None:
        return source.path.parent / name
    if not reads_paths:
        remedy = "Use a built-in name, or start the server with --scenarios DIR and pick the file by name."
        raise _BadUse(f"{show(name)} is a path, and no file is read on a request's word", remedy)
    return Path(name)


def _check_chain(chain: list[Source], used: Source) -> None:
    if used in chain:
        circle = " -> ".join(source.name for source in [*chain[chain.index(used) :], used])
        raise _BadUse(f"the files use each other in a cycle: {circle}", "Remove one of these uses.")
    if len(chain) > limits.USE_DEPTH:
        raise _BadUse(f"files use files more than {limits.USE_DEPTH} deep", "List them side by side in one `use`.")


def _read_file(path: Path, resolved: Path) -> Source:
    is_built_in = resolved in (*built_in_fixtures().values(), *built_in_scenarios().values())
    source = Source(path.name if is_built_in else str(path), path=resolved)
    with resolved.open("rb") as file:
        content = file.read(limits.SCENARIO_BYTES + 1)
    if len(content) > limits.SCENARIO_BYTES:
        message = f"larger than {limits.SCENARIO_BYTES // limits.MIB} MiB"
        raise ScenarioError([Problem(source.name, None, "", message, "Split it, or use audit.generate.")])
    read_yaml(source, content)
    if source.data is None:
        source.data = {}
    return source


def inline_source(name: str, value: object) -> Source:
    """A document given as Python values, copied so that later changes to them don't reach it."""
    try:
        text = orjson.dumps(value, _plain_value)
        source = Source(name, parse_json(text))
    except (TypeError, ValueError) as error:
        remedy = "Use dicts with text keys, lists, text, numbers, booleans and None."
        raise ScenarioError([Problem(name, None, "", f"not JSON data: {error}", remedy)]) from None
    if len(text) > limits.SCENARIO_NODES and _count_nodes(source.data) > limits.SCENARIO_NODES:
        message = f"more than {limits.SCENARIO_NODES:,} nodes"
        raise ScenarioError([Problem(name, None, "", message, "Use audit.generate for a long history.")])
    return source


def _plain_value(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError


def _count_nodes(value: Any) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count_nodes, value.values()))
    return 1 + sum(map(_count_nodes, value)) if isinstance(value, list) else 1


def _checked(source: Source) -> Source:
    check_schema(source)
    check_alone(source)
    return source
