"""What a check can find."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mockserver.text import did_you_mean, show

SEVERITIES = {
    **dict.fromkeys(("request-schema", "response-schema", "event-schema"), "error"),
    **dict.fromkeys(("unknown-route", "missing-credential", "key-as-bearer"), "error"),
    **dict.fromkeys(("unknown-field", "unsupported-mode", "duplicate-run", "abandoned-run"), "warning"),
    **dict.fromkeys(("poll-after-end", "repeated-cursor", "retry-storm"), "warning"),
}
_SERVICE_RULES = ("response-schema", "event-schema")


@dataclass
class Finding:
    """One mistake, however often it was made. `request`, `pointer` and `value` are those of the first time."""

    rule: str
    message: str
    remedy: str
    location: str | None = None  # path, query, header, body, reply or event
    pointer: str | None = None  # a JSON pointer into `location`
    value: str | None = None  # as JSON, shortened
    kind: str = ""  # tells mistakes at one place apart
    operation: str = ""
    request: str = ""
    sandbox: str = ""
    count: int = 1
    exchanges: list[int] = field(default_factory=list)  # the numbers of the latest requests that made it
    severity: str = field(init=False)
    side: str = field(init=False)  # "client", or "service" for a reply that drifts from the contract

    def __post_init__(self) -> None:
        self.severity = SEVERITIES[self.rule]
        self.side = "service" if self.rule in _SERVICE_RULES else "client"


def json_pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part)[:100].replace("~", "~0").replace("/", "~1") for part in parts)


def check_rule_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in SEVERITIES:
            remedy = did_you_mean(name, SEVERITIES, f"The rules are: {', '.join(SEVERITIES)}.")
            raise ValueError(f"There is no rule {show(name)}. {remedy}")
