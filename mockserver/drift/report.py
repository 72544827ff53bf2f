"""A comparison in the formats of the other checks."""

from dataclasses import asdict

import orjson

from mockserver.drift.comparison import Comparison
from mockserver.text import plural, printable
from mockserver.traffic.formats import JUnitCase, describe, junit

_KEYS = "rule severity message remedy operation request location pointer upstream mock count"


def render(comparison: Comparison, form: str, strict: bool) -> str:
    if form == "json":
        fields = {
            "passed": comparison.exit_code(strict) == 0,
            "dialect": comparison.dialect or None,
            "checked": len(comparison.operations),
            "credits_spent": round(comparison.spent, 2),
            "missing_evidence": list(comparison.gaps),
            "findings": [{key: asdict(each)[key] for key in _KEYS.split()} for each in comparison.differences],
        }
        return orjson.dumps(fields, option=orjson.OPT_INDENT_2).decode()
    return junit("drift", _cases(comparison, strict)) if form == "junit" else _text(comparison, strict)


def _text(comparison: Comparison, strict: bool) -> str:
    gaps = "\n".join(["Not compared", *(f"  {printable(gap)}" for gap in comparison.gaps)]) if comparison.gaps else ""
    return "\n\n".join(filter(None, (describe(comparison.differences), gaps, _summary(comparison, strict))))


def _summary(comparison: Comparison, strict: bool) -> str:
    if not comparison.operations:
        return "Could not compare."
    outcome = ("Passed", "Failed", "Incomplete")[comparison.exit_code(strict)]
    errors = len(comparison.failing(strict=False))
    return (
        f"{outcome}: {plural(len(comparison.operations), 'probe')} compared with the {comparison.dialect} dialect. "
        f"{plural(errors, 'error')}, {plural(len(comparison.differences) - errors, 'note')}, "
        f"{round(comparison.spent, 2):g} credits spent."
    )


def _cases(comparison: Comparison, strict: bool) -> list[JUnitCase]:
    """One for the comparison as a whole, and one for each operation."""
    lack = "\n".join(gap for gap, matters in comparison.gaps.items() if matters)
    cases = [JUnitCase("comparison", lack or None, _text(comparison, strict))]
    for label in dict.fromkeys(comparison.operations):
        failure = describe(each for each in comparison.failing(strict) if each.operation == label)
        cases.append(JUnitCase(label, failure or None))
    return cases
