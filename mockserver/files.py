"""The one way to write a file: whole or not at all, even on a full disk or when a signal arrives."""

import errno
import os
import stat
import sys
from pathlib import Path

from mockserver.signals import signals_held


def write_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, or raise OSError and leave the earlier file as it was.

    A symbolic link is followed and a file keeps its mode. A pipe, a device or /dev/stdout is written to, not replaced.
    """
    earlier = _status(path)
    if (descriptor := _descriptor(path)) is not None:
        sys.stdout.flush()
        # Opened anew by its name, a file that stdout is redirected to would lose what it holds.
        with os.fdopen(descriptor, "wb", closefd=False) as stream:
            stream.write(content)
    elif earlier and not stat.S_ISREG(earlier.st_mode):
        path.write_bytes(content)
    else:
        with signals_held():
            _write_regular_file(path.resolve(), content, earlier)


def check_writable(path: Path) -> None:
    """Raise the OSError that `write_file` would raise for a bad path, and leave no trace."""
    earlier = _status(path)
    if earlier is None:
        target = path.resolve()
        target.open("xb").close()
        target.unlink()
    # A pipe is not tried: its reader would take the close for the end.
    elif _descriptor(path) is None and not stat.S_ISFIFO(earlier.st_mode):
        path.open("ab").close()


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _descriptor(path: Path) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    descriptors = Path("/dev/fd").resolve()
    while path.parent.resolve() != descriptors:
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdecimal() else None


def _write_regular_file(path: Path, content: bytes, earlier: os.stat_result | None) -> None:
    if earlier:
        path.open("ab").close()  # a rename would replace even a read-only file
    try:
        _replace(path, content, earlier)
    except OSError as error:
        # A file that is mounted into a container, or lies in a read-only folder, can be written but not replaced.
        if earlier is None or error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        _overwrite(path, content, earlier.st_size)


def _replace(path: Path, content: bytes, earlier: os.stat_result | None) -> None:
    draft = path.with_name(f".mockserver-{os.urandom(6).hex()}.tmp")
    file = draft.open("xb")
    try:
        with file:
            if earlier:
                draft.chmod(stat.S_IMODE(earlier.st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # some file systems report a full disk only now
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _overwrite(path: Path, content: bytes, earlier_size: int) -> None:
    """Write in place. The part that needs new space goes first, so that a full disk finds the old bytes untouched."""
    try:
        with path.open("ab") as file:
            file.write(content[earlier_size:])
    except OSError:
        os.truncate(path, earlier_size)
        raise
    with path.open("r+b") as file:
        file.write(content[:earlier_size])
        file.truncate(len(content))
