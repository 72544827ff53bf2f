"""Checks a HAR file."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from mockserver import limits
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.report import Report, ReportBuilder
from mockserver.traffic.verdicts import SKIPPED, Verdict, judge

_EXPORT_AGAIN = "Export the recording again, as HAR."


class HarError(ValueError):
    """The file can't be checked."""


class _Judged(NamedTuple):
    started: float
    host: str
    verdict: Verdict


def read_har(path: Path) -> bytes:
    try:
        if path.stat().st_size <= limits.HAR_BYTES:
            with path.open("rb") as file:
                # A pipe has no size to go by.
                content = file.read(limits.HAR_BYTES + 1)
            if len(content) <= limits.HAR_BYTES:
                return content
    except OSError as error:
        raise HarError(f"{path}: can't be read: {error.strerror}. Check the path.") from None
    raise HarError(f"{path}: larger than {limits.HAR_BYTES // limits.MIB} MiB. Record less, or only the API's host.")


def count_entries(content: bytes) -> int:
    """Roughly, for a progress bar."""
    return content.count(b'"startedDateTime"')


def check_har(
    name: str, content: bytes, dialect: str | None, hosts: Collection[str], on_entry: Callable[[], None]
) -> Report:
    """With no `hosts`, the API's are those that were asked about a graph or a run."""
    entries = _judge_entries(name, content, dialect, on_entry)
    hosts = hosts or {
        entry.host for entry in entries if entry.verdict.summary and entry.verdict.summary.operation.path_parameters
    }
    builder = ReportBuilder()
    for entry in sorted(entries, key=lambda entry: entry.started):
        is_api = not hosts or entry.host in hosts or entry.host.rpartition(":")[0] in hosts
        builder.take(entry.verdict if is_api else SKIPPED)
    return builder.report()


def _judge_entries(name: str, content: bytes, dialect: str | None, on_entry: Callable[[], None]) -> list[_Judged]:
    seen = 0

    # Each entry is judged as soon as it is parsed, so that the file is never in memory as objects.
    def take(value: dict[str, Any]) -> Any:
        nonlocal seen
        if "request" not in value or "startedDateTime" not in value:
            return value
        seen += 1
        on_entry()
        try:
            exchange = exchange_of(value)
        except BadEntry as error:
            return error
        exchange.number = seen
        return _Judged(exchange.started, exchange.origin.partition("://")[2], judge(exchange, dialect))

    if not content.strip():
        raise HarError(f"{name}: the file is empty. {_EXPORT_AGAIN}")
    try:
        document = json.loads(content, object_hook=take)
    except json.JSONDecodeError as error:
        raise HarError(
            f"{name}:{error.lineno}: not valid JSON: {error.msg} (column {error.colno}). {_EXPORT_AGAIN}"
        ) from None
    except UnicodeDecodeError:
        raise HarError(f"{name}: not UTF-8 text. If it is an archive, unpack it; otherwise save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise HarError(f"{name}: nested too deep, or holds an endless number. {_EXPORT_AGAIN}") from None
    log = document.get("log") if isinstance(document, dict) else None
    entries = log.get("entries") if isinstance(log, dict) else None
    if not isinstance(entries, list):
        raise HarError(f"{name}: not a HAR file: it has no list at log.entries. {_EXPORT_AGAIN}")
    for index, entry in enumerate(entries):
        if not isinstance(entry, _Judged):
            reason = entry if isinstance(entry, BadEntry) else "request or startedDateTime is missing"
            raise HarError(f"{name}: log.entries[{index}]: {reason}. {_EXPORT_AGAIN}")
    return entries
