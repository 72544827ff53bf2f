"""Checks a HAR file."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mockserver.contract.exchange import Exchange
from mockserver.text import plural, show
from mockserver.traffic.har import marks
from mockserver.traffic.har.bodies import SideFiles
from mockserver.traffic.har.files import HarError as HarError
from mockserver.traffic.har.files import open_har
from mockserver.traffic.har.files import read_har as read_har
from mockserver.traffic.har.hosts import api_hosts, host_of, is_sign_of_api
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.report import Report, merged
from mockserver.traffic.report_builder import ReportBuilder
from mockserver.traffic.rules import opt_in_rules
from mockserver.traffic.verdicts import OTHER_HOSTS, SKIPPED, Verdict, judge

_EXPORT_AGAIN = "Export the recording again, as HAR."


class _Judged(NamedTuple):
    """What is kept of an entry."""

    series: tuple[str, int, bool]  # in our own files: its sandbox, its journal, and whether the series was checked
    order: float
    host: str
    is_sign_of_api: bool
    verdict: Verdict
    unread_file: str | None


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
    log = _parse(name, content, _EntryJudge(dialect, on_entry, side_files))
    entries: list[_Judged] = log["entries"]
    of_api = api_hosts({entry.host for entry in entries}, {e.host for e in entries if e.is_sign_of_api}, hosts)
    series: dict[tuple[str, int, bool], list[_Judged]] = defaultdict(list)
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


def _report_on(entries: list[_Judged], of_api: Collection[str]) -> Report:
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


class _EntryJudge:
    """Judges each entry as soon as it is parsed, so that the file is never in memory as objects."""

    def __init__(self, dialect: str | None, on_entry: Callable[[], None], side_files: SideFiles) -> None:
        self._dialect, self._on_entry, self._side_files = dialect, on_entry, side_files
        self._seen, self._latest_start = 0, 0.0
        self._unread_file: str | None = None

    def __call__(self, entry: dict[str, Any]) -> _Judged | ValueError:
        self._seen += 1
        self._on_entry()
        self._unread_file = None
        try:
            exchange = exchange_of(entry, self._read_side_file, self._latest_start)
            exchange.number, self._latest_start = self._seen, exchange.started
            own_findings = Report.from_data(entry[marks.FINDINGS]) if marks.FINDINGS in entry else None
        except BadEntry as error:
            return error
        except ValueError as error:
            return BadEntry(f"{marks.FINDINGS} can't be read: {error}")
        verdict = self._judge(exchange, own_findings)
        journal, order = 0, exchange.started
        match entry.get(marks.PLACE):
            case [int(journal), int(order)]:
                pass
        series = (exchange.sandbox, journal, bool(entry.get(marks.SERIES_CHECKED)))
        return _Judged(series, order, host_of(exchange), is_sign_of_api(exchange), verdict, self._unread_file)

    def _judge(self, exchange: Exchange, own_findings: Report | None) -> Verdict:
        verdict = judge(exchange, self._dialect)
        if exchange.operation is None and not exchange.sandbox and _is_asset(exchange, verdict):
            return SKIPPED
        if own_findings is None or verdict.summary is None:
            return verdict
        groups = own_findings.select(enable=opt_in_rules()).findings
        as_sent = [replace(finding, count=1) for finding in groups for _ in range(min(finding.count, 100))]
        return verdict._replace(findings=(*as_sent, *(each for each in verdict.findings if each.side == "service")))

    def _read_side_file(self, name: str) -> bytes | None:
        content = self._side_files(name)
        if content is None:
            self._unread_file = name
        return content


def _is_asset(exchange: Exchange, verdict: Verdict) -> bool:
    """Whether a request in a browser's recording is for a page or its parts, and not for an API."""
    return (
        "checked" not in verdict.counts and "/v1/" not in exchange.path and not exchange.path.startswith("/extensions/")
    )


def _parse(name: str, content: bytes, judge_entry: _EntryJudge) -> dict[str, Any]:
    """The file's `log`, with each of its entries judged."""

    def take(value: dict[str, Any]) -> Any:
        return judge_entry(value) if "startedDateTime" in value and "request" in value else value

    if not content or content.isspace():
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
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        raise HarError(f"{name}: not a HAR file: it has no list at log.entries. {_EXPORT_AGAIN}")
    for index, entry in enumerate(log["entries"]):
        if not isinstance(entry, _Judged):
            reason = entry if isinstance(entry, BadEntry) else "request or startedDateTime is missing"
            raise HarError(f"{name}: log.entries[{index}]: {reason}. {_EXPORT_AGAIN}")
    return log
