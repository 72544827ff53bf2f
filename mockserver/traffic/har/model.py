"""The parts of a HAR 1.2 entry that are read, with the custom fields of recorders and of our own export."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

_Number = Annotated[float, Meta(gt=-1e15, lt=1e15)]


class Header(Struct, gc=False):
    """One header of a request or a response."""

    name: str
    value: str | None = None


class Body(Struct, gc=False):
    """A request's `postData`, or a response's `content`."""

    text: str | None = None
    mime_type: str | None = field(name="mimeType", default=None)
    size: Any = None
    encoding: Any = None
    comment: Any = None  # such as that the text is cut short
    params: list[Any] | None = None  # the fields of a form
    own_encoding: Any = field(name="_encoding", default=None)  # HAR has none for a request
    side_file: str | None = field(name="_file", default=None)  # Playwright


class Request(Struct, gc=False):
    """What the client sent."""

    method: str
    url: str
    headers: list[Header] | None = None
    body: Body | None = field(name="postData", default=None)
    body_size: Any = field(name="bodySize", default=None)
    binary_body: Body | None = field(name="_content", default=None)  # HTTP Toolkit


class Response(Struct, gc=False):
    """What came back."""

    status: _Number | None = None
    headers: list[Header] | None = None
    content: Body | None = None
    error: Any = field(name="_error", default=None)  # Chrome, Safari and mitmproxy
    failure: Any = field(name="_failureText", default=None)  # Playwright
    is_from_worker: Any = field(name="_fetchedViaServiceWorker", default=False)  # Chrome
    charles_status: Any = field(name="_charlesStatus", default="COMPLETE")


class ListedEvent(Struct, gc=False):
    """An event that an EventSource received, as Chrome lists it."""

    name: str = field(name="eventName", default="")
    data: str = ""


class HarEntry(Struct, gc=False):
    """One request and its response."""

    started: str = field(name="startedDateTime")
    request: Request
    response: Response | None = None
    time: _Number | None = None
    events: list[ListedEvent] | None = field(name="_eventSourceMessages", default=None)
    was_aborted: Any = field(name="_wasAborted", default=False)  # by a Playwright route, before it was sent
    was_fulfilled: Any = field(name="_wasFulfilled", default=False)  # by a Playwright route, in the service's place

    # What the mock knew of the exchange. Those without a comment are attributes of Exchange.
    sandbox: str = field(name="_sandbox", default="")
    rule: str | None = field(name="_rule", default=None)
    is_stub: bool = field(name="_stub", default=False)
    is_open: bool = field(name="_open", default=False)
    fault_lasts: bool = field(name="_fault_lasts", default=False)
    run_id: str | None = field(name="_run_id", default=None)
    run_wrote: bool = field(name="_run_wrote", default=False)
    session_user: str | None = field(name="_session_user", default=None)  # masked
    fault: str | None = field(name="_fault", default=None)  # its label
    unknown_sandbox: str | None = field(name="_unknown_sandbox", default=None)  # why the request was refused
    miss: str | None = field(name="_miss", default=None)  # the scripted run that came nearest
    closed: _Number = field(name="_closed", default=0)  # milliseconds from the start until a stream was closed
    place: tuple[int, int] | None = field(name="_place", default=None)  # which journal, and its number there
    findings: Any = field(name="_findings", default=None)  # those of the request as sent, if masking has changed it
    # Its journal dropped entries, so the findings about series of requests are in `log._carried`.
    is_series_checked: bool = field(name="_series_checked", default=False)
