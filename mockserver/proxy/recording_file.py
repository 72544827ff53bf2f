"""Keeps a recording on disk while the proxy runs, without ever losing what the file held before."""

import hashlib
import queue
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from mockserver import limits, real_time
from mockserver.contract.exchange import Exchange
from mockserver.files import write_file
from mockserver.proxy.recording import Recorder, Recording
from mockserver.text import printable

# How long after an exchange it is saved. A large recording waits longer, so that saving doesn't take all the time.
SAVE_SECONDS = 1
LONGEST_SAVE_SECONDS = 5
# Of the exchanges that wait for the recorder. Past it, an exchange is left out of the recording.
BACKLOG_BYTES = 128 * limits.MIB

_PAUSE_FACTOR = 10  # how many times as long as a save the pause after it is
_EXCHANGE_BYTES = 4000
_Result = TypeVar("_Result")


class RecordingFile:
    """Records exchanges in a thread of its own, and saves them soon after they come. `say` prints a notice."""

    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._path = path
        self._print = say
        self._recorder = Recorder()
        self._exchanges: queue.SimpleQueue[Exchange | None] = queue.SimpleQueue()
        # Each thread counts in a number of its own, so neither needs a lock.
        self._queued_bytes = self._taken_bytes = 0
        self._dropped = 0
        self._written: bytes | None = None  # the digest of what was saved last
        self._failure: str | None = None  # why the last save failed
        self._has_crashed = False
        # What is written to a pipe or to /dev/stdout can't be replaced, so they get the recording once, at the end.
        self._is_stream = (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd"))
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, exchange: Exchange) -> None:
        """Queue a finished exchange. This never waits."""
        if self._queued_bytes - self._taken_bytes > BACKLOG_BYTES:
            self._dropped += 1
        else:
            self._queued_bytes += _size_of(exchange)
            self._exchanges.put(exchange)

    def close(self) -> bool:
        """Save for the last time, and say how that went. Returns False if the recording is not as it should be."""
        self._exchanges.put(None)
        self._thread.join()
        recording = self._guarded(self._recorder.recording)
        if recording is None:
            return False
        left_out = [f"{count:,} {reason}" for reason, count in recording.left_out.items()]
        left_out += [f"{self._dropped:,} that came faster than they could be recorded"] if self._dropped else []
        omission = f" Left out: {'; '.join(left_out)}." if left_out else ""
        if recording.is_empty and self._holds_other_text():
            self._say(f"Nothing was recorded, so {self._path} was left as it is.{omission}")
        elif failure := self._write(recording):
            self._say(f"{self._path} can't be written: {failure}.{_rescue(recording)}")
            return False
        elif recording.is_empty:
            self._say(f"Nothing was recorded, so {self._path} has no replies.{omission}")
        else:
            self._say(f"Recorded {self._path}.{omission}")
        return not self._has_crashed

    def _say(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal must not cost the recording
            self._print(printable(text))

    def _work(self) -> None:
        due: float | None = None  # when to save next; None while the file is up to date
        pause = float(SAVE_SECONDS)
        while True:
            with suppress(queue.Empty):
                exchange = self._exchanges.get(timeout=None if due is None else max(due - real_time.monotonic(), 0))
                if exchange is None:
                    return
                self._guarded(self._recorder.take, exchange)
                self._taken_bytes += _size_of(exchange)
                if due is None and not self._is_stream:
                    due = real_time.monotonic() + pause
            if due is not None and (began := real_time.monotonic()) >= due:
                self._guarded(self._save)
                pause = min(max(SAVE_SECONDS, _PAUSE_FACTOR * (real_time.monotonic() - began)), LONGEST_SAVE_SECONDS)
                due = real_time.monotonic() + pause if self._failure else None

    def _guarded(self, step: Callable[..., _Result], *arguments: object) -> _Result | None:
        """Run a step of the recorder. An exception is a bug of ours, which is shown and must not stop forwarding."""
        try:
            return step(*arguments)
        except Exception as error:
            if not self._has_crashed:
                # Without the exception's own text, which may quote a credential.
                self._say(f"The recording is incomplete, because of a bug in mockserver: {type(error).__name__} at")
                for line in "".join(traceback.format_tb(error.__traceback__)).splitlines():
                    self._say(line)
            self._has_crashed = True
            return None

    def _save(self) -> None:
        recording = self._recorder.recording()
        is_saved = hashlib.sha256(recording.content).digest() == self._written and self._path.exists()
        if recording.is_empty or is_saved:
            return
        earlier, self._failure = self._failure, self._write(recording)
        if self._failure and not earlier:
            self._say(f"Warning: {self._path} can't be written: {self._failure}. The proxy goes on, and keeps trying.")

    def _write(self, recording: Recording) -> str | None:
        """Returns the reason if it fails."""
        if len(recording.content) > limits.SCENARIO_BYTES:
            return f"a scenario of more than {limits.SCENARIO_BYTES // limits.MIB} MiB could not be opened again"
        try:
            if self._holds_other_text() and (earlier := self._path.read_bytes()) != recording.content:
                self._keep_copy(earlier)
            write_file(self._path, recording.content)
        except OSError as error:
            return error.strerror or type(error).__name__
        self._written = hashlib.sha256(recording.content).digest()
        return None

    def _holds_other_text(self) -> bool:
        """Whether the file has something that this proxy didn't write: an earlier recording, or somebody's edit."""
        try:
            content = b"" if self._is_stream else self._path.read_bytes()
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return bool(content) and hashlib.sha256(content).digest() != self._written

    def _keep_copy(self, content: bytes) -> None:
        for number in count(1):
            copy = self._path.with_name(f"{self._path.name}.{number}")
            if not copy.exists():
                # Made first, so that the copy is no more widely readable than the file.
                copy.touch(self._path.stat().st_mode & 0o666, exist_ok=False)
                try:
                    write_file(copy, content)
                except OSError:
                    copy.unlink()
                    raise
                self._say(f"What {self._path} held before is kept in {copy}.")
                return
            if copy.is_file() and copy.stat().st_size == len(content) and copy.read_bytes() == content:
                return


def _size_of(exchange: Exchange) -> int:
    return _EXCHANGE_BYTES + len(exchange.body or b"") + sum(map(len, exchange.chunks or ()))


def _rescue(recording: Recording) -> str:
    """Save to the temporary folder instead. Returns a sentence that says where, or nothing if that fails too."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(prefix="mockserver-"))
        try:
            write_file(folder / "recording.yaml", recording.content)
        except OSError:
            folder.rmdir()
            raise
        return f" The recording is in {folder / 'recording.yaml'} instead."
    return ""
