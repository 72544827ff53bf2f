"""What a proxy saw of one run, and the scenario rule that replays it."""

from dataclasses import dataclass, field, replace
from typing import Any

from mockserver.proxy.turns import Turn
from mockserver.scenario.model import Tokens
from mockserver.scenario.pricing import to_centicredits
from mockserver.simulation.operators import ANALYST, OPERATORS, READ_TOOLS, Operator
from mockserver.simulation.outcomes import SYNC_WAIT

# The keys of an answer's metadata that the simulation works out, and that a rule may not give.
_ACCOUNTING = (
    *("hit_credit_ceiling", "hit_step_limit", "cancelled", "credits_consumed", "has_credit_tracking"),
    *("tokens_used", "call_count"),
)
_MOST_STEPS = 100
_SYNC_MILLISECONDS = SYNC_WAIT // 1000


@dataclass
class RecordedRun:
    """One run, pieced together from its start, its stream and its status replies."""

    id: str
    graph_id: str
    request: Turn
    named_operator: str | None
    max_credits: float | None  # the request's
    is_routed: bool = False  # its request named no operator
    thread_id: str | None = None
    events: dict[int, tuple[str, str]] = field(default_factory=dict)  # the name and message, by sequence number
    prompts: list[str] = field(default_factory=list)  # seen on the status route
    result: dict[str, Any] | None = None
    error: str | None = None
    landed_writes: list[dict[str, Any]] = field(default_factory=list)  # of a run that failed
    was_cancelled: bool = False
    outlasted_sync: bool = False  # a request with mode=sync got a 202

    @property
    def operator(self) -> Operator | None:
        used = (self.result or {}).get("operator_used", self.named_operator)
        return next((each for each in OPERATORS.values() if used in (each.type, each.title)), None)

    def turn(self, entries: list[dict[str, Any]]) -> Turn:
        """The run with its rule. It takes those that it replays out of `entries`, the run's own, oldest first."""
        answered = self.result if self.result and not self.was_cancelled else None
        metadata = (self.result or {}).get("metadata") or {}
        steps = self._tool_steps(entries, metadata, is_answered=answered is not None)
        rule: dict[str, Any] = {"operation_id": self.id}
        if self.operator:
            rule["operator"] = self.operator.type
        answer = self._answer(answered, metadata, steps, rule) if answered else {}
        self._share_time(round(((answered or {}).get("execution_time") or 0) * 1000), steps, answer, rule)
        for position, prompt in reversed(self._asks()):
            steps.insert(position, {"ask": prompt})
        if self.error:
            steps.append({"fail": self.error})
        elif not answered:
            steps.append({"hold": "end-of-recording"})
        rule |= {"steps": steps, **({"answer": answer} if answered else {})}
        # Routing sends a question to the analyst. Where it went elsewhere, a replay may route it in another way.
        routed = {"operator": ANALYST.type} if self.operator is ANALYST and self.is_routed else {}
        request = self.request
        return replace(request, exact=request.exact | routed, loose=request.loose | routed, answer=rule)

    @property
    def _calls_missed(self) -> int:
        """How many model calls began before the client opened its stream. Event 1 is the run's start, not a call."""
        return max(min(self.events, default=0) - 2, 0)

    def _share_time(
        self, milliseconds: int, steps: list[dict[str, Any]], answer: dict[str, Any], rule: dict[str, Any]
    ) -> None:
        """Spread the run's time evenly over its steps and its answer."""
        times = [milliseconds // (len(steps) + 1) if answer else 1000] * len(steps)
        if self.outlasted_sync and not self._asks():
            # The sync wait must end where it did, or the stream that follows it would show other progress.
            done = min(self._calls_missed - 1, len(steps))
            if done > 0:
                times[:done] = [min(times[0], _SYNC_MILLISECONDS // done)] * done
            rule["queued"] = f"{_SYNC_MILLISECONDS - sum(times[:done]) if done >= 0 else _SYNC_MILLISECONDS + 1}ms"
        for step, time in zip(steps, times, strict=True):
            step["takes"] = f"{time}ms"
        if answer:
            answer["takes"] = f"{milliseconds - sum(times)}ms"

    def _calls_begun(self, before: float = float("inf")) -> int:
        """How many model calls had begun by the event with this number."""
        return self._calls_missed + sum(
            name == "operation_progress" and message != "Done" and number < before
            for number, (name, message) in self.events.items()
        )

    def _asks(self) -> list[tuple[int, str]]:
        """Each prompt for input, after the number of steps that came before it."""
        streamed = [
            (self._calls_begun(number), message)
            for number, (name, message) in sorted(self.events.items())
            if name == "operation_awaiting_input"
        ]
        return streamed or [(0, prompt) for prompt in self.prompts]

    def _tool_steps(
        self, entries: list[dict[str, Any]], metadata: dict[str, Any], is_answered: bool
    ) -> list[dict[str, Any]]:
        writes = _write_steps(entries, metadata.get("writes") or self.landed_writes)
        calls = int(metadata.get("call_count") or 1) - 1 if is_answered else self._calls_begun()
        count = min(max(calls, len(writes)), _MOST_STEPS)
        steps: list[dict[str, Any]] = []
        # A model call may use several tools, so there can be more tools than steps; writes come first then.
        for tool in (self.result or {}).get("tools_called") or ():
            if writes and writes[0]["write"] == tool:
                steps.append(writes.pop(0))
            elif len(steps) + len(writes) < count:
                steps.append({"tool": tool})
        return [*steps, *({"tool": READ_TOOLS[0]} for _ in range(count - len(steps) - len(writes))), *writes]

    def _answer(
        self, result: dict[str, Any], metadata: dict[str, Any], steps: list[dict[str, Any]], rule: dict[str, Any]
    ) -> dict[str, Any]:
        """The rule's `answer`. The credits are spread over `steps`, so that a ceiling stops the replay where it did."""
        centicredits, count = to_centicredits(metadata.get("credits_consumed") or 0), len(steps)
        ceiling = to_centicredits(self.max_credits, "ROUND_CEILING") if self.max_credits else None
        shares = [centicredits // (count + 1)] * count
        if ceiling and count:
            shares = [min(share, (ceiling - 1) // count) for share in shares]
        if metadata.get("hit_credit_ceiling") and count:
            shares[-1] = max(shares[-1], min(ceiling or 0, centicredits) - sum(shares[:-1]))
            rule["max_credits"] = max(sum(shares), 1) / 100
        for step, share in zip(steps, shares, strict=True):
            step.update(credits=share / 100, tokens={})
        is_partial = metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit")
        tokens = result.get("tokens_used") or {}
        if "prompt_tokens" in tokens:
            tokens = {"input": tokens["prompt_tokens"], "output": tokens.get("completion_tokens")}
        tokens = {kind: tokens[kind] for kind in Tokens._fields if tokens.get(kind) is not None}
        answer = {
            "partial" if is_partial else "content": result["content"],
            "credits": (centicredits - sum(shares)) / 100,
            "tokens": tokens,
            "metadata": {key: value for key, value in metadata.items() if key not in _ACCOUNTING},
        }
        if result.get("confidence_score") is not None and not is_partial:
            answer["confidence"] = result["confidence_score"]
        return answer


def _write_steps(entries: list[dict[str, Any]], landed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The steps that write: from the audit entries if the client read them, and else from the run's list of writes."""
    steps = [
        {"write": write["operation"], "objects": [write["id"]] if write.get("id") else []}
        | ({"arguments": {"name": write["name"]}} if write.get("name") else {})
        for write in landed
    ]
    position = 0
    for entry in entries[:_MOST_STEPS]:
        first = (entry.get("object_ids") or [None])[:1]
        known = (
            index
            for index in range(position, len(steps))
            if steps[index]["write"] == entry["operation_name"] and (steps[index]["objects"] or [None]) == first
        )
        found = None if entry["status"] == "failed" else next(known, None)
        if found is None:
            failure = {"error": entry.get("error_code") or "ERROR"} if entry["status"] == "failed" else {}
            steps.insert(
                position, {"write": entry["operation_name"], "objects": entry.get("object_ids", []), **failure}
            )
        position = position if found is None else found
        steps[position]["entry"] = entry
        position += 1
    del entries[:_MOST_STEPS]
    return steps
