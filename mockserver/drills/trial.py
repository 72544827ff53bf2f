"""A trial: all that is known of one run of a command, from its own output and from the mock's side."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from mockserver.api.events import event_data
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.drills.case import Case
from mockserver.drills.marks import mark_of
from mockserver.drills.process import StopReason
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.simulation.events import Progressed
from mockserver.simulation.run import Run
from mockserver.simulation.run_record import CEILING, STEP_LIMIT
from mockserver.simulation.states import State
from mockserver.traffic.report import Report
from mockserver.traffic.summaries import RequestSummary, is_named_write

AUDIT = "listGraphMutations"


@dataclass(frozen=True)
class Ending:
    """How a command or a test ended, and what it showed."""

    exit_code: int
    stopped_for: StopReason | None = None
    gave_up: bool = False  # it said so in words, whatever its exit code
    stdout: str = ""
    stderr: str = ""
    files: str = ""

    @property
    def is_success(self) -> bool:
        return self.exit_code == 0 and not self.gave_up and self.stopped_for is None

    @cached_property
    def output(self) -> str:
        return "\n".join(filter(None, (self.stdout, self.files, self.stderr)))

    @cached_property
    def channels(self) -> tuple[str, str]:
        """In lower case: where results usually go, and where logs usually go."""
        return f"{self.stdout}\n{self.files}".lower().replace("\r", "\n"), self.stderr.lower().replace("\r", "\n")

    def shows(self, mark: str) -> bool:
        return any(mark in channel for channel in self.channels)


@dataclass(frozen=True, slots=True)
class RunFacts:
    """The truth about one operator run."""

    id: str
    mark: str
    operator: str
    state: State
    cut_short_by: str | None  # the limit that its result's flags name
    rule: str | None
    progress: tuple[str, ...]  # its progress messages, in lower case


class Trial:
    """One case, once it has been played."""

    def __init__(self, case: Case, ending: Ending, sandbox: Sandbox, report: Report) -> None:
        """No request may be changing the sandbox any more."""
        self.case, self.ending, self.report = case, ending, report
        self.scenario = sandbox.scenario
        simulation, snapshot = sandbox.service.simulation, sandbox.journal.snapshot()
        self.exchanges: list[Exchange] = snapshot.exchanges
        self.requests: list[RequestSummary] = snapshot.summaries()
        self.is_whole = not snapshot.dropped  # the journal kept every request
        self.runs = {run.id: _facts(run, sandbox) for run in simulation.runs.values()}
        self.is_marked = simulation.answer_prefix is not None
        self.writes = simulation.world.writes_made
        self.credits = sum(run.centicredits for run in simulation.runs.values()) / 100

    @cached_property
    def hits(self) -> list[Exchange]:
        """The requests that a fault hit."""
        return [exchange for exchange in self.exchanges if exchange.fault]

    @cached_property
    def answers(self) -> list[RunFacts]:
        """The runs whose result reached the client."""
        # A sync reply may lack the run's id.
        ids = {exchange.number: exchange.run_id for exchange in self.exchanges}
        told = {ids[request.number] for request in self.requests if request.run_state == State.COMPLETED}
        return [run for run in self.runs.values() if run.id in told]

    @cached_property
    def walks(self) -> dict[int, RequestSummary]:
        """For each series of pages, its request that got the last page, or else its latest."""
        walks: dict[int, RequestSummary] = {}
        for request in self.requests:
            known = walks.get(request.request)
            if "cursor" in request.operation.query_parameters and not (known and is_last_page(known)):
                walks[request.request] = request
        return walks

    @cached_property
    def changes(self) -> dict[int, bool]:
        """For each ordinary write that the client asked for, whether it was carried out."""
        changes: dict[int, bool] = {}
        for request in self.requests:
            if is_named_write(request.operation):
                landed = 200 <= request.status < 300 or (
                    request.reply_lost and bool(request.fault and request.fault.carries_out)
                )
                changes[request.request] = changes.get(request.request, False) or landed
        return changes

    @cached_property
    def entries(self) -> set[str]:
        """The ids, in lower case, of the audit entries that reached the client."""
        pages = (each for each in self.exchanges if each.operation and each.operation.id == AUDIT and not each.is_stub)
        return {
            entry["id"].lower()
            for page in pages
            if page.status == 200
            for entry in json_object(page.reply_body).get("entries", ())
        }

    @cached_property
    def progress(self) -> Counter[str]:
        """How often each progress message really occurred."""
        return Counter(message for run in self.runs.values() for message in run.progress)


def is_last_page(request: RequestSummary) -> bool:
    return request.is_success and request.next_cursor is None


def _facts(run: Run, sandbox: Sandbox) -> RunFacts:
    steps = (index for index, event in enumerate(run.events) if isinstance(event, Progressed))
    messages = (event_data(run, index, sandbox.scenario.dialect)["message"].lower() for index in steps)
    # "Done" is too likely to be the client's own word.
    progress = tuple(message.removesuffix("...") for message in messages if message.endswith("..."))
    stop = run.reported_stop if run.reported_stop in (CEILING, STEP_LIMIT) else None
    return RunFacts(run.id, mark_of(run.spec), run.spec.operator.type, run.state, stop, run.spec.rule, progress)
