"""Checks a HAR file."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from mockserver.text import plural, show
from mockserver.traffic.assessments import OTHER_HOSTS, SKIPPED, Assessment
from mockserver.traffic.har.bodies import SideFiles, no_side_files
from mockserver.traffic.har.entries import Judged, judge_entries
from mockserver.traffic.har.files import HarError, open_har
from mockserver.traffic.har.hosts import api_hosts
from mockserver.traffic.har.parser import EXPORT_AGAIN, Log, parse_log
from mockserver.traffic.report import Report, merged
from mockserver.traffic.report_builder import ReportBuilder

# Given a file and its content, it yields a function to call for each entry.
Progress = Callable[[Path, bytes], AbstractContextManager[Callable[[], None]]]


def check_file(
    path: Path,
    dialect: str | None = None,
    hosts: Collection[str] = (),
    progress: Progress = lambda *_: nullcontext(lambda: None),
) -> Report:
    """Raises HarError if the file can't be checked."""
    with open_har(path) as har, progress(path, har.content) as on_entry:
        return check_har(str(path), har.content, dialect, hosts, on_entry, har.side_files)


def check_har(
    name: str,
    content: bytes,
    dialect: str | None,
    hosts: Collection[str],
    on_entry: Callable[[], None],
    side_files: SideFiles = no_side_files,
) -> Report:
    """With no `hosts`, the traffic shows which are the API's."""
    log = parse_log(name, content)
    entries = list(judge_entries(name, log.entries, dialect, side_files, on_entry))
    of_api = api_hosts({entry.host for entry in entries}, {e.host for e in entries if e.is_sign_of_api}, hosts)
    series: dict[tuple[str, int, bool], list[Judged]] = defaultdict(list)
    for entry in entries:
        series[entry.series].append(entry)
    report = merged([_carried_report(name, log), *(_report_on(each, of_api) for each in series.values())])
    if unread := [entry.unread_file for entry in entries if entry.unread_file and entry.host in of_api]:
        report.add_gap(
            f"{name}: {plural(len(unread), 'side file')} with bodies can't be read, such as {show(unread[0])}. "
            "Keep them in the HAR file's folder, within the limit on size."
        )
    return report


def _report_on(entries: list[Judged], of_api: Collection[str]) -> Report:
    builder = ReportBuilder(follows_series=not entries[0].series[2])
    for entry in sorted(entries, key=lambda entry: entry.order):
        if entry.host in of_api or entry.assessment is SKIPPED:
            builder.take(entry.assessment)
        else:
            builder.take(Assessment(skipped_as=(OTHER_HOSTS, entry.host)))
    return builder.report()


def _carried_report(name: str, log: Log) -> Report:
    """What our own export says of the entries that it lacks."""
    try:
        report = Report() if log.carried is None else Report.from_data(log.carried)
    except ValueError as error:
        raise HarError(f"{name}: log._carried can't be read: {error}. {EXPORT_AGAIN}") from None
    dropped = log.dropped
    if isinstance(dropped, int) and dropped > 0:
        lack = f"{name} is incomplete: the journal had dropped {plural(dropped, 'request')}."
        if report.counts["dropped"] == dropped:
            report.add_gap(f"{lack} They were checked first, and their findings are counted here.", fails=False)
        else:
            report.add_gap(f"{lack} Their findings are not in the file; record again with this version.")
    return report
