"""An observation: all that is known of one play, as plain data that survives JSON."""

from typing import Any, Literal

from msgspec import Struct

LOG = "stderr"  # the name of the one output that is taken for a log, and not for a result

StopReason = Literal["timeout", "flood"]


class Crash(Struct, frozen=True):
    """An uncaught exception, or a signal that ended the client."""

    error: str
    place: str = ""  # file and line in the user's own code, if known
    code: str = ""  # that line's text, by which the crash is known when lines move
    is_assertion: bool = False


class View(Struct, frozen=True, omit_defaults=True):
    """What a page showed at one moment."""

    moment: Literal["end", "reload", "other-user"]  # the test's end, and then after one of the other two
    text: str
    controls: int  # how many a user could use
    requests: int  # how many the sandbox had had by then
    is_settled: bool = True
    asks_for_password: bool = False
    storm: str = ""  # the path of a request that it kept sending without a pause


class Ending(Struct, frozen=True, omit_defaults=True):
    """What a driver knows of a play: how the client ended, and what it showed."""

    exit_code: int | None = 0  # None: it has none, as a page doesn't, so only its words say that it gave up
    outputs: dict[str, str] = {}  # by name, in order: `stdout`, files, LOG, or whatever the driver has
    stopped_for: StopReason | None = None
    gave_up: bool = False  # it said so, whatever its exit code
    crash: Crash | None = None
    has_unread_files: bool = False  # it wrote files that are not among the outputs
    seconds: float = 0.0
    views: list[View] = []  # of a page; its outputs are those of the first

    @property
    def is_success(self) -> bool:
        return not (self.exit_code or self.gave_up or self.stopped_for or self.crash)


class Request(Struct, frozen=True, omit_defaults=True):
    """One request that came as far as the faults. Secrets are masked, and times count from the first request."""

    number: int
    route: str  # with `nth`, how a fault names it
    nth: int
    operation: str  # its id; empty if a stub answered
    label: str  # the method and the path's template
    method: str
    path: str
    status: int  # 0: no reply
    started: float
    ended: float  # when the last of the reply was sent
    closed: float  # when the client left, or the reply ended
    series: int  # the same for the pages of one list, the polls of one run, and retries
    attempt: int  # the same for a request and its retries
    is_success: bool
    query: dict[str, str] = {}
    body: Any = None
    reply: Any = None  # its JSON, if it was readable
    events: list[tuple[str, int]] = []  # a stream's readable events: name and sequence number, or 0
    fault: str | None = None  # the label of the fault that hit it
    fault_lasts: bool = False
    was_carried_out: bool = True  # false if a fault kept it from the service
    refusals: list[int] = []  # the 4xx statuses that the contract lists for it
    paged_by: Literal["cursor", "offset"] | None = None
    limit: int = 0  # of a page
    run_id: str | None = None  # the run that it started or asked about, even if the client wasn't told
    run_state: str | None = None  # what the client was told of that run
    starts_run: bool = False
    is_write: bool = False
    idempotency_key: int | None = None  # which of the play's keys it carried
    token: int | None = None  # which of the play's tokens it carried; -1 for a word such as "null"
    issued: int | None = None  # which of them its reply gave
    is_from_browser: bool = False


class Run(Struct, frozen=True, omit_defaults=True):
    """The truth about one operator run."""

    id: str
    mark: str  # the same for one question
    operator: str
    state: str
    figures: dict[str, list[float]]  # such as its cost, each with every value that is true to one dialect or another
    question: str = ""  # its start, in lower case
    may_write: bool = False
    writes: list[str] = []  # the operations and objects of those that landed, in lower case
    cut_short_by: str | None = None  # the limit that its result's flags name
    rule: str | None = None
    thread: str | None = None
    progress: list[str] = []  # its progress messages, in lower case


class Mistake(Struct, frozen=True):
    """A finding of a traffic rule against the client."""

    rule: str
    cause: str
    message: str
    remedy: str
    is_error: bool
    details: str  # as `run` prints it


class Observation(Struct, frozen=True, omit_defaults=True):
    """One play, from the client's side and from the mock's."""

    ending: Ending
    requests: list[Request] = []
    later_requests: list[Request] = []  # a page's, after its first view
    runs: list[Run] = []
    mistakes: list[Mistake] = []
    writes: list[tuple[str, str]] = []  # the ordinary writes that landed: operation, and fingerprint of the body
    balances: list[float] = []  # at the end
    skipped_entries: int = 0  # of the audit log, left out between two pages that the client joined by time
    secrets_in: list[str] = []  # the outputs that hold a credential
    unchecked: str | None = None  # why no request was checked, if none was
    request_count: int = 0  # with those that the journal dropped, or that no route took
    is_whole: bool = True  # the journal kept every request
    is_marked: bool = True
    withheld: list[str] = []  # the names of the fields that a fault left out, or sent as null
    description: str = ""  # of the scenario
