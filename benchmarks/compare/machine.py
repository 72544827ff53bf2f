"""The tools that a run needs, and a description of where it ran."""

import platform
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.calls import Unmeasurable
from benchmarks.compare import peers, suite
from benchmarks.script import print_table

# Each tool's option for its version, and where to get it.
_TOOLS = {
    "wrk": ("--version", "the load generator: `apt install wrk` or `brew install wrk`"),
    "java": ("-version", "for WireMock: install Java 17 or later"),
    "node": ("--version", "for Prism and Mockoon: install Node.js 20 or later"),
    "git": ("--version", "to take the released commit from the history"),
    "curl": ("--version", "for the corpus's clients"),
    "jq": ("--version", "for the corpus's clients"),
    "npm": ("--version", "to install the peers: it comes with Node.js"),
}
_LIBRARIES = ("robosystems-mockserver", "starlette", "uvicorn", "uvloop", "httptools")


def require(tools: list[str]) -> None:
    if missing := [f"`{tool}` is not on PATH ({_TOOLS[tool][1]})." for tool in tools if not shutil.which(tool)]:
        raise Unmeasurable("\n".join([*missing, "Some sections need fewer tools; see --only."]))


def describe(tools: list[str]) -> None:
    memory = psutil.virtual_memory().total / 2**30
    rows = [
        ("Hardware", f"{_processor()}, {psutil.cpu_count()} cores shared with the load generator, {memory:.0f} GiB"),
        ("System", f"{platform.system()} {platform.machine()}, load average {psutil.getloadavg()[0]:.1f} at the start"),
        ("Python", ", ".join([platform.python_version(), *(f"{name} {version(name)}" for name in _LIBRARIES)])),
    ]
    if tools:
        rows.append(("Tools", ", ".join(f"{tool} {_version(tool)}" for tool in tools)))
    rows.append(("Peers", ", ".join(f"`{name}` {pin}" for name, pin in (peers.PINS | suite.PINS).items())))
    print_table("Machine", ("Part", "Was"), rows, words=2)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or "unknown processor"


def _version(tool: str) -> str:
    done = subprocess.run([tool, _TOOLS[tool][0]], capture_output=True, text=True)
    number = re.search(r"\d+(\.\d+)+", done.stdout + done.stderr)
    return number[0] if number else "of unknown version"
