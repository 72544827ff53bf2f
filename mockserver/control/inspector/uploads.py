"""Makes a sandbox's spec from scenario files that were picked in the page."""

import re
from itertools import count
from pathlib import PureWindowsPath
from typing import Annotated, Any

import msgspec

from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import SandboxSpec
from mockserver.scenario.loader import Loader, ScenarioText
from mockserver.scenario.merge import Overrides
from mockserver.scenario.source import Source
from mockserver.scenario.yaml_reader import read_yaml

_MOST_FILES = 50


class _File(msgspec.Struct):
    """One picked file. A browser tells its name, but not its folder."""

    name: str
    content: bytes  # base64 on the wire


class _Request(msgspec.Struct):
    """What the page sends. A `speed` wins over the files' own."""

    files: Annotated[list[_File], msgspec.Meta(min_length=1, max_length=_MOST_FILES)]
    speed: str | int | None = None


class Upload:
    """A scenario file together with those that it uses, in any order."""

    def __init__(self, body: bytes) -> None:
        try:
            request = msgspec.json.decode(body, type=_Request)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ControlError(422, f"The upload can't be read: {error}.") from None
        self._speed: Any = request.speed
        self._texts = {_source(file): ScenarioText(file.name, file.content) for file in request.files}

    def missing(self) -> list[str]:
        """The names of the files that are used, and have yet to be picked."""
        wanted = (name for source in self._texts for name in _used_files(source) - self._names_beside(source))
        return sorted(set(wanted))

    def free_name(self, sandboxes: Sandboxes) -> str:
        """A name for the sandbox that is like its file's."""
        stem = "-".join(re.findall(r"\w+", PureWindowsPath(self._top().name).stem, re.ASCII))[:100] or "opened"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not sandboxes.knows(name))

    def spec(self, loader: Loader) -> SandboxSpec:
        top = self._top()
        used = tuple(text for source, text in self._texts.items() if source is not top)
        text = ScenarioText(top.name, self._texts[top].content, used)
        sources = [layer.source for layer in loader.load(text, reads_paths=False).layers] if used else [top]
        # A saved failure must go as it did in the hunt, so the server's flags give way, such as the speed of `demo`.
        chosen = Overrides(speed=self._speed)
        chosen.check()
        settings = Overrides(speed="instant")
        for source in sources:
            settings = _settings_of(source).over(settings)
        return SandboxSpec(text, chosen.over(settings), reads_paths=False)

    def _names_beside(self, source: Source) -> set[str]:
        return {other.name for other in self._texts if other is not source}

    def _top(self) -> Source:
        """The file that no other uses."""
        tops = [
            source
            for source in self._texts
            if not any(source.name in _used_files(other) for other in self._texts if other is not source)
        ]
        if len(tops) != 1:
            found = f"none uses {' or '.join(each.name for each in tops)}" if tops else "each is used by another"
            raise ControlError(422, f"Pick one scenario and the files that it uses. Of these, {found}.")
        return tops[0]


def _source(file: _File) -> Source:
    """A file's values, which may be invalid yet: the loader checks them."""
    source = Source(file.name)
    read_yaml(source, file.content)
    if not isinstance(source.data, dict):
        source.data = {}
    return source


def _used_files(source: Source) -> set[str]:
    uses = source.data.get("use")
    names = [each for each in uses if isinstance(each, str)] if isinstance(uses, list) else []
    # A bare word is a built-in name.
    return {PureWindowsPath(name).name for name in names if "." in name or "/" in name}


def _settings_of(source: Source) -> Overrides:
    clock = source.data.get("clock")
    speed = clock.get("speed") if isinstance(clock, dict) else None
    return Overrides(seed=source.data.get("seed"), speed=speed, dialect=source.data.get("dialect"))
