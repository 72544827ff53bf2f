"""Finds a scenario by name, path or value, follows its `use`, and reports all that is wrong at once."""

import math
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import replace

from mockserver import limits
from mockserver.contract.json_text import parse_json
from mockserver.scenario.catalogue import built_in_fixtures, built_ins, scenario_names
from mockserver.scenario.layer import Layer, build_layer
from mockserver.scenario.problems import Problem, ScenarioError, refused
from mockserver.scenario.references import check_alone, check_references
from mockserver.scenario.schema import check_schema
from mockserver.scenario.schema_files import SDK, named_schemas
from mockserver.scenario.size import check_size, check_total_size
from mockserver.scenario.source import Source, Stamp, nodes, stamp_of, unreadable
from mockserver.scenario.yaml_reader import read_yaml
from mockserver.text import decoded, did_you_mean, show


class ScenarioText(Struct, frozen=True):
    """A scenario file that was uploaded, and is on no disk here."""

    name: str
    content: bytes
    used: tuple["ScenarioText", ...] = ()  # uploaded with it. A `use` finds one by its file name, in any folder


ScenarioSpec = str | os.PathLike[str] | Mapping[str, Any] | ScenarioText
_Find = Callable[[Source, str], Source]  # gives the document that one names in its `use`
_NO_FILES = "{} is a path, and a scenario sent over HTTP can't name a file"


class Loaded(Struct, frozen=True):
    """A valid scenario's name and layers, before they are merged."""

    name: str
    layers: tuple[Layer, ...]  # bottom first


