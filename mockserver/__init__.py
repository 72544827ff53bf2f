"""An unofficial simulation of the RoboSystems operator and audit API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mockserver.app import create_app
    from mockserver.control.handle import SandboxHandle
    from mockserver.sandboxes.errors import ControlError
    from mockserver.scenario.problems import ScenarioError
    from mockserver.server.embedded import MockServer
    from mockserver.traffic.findings import Finding
    from mockserver.traffic.records import RecordedRequest

__version__ = "0.1.0"
__all__ = [
    "ControlError",
    "Finding",
    "MockServer",
    "RecordedRequest",
    "SandboxHandle",
    "ScenarioError",
    "__version__",
    "create_app",
]

# Imported on first use: every pytest run loads this package for its plugin.
_HOMES = {
    "ControlError": "sandboxes.errors",
    "Finding": "traffic.findings",
    "MockServer": "server.embedded",
    "RecordedRequest": "traffic.records",
    "SandboxHandle": "control.handle",
    "ScenarioError": "scenario.problems",
    "create_app": "app",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
