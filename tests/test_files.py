"""Files are written whole or not at all, whatever the path stands for and whenever a signal comes."""

import errno
import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from mockserver.files import check_writable, write_file
from mockserver.signals import STOP_SIGNALS, signals_held, stop_signals_handled


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.har"
    path.write_bytes(b"earlier")
    return path


@pytest.fixture(params=["replaceable", "mounted"])
def either_kind(request, monkeypatch, earlier):
    """A file that is mounted into a container can't be renamed over."""

    def refuse(*_):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    if request.param == "mounted":
        monkeypatch.setattr(Path, "replace", refuse)
    return earlier


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("content", [b"", b"new", b"longer than the earlier one"])
def test_a_file_keeps_its_mode_and_its_link(either_kind, content):
    either_kind.chmod(0o640)
    link = either_kind.with_name("link")
    link.symlink_to(either_kind.name)
    write_file(link, content)
    assert (link.is_symlink(), either_kind.read_bytes()) == (True, content)
    assert stat.S_IMODE(either_kind.stat().st_mode) == 0o640
    assert set(link.parent.iterdir()) == {link, either_kind}


@pytest.mark.parametrize("size", [20_001, 1_000_000])
def test_a_full_disk_leaves_the_earlier_file(earlier, size):
    with pytest.raises(OSError, match="too large"), room_for(20_000):
        write_file(earlier, b"x" * size)
    assert (earlier.read_bytes(), list(earlier.parent.iterdir())) == (b"earlier", [earlier])


def test_a_full_disk_leaves_a_file_that_can_only_be_written_in_place(earlier, monkeypatch):
    open_path = Path.open

    def in_a_read_only_folder(path, mode):
        if mode == "xb":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return open_path(path, mode)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", in_a_read_only_folder)
        with pytest.raises(OSError, match="too large"), room_for(20_000):
            write_file(earlier, b"x" * 30_000)
    assert earlier.read_bytes() == b"earlier"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_writable(pipe)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_bytes)
        write_file(pipe, b"x" * 200_000)
    assert (len(read.result()), pipe.is_fifo()) == (200_000, True)


def test_stdout_that_is_redirected_to_a_file_keeps_what_it_holds(earlier):
    code = "import pathlib, mockserver.files as f; print(1); f.write_file(pathlib.Path('/dev/stdout'), b'2'); print(3)"
    with earlier.open("ab") as stdout:
        subprocess.run([sys.executable, "-c", code], stdout=stdout, check=True)
    assert earlier.read_bytes() == b"earlier1\n23\n"


def test_trying_a_path_leaves_no_trace(earlier):
    dangling = earlier.with_name("dangling")
    dangling.symlink_to("missing")
    for path in (earlier, dangling, earlier.with_name("new")):
        check_writable(path)
    assert (earlier.read_bytes(), set(earlier.parent.iterdir())) == (b"earlier", {earlier, dangling})
    with pytest.raises(FileNotFoundError):
        check_writable(earlier.parent / "no" / "folder")


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_waits_for_the_end_of_the_block(number):
    events = []
    before = signal.signal(number, lambda received, _: events.append(received))
    try:
        with signals_held():
            signal.raise_signal(number)
            signal.raise_signal(number)
            events.append("written")
    finally:
        signal.signal(number, before)
    assert events == ["written", number]


def test_a_program_under_nohup_goes_on_ignoring_a_closed_terminal():
    handled = []
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stop_signals_handled(handled.append):
            signal.raise_signal(signal.SIGHUP)
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert handled == [signal.SIGTERM]
