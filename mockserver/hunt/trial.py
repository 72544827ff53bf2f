"""A trial: a case with its observation, and the views of it that several rules take."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from mockserver.faults.kinds import KINDS
from mockserver.faults.variations import identity
from mockserver.hunt.case import Case
from mockserver.hunt.marks import MARK
from mockserver.hunt.observation import LOG, Observation, Request, Run
from mockserver.hunt.outputs import Line, read_output
from mockserver.simulation.states import State

Item = dict[str, Any]
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)+")


class Trial:
    """One case, once it has been played."""

    def __init__(self, case: Case, observation: Observation) -> None:
        self.case, self.observation = case, observation
        self.ending, self.requests, self.runs = observation.ending, observation.requests, observation.runs

    @property
    def lines(self) -> list[Line]:
        return [line for name, text in self.ending.outputs.items() for line in read_output(name, text)]

    @property
    def results(self) -> list[Line]:
        """Its lines without the log."""
        return [line for line in self.lines if line.output != LOG]

    @property
    def text(self) -> str:
        """All its outputs, in lower case."""
        return "\n".join(self.ending.outputs.values()).lower()

    def own_words(self, with_log: bool = True) -> set[str]:
        """The words of its output that no successful reply gave it."""
        shown = " ".join(text for name, text in self.ending.outputs.items() if with_log or name != LOG)
        given = [request.reply for request in self.requests if request.is_success and not request.paged_by]
        # A page has no other way to give up than in words, and the service's own will do.
        return self.words_in(shown) - self.words_in(given if self.ending.exit_code is not None else "")

    @staticmethod
    def words_in(value: object) -> set[str]:
        """Those of its texts, if it is JSON. Ids, marks and the names of fields are none."""
        return set(_WORD.findall(MARK.sub("", " ".join(set(texts_in(value))).lower())))

    def names_in(self, operation: str) -> set[str]:
        """The ids and names that only this list's items hold, by which they can be found in an output."""
        values = (value for item in self.items.get(operation, {}).values() for value in item.values())
        names = {value.lower() for value in values if isinstance(value, str) and _NAME.fullmatch(value)}
        elsewhere = [
            (each.path, each.query, each.body, None if each.paged_by else each.reply) for each in self.requests
        ]
        return names - set(_NAME.findall(repr(elsewhere).lower()))

    @cached_property
    def hits(self) -> list[Request]:
        return [request for request in self.requests if request.fault]

    def was_hit_by(self, *labels: str) -> bool:
        return any(part in labels for hit in self.hits for part in (hit.fault or "").split("+"))

    @property
    def is_withheld(self) -> bool:
        """Whether a reply lacked fields that it usually has."""
        return self.was_hit_by(*(name for name, kind in KINDS.items() if kind.takes_fields))

    @property
    def was_told_less(self) -> bool:
        """Whether a reply lacked fields, or a list its newest item, so that the client has less to show."""
        return self.is_withheld or self.was_hit_by("lag")

    @cached_property
    def answers(self) -> list[Run]:
        """The runs whose result reached the client."""
        told = {request.run_id for request in self.requests if request.run_state == State.COMPLETED}
        for request in self.requests:
            if request.operation == "listOperatorRuns":
                told |= {item["operation_id"] for item in items_of(request) if item.get("answer")}
        return [run for run in self.runs if run.id in told and run.state == State.COMPLETED]

    @cached_property
    def setbacks(self) -> list[Request]:
        """The requests that failed, and that no later try or other way made good."""
        answered = {run.id for run in self.answers}
        latest = {request.attempt: request for request in self.requests}
        return [each for each in latest.values() if not each.is_success and each.run_id not in answered]

    @cached_property
    def walks(self) -> dict[int, list[Request]]:
        """The requests of each listing."""
        walks = defaultdict(list)
        for request in self.requests:
            if request.paged_by:
                walks[request.series].append(request)
        return walks

    @cached_property
    def finished_walks(self) -> Counter[str]:
        """How many listings of each operation it read to their last page."""
        return Counter(walk[0].operation for walk in self.walks.values() if any(map(is_last_page, walk)))

    @cached_property
    def items(self) -> dict[str, dict[str, Item]]:
        """What the pages of each operation gave the client, each item once."""
        items: dict[str, dict[str, Item]] = {}
        for request in self.requests:
            if request.paged_by:
                items.setdefault(request.operation, {}).update((identity(item), item) for item in items_of(request))
        return items

    @cached_property
    def progress(self) -> Counter[str]:
        """How often each progress message really occurred."""
        return Counter(message for run in self.runs for message in run.progress)


def items_of(page: Request) -> list[Item]:
    fields = page.reply.values() if page.is_success and isinstance(page.reply, dict) else ()
    listed = next((field for field in fields if isinstance(field, list)), [])
    return [item for item in listed if isinstance(item, dict)]


def is_last_page(page: Request) -> bool:
    if not (page.is_success and isinstance(page.reply, dict)):
        return False
    if page.paged_by == "cursor":
        return not page.reply.get("next_cursor")
    offset, count = page.query.get("offset", ""), len(items_of(page))
    total = page.reply.get("total_count") or float("inf")
    return count < page.limit or (int(offset) if offset.isdecimal() else 0) + count >= total


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from (part,) if isinstance(part, str) else texts_in(part)
    elif isinstance(value, str):
        yield value
