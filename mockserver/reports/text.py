"""A report for the terminal. The same client and seed give the same text."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from mockserver.hunt.observation import Observation
from mockserver.hunt.result import Bug, Change, Round
from mockserver.reports.report import HuntReport
from mockserver.text import printable, shorten

CHANGED = "Changed (no known fact explains the difference, so it is no bug)"
DRILL_TITLES = ("scenario", "should", "exit", "requests", "runs", "credits", "result", "findings")
_MOST_ALSO, _MOST_CHANGED_LINES, _QUOTED_LINES, _COLUMN = 3, 6, 15, 56


def as_text(report: HuntReport) -> str:
    """Of a drill, it is what follows the table, whose rows are printed as they come."""
    result = report.result
    sections = [printable(report.unfinished or "")]
    if report.no_verdict:
        quoted = quoted_output(result.obstacles[0].observation) if result.obstacles else ""
        return _joined([*sections, f"{printable_lines(report.no_verdict)}\n{quoted}"])
    if result.kind == "drill":
        sections += [
            f"--- {printable(each.label)}: {printable_lines(each.failure)}\n{quoted_output(each.observation)}"
            for each in result.rounds
            if each.failure
        ]
    else:
        sections += [
            f"Bug {number}: {title_of(bug)}\n{bug_text(report, bug)}" for number, bug in enumerate(report.new_bugs, 1)
        ]
    accepted = [f"{bug.id}: {report.reason_for(bug) or bug.user}" for bug in report.accepted_bugs]
    sections += [_listed("Accepted", accepted)]
    sections += [_listed(CHANGED, [line for change in result.changes for line in side_by_side(change)])]
    sections += [_listed(heading, lines) for heading, lines in report.notes.items()]
    return _joined([*sections, *report.advice, report.summary])


def _joined(sections: Iterable[str]) -> str:
    return "\n\n".join(section.rstrip() for section in sections if section)


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *(f"  {printable(line)}" for line in lines)]) if lines else ""


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


def one_line(command: str) -> str:
    """A line of `shlex.join` that runs the same and has no control character. Those stand only in single quotes."""
    return "".join(char if char.isprintable() else f"'$'{_shell_escape(char)}''" for char in command)


def _shell_escape(char: str) -> str:
    data = char.encode(errors="surrogateescape" if "\udc80" <= char <= "\udcff" else "surrogatepass")
    return {"\n": r"\n", "\t": r"\t"}.get(char) or "".join(f"\\x{byte:02x}" for byte in data)


def title_of(bug: Bug) -> str:
    return f"{bug.rule} ({bug.case.dialect} dialect)"


def bug_text(report: HuntReport, bug: Bug) -> str:
    story, more = report.story(bug), len(bug.also) - _MOST_ALSO
    replay = [("replay", one_line(story.pop("replay")))] if "replay" in story else []
    also = [*bug.also[:_MOST_ALSO], *([f"And {more:,} more."] if more > 0 else [])]
    lines = [("id", bug.id), ("harm", bug.harm), *story.items()]
    lines += [("" if index else "also", line) for index, line in enumerate(also)]
    return "\n".join(printable(f"  {label:8} {line}") for label, line in [*lines, *replay])


def side_by_side(change: Change) -> list[str]:
    rows = [("Usually", "Now"), *zip_longest(change.usual, change.now, fillvalue="")]
    cells = [[shorten(printable(line), _COLUMN) for line in row] for row in rows[: _MOST_CHANGED_LINES + 1]]
    width = max(len(left) for left, _ in cells)
    more = ["  ..."] if len(cells) < len(rows) else []
    return [change.service, *(f"  {left:{width}} | {right}".rstrip() for left, right in cells), *more]


def quoted_output(observation: Observation) -> str:
    """The last lines of a client's outputs, as text that can't drive the terminal."""
    tail = "\n".join(filter(None, (text[-20_000:].rstrip() for text in observation.ending.outputs.values())))
    return "\n".join(f"  | {printable(shorten(line, 500))}" for line in tail.splitlines()[-_QUOTED_LINES:])


def drill_cells(played: Round) -> dict[str, object]:
    """A round's row in the table, by DRILL_TITLES."""
    observation = played.observation
    credits = sum(next(iter(run.figures.get("cost", ())), 0) for run in observation.runs)
    cells = (
        printable(played.label),
        "recover" if played.should_recover else "give up",
        "hang" if observation.ending.stopped_for else observation.ending.exit_code,
        observation.request_count,
        len(observation.runs),
        f"{credits:.2f}",
        played.outcome,
        ", ".join(dict.fromkeys(bug.rule for bug in played.bugs)) or "-",
    )
    return dict(zip(DRILL_TITLES, cells, strict=True))