class Loader:
    """Loads scenarios, and keeps each file that it has read until the file changes."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._listed = scenario_names(folder)
        self.names = dict(self._listed)
        self.files_tried: dict[Path, Stamp] = {}
        self.is_pinned = False  # if set, a file that was read stays as it was, whatever is saved over it
        self._sources: dict[Path, Source] = {}
        self._layers: dict[Path, Layer] = {}
        # Sandboxes are made in several threads, which share the cached files and their lists of problems.
        self._lock = threading.RLock()

    def is_stale(self) -> bool:
        changed = any(stamp_of(path) != stamp for path, stamp in list(self.files_tried.items()))
        return changed or self._listed != scenario_names(self.folder)

    def load(self, spec: ScenarioSpec, base: Loaded | None = None, *, reads_paths: bool = True) -> Loaded:
        """Load a scenario, on top of `base` if given. Without `reads_paths`, `spec` can name no file."""
        # A large inline scenario is checked before the lock is taken, so that it holds up no other.
        inline = ("inline", _checked(inline_source("scenario", spec))) if isinstance(spec, Mapping) else None
        uploads: dict[str, Source] = {}
        if isinstance(spec, ScenarioText):
            inline = Path(spec.name).stem, _parsed(Source(spec.name), spec.content)
            uploads = {each.name: _parsed(Source(each.name), each.content) for each in spec.used}
            base = None if uploads else base  # it brings its own world

        def find(user: Source, name: str) -> Source:
            upload = uploads.get(PureWindowsPath(name).name) if user.path is None else None
            return upload or self._read(_used_path(user, name, reads_paths))

        with self._lock:
            name, top = inline or self._named_or_file(spec, reads_paths)
            stack = self._stack(top, base, find, reads_paths)
        check_total_size(top, stack)
        known = {layer.source: layer for layer in base.layers} if base else {}
        return Loaded(name, tuple(known.get(source) or self._layer(source) for source in stack))

    def _stack(self, top: Source, base: Loaded | None, find: _Find, reads_paths: bool) -> list[Source]:
        """`top` and all that it builds on, bottom first."""
        below = [layer.source for layer in base.layers] if base and _uses(top) != [] else []
        own: list[Source] = []
        # A scenario that doesn't say what it uses is content with the base.
        _follow([top], own, find, default=[] if below else ["demo"])
        own = [source for source in own if source.path is None or source.path not in {each.path for each in below}]
        fixtures = [source for source in own if source.path in built_in_fixtures().values()]
        stack = [*fixtures, *below, *(source for source in own if source not in fixtures)]
        problems: list[Problem] = []
        for source in own:
            # On a copy: whether a reference holds depends on the stack, and the source is shared.
            checked = replace(source, problems=list(source.problems))
            if not any(problem.key.partition("[")[0] == "use" for each in own for problem in each.problems):
                check_references(checked, stack)
            self._note_schemas(checked, reads_paths)
            problems += sorted(checked.problems, key=lambda problem: problem.line or 0)
        if problems:
            # What is wrong with a `use` may be mended in another file.
            for source in own:
                if source.problems:
                    self._sources.pop(source.path or Path(), None)
            raise ScenarioError(problems)
        return stack

    def _note_schemas(self, source: Source, reads_paths: bool) -> None:
        """Have the schema files that a document names watched, if it may name files."""
        for key, name in named_schemas(source).items():
            if (key, name) == ("graphql", SDK):
                continue
            if reads_paths or source.path:
                self.files_tried.setdefault(Path(name).absolute(), stamp_of(Path(name)))
            else:
                source.report((key,), _NO_FILES.format(show(name)), f"Start the server with --{key} FILE.")

    def catalogue(self, base: Loaded | None = None) -> list[dict[str, Any]]:
        """Each named scenario with its description and drill; a broken file is described by its first problem."""
        return [self._describe(name, base) for name in sorted(self.names)]

    def _describe(self, name: str, base: Loaded | None) -> dict[str, Any]:
        try:
            with self._lock:
                self.load(name, base)
                data = self._read(self.names[name]).data
        except ScenarioError as error:
            data = {"description": f"Invalid: {error.problems[0]}"}
        return {"name": name, "description": data.get("description", "").strip(), "drill": data.get("drill")}

    def text_of(self, name: str) -> str:
        path = {**built_in_fixtures(), **self.names}.get(name)
        if path is None:
            raise self._no_such_name(name)
        try:
            return decoded(path.read_bytes(), "replace")
        except OSError as error:
            raise unreadable(path, error) from None

    def _no_such_name(self, name: str) -> ScenarioError:
        remedy = did_you_mean(name, self.names, "`mockserver list` shows the names.")
        return refused("scenario", f"there is no scenario named {show(name)}", remedy)

    def _named_or_file(self, spec: Any, reads_paths: bool) -> tuple[str, Source]:
        named = {**built_in_fixtures(), **self.names}
        if isinstance(spec, str) and spec in named:
            return spec, self._read(named[spec])
        path = Path(spec)
        if reads_paths and (path.suffix or len(path.parts) > 1 or os.path.exists(path)):  # noqa: PTH110
            return path.stem, self._read(path)
        raise self._no_such_name(str(spec))

    def _read(self, path: Path) -> Source:
        try:
            resolved = path.resolve()
            if self.is_pinned and resolved in self._sources:
                return self._sources[resolved]
            stamp, known = stamp_of(resolved), self.files_tried.get(resolved)
            self.files_tried[resolved] = self.files_tried[path.absolute()] = stamp
            if stamp != known:
                self._sources.pop(resolved, None)
            if (source := self._sources.get(resolved)) is None:
                source = self._sources[resolved] = _read_file(path, resolved, stamp)
        except ScenarioError:
            raise
        except (OSError, ValueError, RuntimeError) as error:  # RuntimeError: a loop of links
            raise unreadable(path, error) from None
        return source

    def _layer(self, source: Source) -> Layer:
        if source.path is None:
            return build_layer(source)
        with self._lock:
            layer = self._layers.get(source.path)
            if layer is None or layer.source is not source:
                layer = self._layers[source.path] = build_layer(source)
        return layer


class _BadUse(Exception):
    """A message and a remedy."""


def _uses(source: Source) -> Sequence[Any] | None:
    uses = source.data.get("use") if isinstance(source.data, dict) else None
    return uses if isinstance(uses, list) else None


def _follow(chain: list[Source], found: list[Source], find: _Find, default: list[str]) -> None:
    """Add to `found` all that the last of `chain` uses, and then itself."""
    source = chain[-1]
    uses = _uses(source)
    for index, name in enumerate(default if uses is None else uses):
        if not isinstance(name, str):
            continue
        try:
            used = find(source, name)
            _check_chain(chain, used)
        except _BadUse as error:
            source.report(("use", index), *error.args)
        except ScenarioError as error:
            source.report(("use", index), f"{show(name)} can't be read", "Mend what is reported for it.")
            source.problems += error.problems
        else:
            if used not in found:
                _follow([*chain, used], found, find, default)
    found.append(source)


def _used_path(source: Source, name: str, reads_paths: bool) -> Path:
    named = built_ins()
    if name in named:
        return named[name]
    if not Path(name).suffix and "/" not in name:
        remedy = did_you_mean(name, named, "Write a built-in name, or a path such as ./world.yaml.")
        raise _BadUse(f"there is no fixture named {show(name)}", remedy)
    if source.path is not None:
        return source.path.parent / name
    if not reads_paths:
        remedy = "Start the server with --scenarios DIR and pick the file by name, or use a built-in name."
        raise _BadUse(_NO_FILES.format(show(name)), remedy)
    return Path(name)


def _check_chain(chain: list[Source], used: Source) -> None:
    if used in chain:
        circle = " -> ".join(source.name for source in [*chain[chain.index(used) :], used])
        raise _BadUse(f"the files use each other in a cycle: {circle}", "Remove one of these uses.")
    if len(chain) > limits.USE_DEPTH:
        raise _BadUse(f"files use files more than {limits.USE_DEPTH} deep", "List them side by side in one `use`.")


def _read_file(path: Path, resolved: Path, stamp: Stamp) -> Source:
    if resolved in built_ins().values():
        shared = _built_in(path.name, resolved, stamp)
        return replace(shared, problems=list(shared.problems))
    return _read_as(str(path), resolved)


@lru_cache(maxsize=128)
def _built_in(name: str, path: Path, stamp: Stamp) -> Source:
    """Read once for all the mocks of a process, as a test suite may make one for each test."""
    return _read_as(name, path)


def _read_as(name: str, path: Path) -> Source:
    with path.open("rb") as file:
        return _parsed(Source(name, path=path), file.read(limits.SCENARIO_BYTES + 1))


def _parsed(source: Source, content: bytes) -> Source:
    if len(content) > limits.SCENARIO_BYTES:
        message = f"larger than {limits.SCENARIO_BYTES // limits.MIB} MiB"
        raise refused(source.name, message, "Split it, or use audit.generate.")
    read_yaml(source, content)
    if source.data is None:
        source.data = {}
    return _checked(source)


def inline_source(name: str, value: object) -> Source:
    """A document given as Python values, copied so that later changes to them don't reach it."""
    remedy = "Use dicts with text keys, lists, text, numbers, booleans and None."
    try:
        data = parse_json(orjson.dumps(value, _plain_value))
    except (TypeError, ValueError) as error:
        raise refused(name, f"not JSON data: {error}", remedy) from None
    count = 0
    for node in nodes(value):
        count += 1 + len(node) if isinstance(node, dict) else 1  # a key is a node too, as it is in YAML
        if count > limits.SCENARIO_NODES:
            raise refused(name, f"more than {limits.SCENARIO_NODES:,} nodes", "Use audit.generate for a long history.")
        if isinstance(node, float) and not math.isfinite(node):  # orjson wrote it as null
            raise refused(name, f"not JSON data: JSON can't hold the number {node}", remedy)
    return Source(name, data)


def _plain_value(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError


def _checked(source: Source) -> Source:
    check_size(source)
    check_schema(source)
    check_alone(source)
    return source
