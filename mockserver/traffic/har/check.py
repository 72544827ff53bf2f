"""Checks a HAR file."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from mockserver.text import plural, show
from mockserver.traffic.har import marks
from mockserver.traffic.har.bodies import SideFiles
from mockserver.traffic.har.entries import EntryJudge, Judged, Pending
from mockserver.traffic.har.files import HarError as HarError
from mockserver.traffic.har.files import open_har
from mockserver.traffic.har.files import read_har as read_har
from mockserver.traffic.har.hosts import api_hosts
from mockserver.traffic.har.reader import BadEntry
from mockserver.traffic.report import Report, merged
from mockserver.traffic.report_builder import ReportBuilder
from mockserver.traffic.verdicts import OTHER_HOSTS, SKIPPED, Verdict

_EXPORT_AGAIN = "Export the recording again, as HAR."


def check_file(path: Path, dialect: str | None = None, hosts: Collection[str] = ()) -> Report:
    """Raises HarError if the file can't be checked."""
    with open_har(path) as har:
        return check_har(str(path), har.content, dialect, hosts, lambda: None, har.side_files)


def check_har(
    name: str,
    content: bytes,
    dialect: str | None,
    hosts: Collection[str],
    on_entry: Callable[[], None],
    side_files: SideFiles = lambda name: None,
) -> Report:
    """With no `hosts`, the traffic shows which are the API's."""
    log = _parse(name, content, EntryJudge(dialect, on_entry, side_files))
    entries: list[Judged] = log["entries"]
    of_api = api_hosts({entry.host for entry in entries}, {e.host for e in entries if e.is_sign_of_api}, hosts)
    series: dict[tuple[str, int, bool], list[Judged]] = defaultdict(list)
    for entry in entries:
        series[entry.series].append(entry)
    report = merged(_report_on(each, of_api) for each in series.values())
    if unread := [entry.unread_file for entry in entries if entry.unread_file and entry.host in of_api]:
        report.add_gap(
            f"{name}: {plural(len(unread), 'side file')} with bodies can't be read, such as {show(unread[0])}. "
            "Keep them in the HAR file's folder, within the limit on size."
        )
    _add_carried(name, log, report)
    return report


def _report_on(entries: list[Judged], of_api: Collection[str]) -> Report:
    builder = ReportBuilder(follows_series=not entries[0].series[2])
    for entry in sorted(entries, key=lambda entry: entry.order):
        if entry.host in of_api or entry.verdict is SKIPPED:
            builder.take(entry.verdict)
        else:
            builder.take(Verdict(skipped_as=(OTHER_HOSTS, entry.host)))
    return builder.report()


def _add_carried(name: str, log: dict[str, Any], report: Report) -> None:
    """Add what our own export says of the entries that it lacks."""
    try:
        carried = Report.from_data(log[marks.CARRIED]) if marks.CARRIED in log else Report()
    except ValueError as error:
        raise HarError(f"{name}: log.{marks.CARRIED} can't be read: {error}. {_EXPORT_AGAIN}") from None
    report.merge(carried)
    dropped = log.get(marks.DROPPED)
    if isinstance(dropped, int) and dropped > 0:
        lack = f"{name} is incomplete: the journal had dropped {plural(dropped, 'request')}."
        if carried.counts["dropped"] == dropped:
            report.add_gap(f"{lack} They were checked first, and their findings are counted here.", fails=False)
        else:
            report.add_gap(f"{lack} Their findings are not in the file; record again with this version.")


def _parse(name: str, content: bytes, judge_entry: EntryJudge) -> dict[str, Any]:
    """The file's `log`, with each of its entries judged."""
    if not content or content.isspace():
        raise HarError(f"{name}: the file is empty. {_EXPORT_AGAIN}")
    try:
        document = json.loads(content, object_hook=judge_entry.take)
        judge_entry.flush()
    except json.JSONDecodeError as error:
        raise HarError(
            f"{name}:{error.lineno}: not valid JSON: {error.msg} (column {error.colno}). {_EXPORT_AGAIN}"
        ) from None
    except UnicodeDecodeError:
        raise HarError(f"{name}: not UTF-8 text. If it is an archive, unpack it; otherwise save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise HarError(f"{name}: nested too deep, or holds an endless number. {_EXPORT_AGAIN}") from None
    log = document.get("log") if isinstance(document, dict) else None
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        raise HarError(f"{name}: not a HAR file: it has no list at log.entries. {_EXPORT_AGAIN}")
    log["entries"] = [each.outcome if isinstance(each, Pending) else each for each in log["entries"]]
    for index, entry in enumerate(log["entries"]):
        if not isinstance(entry, Judged):
            reason = entry if isinstance(entry, BadEntry) else "request or startedDateTime is missing"
            raise HarError(f"{name}: log.entries[{index}]: {reason}. {_EXPORT_AGAIN}")
    return log
