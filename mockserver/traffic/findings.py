"""What a check can find."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mockserver.traffic.rules import rules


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
        rule = rules()[self.rule]
        self.severity, self.side = rule.severity, rule.side


def json_pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part)[:100].replace("~", "~0").replace("/", "~1") for part in parts)
