"""Runs a test once more, as a new item of which pytest reports nothing."""

from functools import cache
from typing import Any

import pytest

_REPORTING = (
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_exception_interact",
    "pytest_warning_recorded",
)


def run_replica(item: pytest.Function) -> list[pytest.TestReport]:
    """The reports of its phases and subtests. Every plugin takes part, and only function-scoped fixtures end."""
    replica = _muted(type(item)).from_parent(
        item.parent,
        name=item.name,
        originalname=item.originalname,
        callspec=getattr(item, "callspec", None),
        # Nothing public gives this, and without it a parameter would be taken for a fixture.
        fixtureinfo=item._fixtureinfo,
        **({} if item.cls else {"callobj": item.obj}),  # a method gets a new instance
    )
    # What plugins left on the item while they collected it.
    vars(replica).update({name: value for name, value in vars(item).items() if not hasattr(replica, name)})
    replica.own_markers, replica.stash, replica.fixturenames = list(item.own_markers), item.stash, item.fixturenames
    item.config.hook.pytest_runtest_protocol(item=replica, nextitem=item)
    return list(replica.reports)


@cache
def _muted(kind: type[pytest.Function]) -> Any:
    class Replica(kind):  # type: ignore[misc,valid-type]
        reports: tuple[pytest.TestReport, ...] = ()

        @property
        def ihook(self) -> "_MutedHooks":
            return _MutedHooks(super().ihook, self)

    return Replica


class _MutedHooks:
    """An item's hooks, without those that tell of it."""

    def __init__(self, hooks: Any, replica: Any) -> None:
        self._hooks, self._replica = hooks, replica

    def __getattr__(self, name: str) -> Any:
        return self if name in _REPORTING else getattr(self._hooks, name)

    def __call__(self, report: pytest.TestReport | None = None, **others: object) -> None:
        if report and not others:
            self._replica.reports += (report,)

    def call_historic(self, **_: object) -> None:
        pass
