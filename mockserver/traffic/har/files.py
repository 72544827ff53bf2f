"""Opens a HAR file: plain, compressed, or in an archive with the side files in which Playwright keeps bodies."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from mockserver import limits
from mockserver.traffic.har.bodies import UNPACKED_BODY_BYTES, SideFiles

_ZIP, _GZIP, _ZLIB = b"PK\x03\x04", b"\x1f\x8b", b"\x78\xda"
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class HarError(ValueError):
    """The file can't be checked."""


class HarFile(NamedTuple):
    """A HAR file's JSON, and a way to read the files beside it."""

    content: bytes
    side_files: SideFiles


def read_har(path: Path) -> bytes:
    """The file's bytes, within the limit."""
    try:
        # A pipe has no size to go by, so the limit holds while reading too.
        if path.stat().st_size <= limits.HAR_BYTES:
            with path.open("rb") as file:
                if (content := _read_within(file, limits.HAR_BYTES, path.stat().st_size)) is not None:
                    return content
    except OSError as error:
        raise HarError(f"{path}: can't be read: {error.strerror}. Check the path.") from None
    raise _too_large(path)


def _too_large(path: Path) -> HarError:
    return HarError(f"{path}: larger than {limits.HAR_BYTES // limits.MIB} MiB. Record less, or only the API's host.")


def _read_within(file: IO[bytes], limit: int, expected: int) -> bytes | None:
    """None if there is more. `read(limit)` would reserve that much memory, however small the file."""
    pieces = [file.read(min(expected, limit) + 1)]
    size = len(pieces[0])
    while size <= limit and (piece := file.read(limits.MIB)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces) if size <= limit else None


@contextmanager
def open_har(path: Path) -> Iterator[HarFile]:
    content = read_har(path)
    if not content.startswith(_ZIP):
        content = _unpacked(path, content) if content.startswith((_GZIP, _ZLIB)) else content
        yield HarFile(content, _SideFiles(path.parent.resolve(), limits.HAR_BYTES - len(content)))
        return
    try:
        archive = zipfile.ZipFile(BytesIO(content))
        inside = [
            each for each in archive.infolist() if each.filename.endswith(".har") and "__MACOSX" not in each.filename
        ]
        if len(inside) == 1:
            with archive.open(inside[0]) as file:
                unpacked = _read_within(file, limits.HAR_BYTES, 0) if inside[0].file_size <= limits.HAR_BYTES else None
    except (*_ARCHIVE_ERRORS, OSError):
        raise HarError(f"{path}: the archive is damaged or has a password. Export it again, or unpack it.") from None
    if len(inside) != 1:
        raise HarError(f"{path}: the archive holds {len(inside)} .har files, not one. Unpack it, and name the file.")
    if unpacked is None:
        raise _too_large(path)
    with archive:
        folder = zipfile.Path(archive, "".join(inside[0].filename.rpartition("/")[:2]))
        yield HarFile(unpacked, _SideFiles(folder, limits.HAR_BYTES - len(unpacked)))


def _unpacked(path: Path, content: bytes) -> bytes:
    """A .har.gz, or mitmproxy's .zhar."""
    unpacker = zlib.decompressobj(32 + zlib.MAX_WBITS)
    try:
        unpacked = unpacker.decompress(content, limits.HAR_BYTES + 1)
    except zlib.error:
        raise HarError(f"{path}: the compressed file is damaged. Export it again.") from None
    if len(unpacked) > limits.HAR_BYTES:
        raise _too_large(path)
    return unpacked


class _SideFiles:
    """Reads files from the HAR's own folder only. They count towards its limit on size, each once."""

    def __init__(self, folder: Path | zipfile.Path, room: int) -> None:
        self._folder, self._room = folder, room
        self._counted: set[str] = set()

    def __call__(self, name: str) -> bytes | None:
        limit = UNPACKED_BODY_BYTES if name in self._counted else min(UNPACKED_BODY_BYTES, self._room)
        try:
            path = self._folder / name
            # Neither `..` nor a link may lead out of the folder, and a pipe would never end.
            is_outside = isinstance(path, Path) and not path.resolve().is_relative_to(str(self._folder))
            if is_outside or not path.is_file():
                return None
            with path.open("rb") as file:
                content = _read_within(file, limit, 0)
        except (*_ARCHIVE_ERRORS, OSError):
            return None
        if content is not None and name not in self._counted:
            self._counted.add(name)
            self._room -= len(content)
        return content
