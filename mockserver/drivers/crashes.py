"""Recognises an uncaught exception by the way that its runtime reports it."""

import ast
import linecache
import re
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from mockserver.hunt.observation import Crash

_TAIL = 200_000  # characters of output that are searched
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTHON_TRACEBACK = re.compile(
    r"^[ +]*(?:Exception Group )?Traceback \(most recent call last\):\n((?: .*\n)+)(.*)", re.M
)
_PYTHON_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')
_PYTHON_ERROR = re.compile(r"^ +\| (\w[\w.]*:.*)", re.M)  # inside an exception group
_PRINTS_TRACEBACK = re.compile(r"\b(exception|print_exc|print_exception|format_exc|format_exception|exc_info)\b")
_LIBRARY = re.compile(
    r"[/\\](site-packages|dist-packages|node_modules|[Ll]ib[/\\]python[\d.]+|Lib)[/\\]|^<frozen|^node:|[/\\]drivers[/\\]shims[/\\]"
)
_NODE_FRAME = re.compile(r"^ +at (?:.* \(|async )?(\S+):(\d+):\d+", re.M)
# In each, the first group is the exception.
_OTHER_RUNTIMES = [
    re.compile(pattern, re.M)
    for pattern in (
        r'^Exception in thread "main" (.*)',  # JVM
        r"^(?:panic|fatal error): (.*)\n(?:.*\n){0,5}goroutine \d+",  # Go
        r"^Unhandled [Ee]xception[.:] (.*)",  # .NET
        r"^\S+:\d+:in [`'][^\n]*?': (.* \([A-Z][\w:]*\))$",  # Ruby
        r"^(\S+:\d+:in [`']<main>': .*)",  # Ruby, with a message of several lines
        r"^thread 'main'.* panicked at (.*)",  # Rust
        r"^error: Uncaught (.*)",  # Deno
        r"Fatal error: +Uncaught (.*)",  # PHP
        r"^╭─+ Traceback \(most recent call last\)[^╰]*╰─+╯\n(.*)\s*\Z",  # Python under Typer
    )
]
_CRASH_SIGNALS = {each.value: each.name for each in signal.Signals if each.name in ("SIGSEGV", "SIGABRT", "SIGBUS")}


def find_crash(exit_code: int, output: str) -> Crash | None:
    if exit_code < 0:
        return Crash(f"ended by signal {-exit_code}")
    if name := _CRASH_SIGNALS.get(exit_code - 128):
        return Crash(f"ended by {name}")
    if exit_code == 0:
        return None
    text = _COLOUR.sub("", output[-_TAIL:]).replace("\r\n", "\n")
    crash = _python_crash(text) or _node_crash(text)
    if crash is None and (match := next(filter(None, (each.search(text) for each in _OTHER_RUNTIMES)), None)):
        crash = Crash(match[1].strip())
    return crash


def _python_crash(text: str) -> Crash | None:
    # An exception that a function caught and logged has a traceback too, but one that starts in that function.
    for block, last_line in reversed(_PYTHON_TRACEBACK.findall(text)):
        frames = _PYTHON_FRAME.findall(block)
        if frames and frames[0][2] in ("<module>", "_run_module_as_main") and not _is_logged_at(*frames[0][:2]):
            grouped = _PYTHON_ERROR.findall(block)
            return crash_at(grouped[-1] if grouped else last_line, [frame[:2] for frame in reversed(frames)])
    return None


def _is_logged_at(file: str, line: str) -> bool:
    """Whether a script catches what this line raises and prints the traceback itself, which looks the same."""
    with suppress(OSError, SyntaxError, ValueError):
        return Path(file).is_file() and any(
            isinstance(node, ast.Try)
            and node.body[0].lineno <= int(line) <= (node.body[-1].end_lineno or 0)
            and any(_PRINTS_TRACEBACK.search(ast.unparse(handler)) for handler in node.handlers)
            for node in ast.walk(ast.parse(Path(file).read_bytes()))
        )
    return False


def _node_crash(text: str) -> Crash | None:
    # Node ends the report of an uncaught exception with its version, and prints that nowhere else.
    end = re.search(r"^Node\.js v\d+\.\d+\.\d+$", text, re.M)
    if end is None:
        return None
    report = re.split(r"^ *\^+$", text[: end.start()], flags=re.M)[-1].strip()
    frames = [(unquote(file.removeprefix("file://")), line) for file, line in _NODE_FRAME.findall(report)]
    return crash_at(report.partition("\n")[0], frames)


def crash_at(error: str, frames: Iterable[tuple[str, str | int]], *, is_assertion: bool = False) -> Crash:
    """A crash, placed at the innermost of its frames, each a file and a line, that is the user's own."""
    for file, line in frames:
        if not _LIBRARY.search(file):
            code = linecache.getline(file, int(line)).strip() or str(line)
            return Crash(error.strip(), f"{Path(file).name}:{line}", code, is_assertion)
    return Crash(error.strip(), is_assertion=is_assertion)
