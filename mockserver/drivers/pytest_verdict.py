"""What a hunted test tells of its hunt: its failure, its files, and its lines in pytest's summary."""

import hashlib
import os
import pprint
import re
import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NotRequired, TypedDict

import pytest

from mockserver.drivers.pytest_settings import HuntSettings
from mockserver.files import write_file
from mockserver.hunt.engine import Engine
from mockserver.hunt.result import Bug
from mockserver.reports.accepted import accepted_text, parse_accepted, read_accepted
from mockserver.reports.formats import render, step_summary
from mockserver.reports.report import PASSED, Gate, HuntReport
from mockserver.text import printable

Pictures = dict[str, dict[str, bytes]]  # screenshots by case, and then by moment
_FILES = {"html": "html", "json": "json", "junit": "xml"}


class News(TypedDict):
    """What goes with the test's report to the process that prints, which under pytest-xdist is another."""

    test: str
    lines: list[str]
    step_summary: NotRequired[str]
    accepted: NotRequired[tuple[str, str]]  # the file, and its text as this hunt alone would leave it


@dataclass(frozen=True)
class Verdict:
    """What the ordinary run of a hunted test carries."""

    failure: str | None = None
    remark: str = ""  # the report of a hunt that passed
    worst_case: str = ""  # its key
    news: News | None = None

    def add_to(self, report: pytest.TestReport) -> None:
        if self.remark:
            report.sections.append(("mockserver hunt", self.remark))
        if self.news and (not report.skipped or hasattr(report, "wasxfail")):
            vars(report)["mockserver_hunt"] = self.news


def gate_for(item: pytest.Item, settings: HuntSettings) -> Gate:
    """Raises ScenarioError if the accepted file is bad."""
    path, updates = settings.accepted, settings.update_accepted
    accepted = read_accepted(path, may_be_missing=updates) if path else []
    return Gate(accepted, _name_of(item), updates, settings.require_complete)


def _name_of(item: pytest.Item) -> str:
    """Without the group that pytest-xdist adds."""
    return item.nodeid[: item.nodeid.rindex(item.name) + len(item.name)] if item.name in item.nodeid else item.nodeid


def conclude(item: pytest.Item, settings: HuntSettings, gate: Gate, engine: Engine, pictures: Pictures) -> Verdict:
    name = _name_of(item)
    report = HuntReport(engine.result(), engine.settings, gate, name, lambda bug: _marker_for(bug, settings))
    try:
        report = replace(report, advice=_save_pictures(report, pictures, settings.reports))
        if settings.reports:
            _write_reports(report, settings.reports)
    except OSError as error:
        return Verdict(f"{render(report, 'text')}\n\nCan't write the hunt's files: {error}")
    text = render(report, "text")
    gone = [f"Accepted, and gone: {each}." for each in report.gone]
    told = " ".join(filter(None, [report.unfinished, report.summary, *gone]))
    news = News(test=name, lines=[printable(f"{name}: {told}")])
    if settings.format == "github":
        news["lines"].append(render(report, "github"))
        news["step_summary"] = step_summary(report)
    if settings.accepted and settings.update_accepted and not report.no_verdict:
        news["accepted"] = str(settings.accepted), report.updated_accepted()
    if report.exit_code != PASSED:
        return Verdict(text, worst_case=next((bug.case.key for bug in report.new_bugs), ""), news=news)
    if report.unfinished:
        _warn(item, report.unfinished)
    return Verdict(remark=text, news=news)


def _marker_for(bug: Bug, settings: HuntSettings) -> str:
    case = pprint.pformat(bug.case.as_scenario(), width=10**6, sort_dicts=False)
    timeout = f", timeout={settings.timeout:g}" if bug.observation.ending.stopped_for else ""
    return f"@pytest.mark.mockserver_hunt(replay={case}{timeout})"


def _save_pictures(report: HuntReport, pictures: Pictures, reports: Path | None) -> list[str]:
    """Returns what the report says of them."""
    shown = {f"{bug.id}.{at}.png": png for bug in report.new_bugs for at, png in pictures.get(bug.case.key, {}).items()}
    if not shown:
        return []
    folder = reports / _file_stem(report.subject) if reports else Path(tempfile.mkdtemp(prefix="mockserver-page-"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in shown.items():
        write_file(folder / name, picture)
    return [f"The screenshots are in {folder}, by each bug's id."]


def _write_reports(report: HuntReport, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for form, extension in _FILES.items():
        write_file(folder / f"{_file_stem(report.subject)}.{extension}", render(report, form).encode(errors="replace"))


def _file_stem(test: str) -> str:
    """The digest keeps apart the tests that differ only in signs, or far from the end."""
    digest = hashlib.blake2b(test.encode(errors="replace"), digest_size=3).hexdigest()
    return "-".join([*re.findall(r"\w+", test.rpartition("::")[2][:80], re.ASCII), digest])


def _warn(item: pytest.Item, text: str) -> None:
    """Past the filters, which could make it an error: `require_complete` is for that."""
    file, line, _ = item.location
    message = warnings.WarningMessage(pytest.PytestWarning(text), pytest.PytestWarning, file, (line or 0) + 1)
    told = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
    item.ihook.pytest_warning_recorded.call_historic(kwargs=told)


def publish(news: News) -> list[str]:
    """Write to the files that all hunts share. Returns the lines for pytest's summary."""
    try:
        if "accepted" in news:
            _update_accepted(Path(news["accepted"][0]), news["accepted"][1], news["test"])
        if "step_summary" in news and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(news["step_summary"])
    except (OSError, ValueError) as error:
        pytest.exit(f"Can't write what the hunt of {news['test']} found: {error}", pytest.ExitCode.USAGE_ERROR)
    return news["lines"]


def _update_accepted(path: Path, text: str, test: str) -> None:
    """Other hunts may have changed the file since this one read it."""
    others = [entry for entry in read_accepted(path, may_be_missing=True) if entry.get("test") != test]
    own = [entry for entry in parse_accepted(text.encode(), str(path)) if entry.get("test") == test]
    write_file(path, accepted_text([*others, *own]).encode())
