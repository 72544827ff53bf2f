"""Python runs this as a hunted command starts. It needs nothing but the standard library, of any recent version."""

import json
import os
import sys


def _start() -> None:
    settings = json.loads(os.environ.pop("MOCKSERVER_SHIM", "{}"))
    for name, value in settings.get("before", {}).items():
        os.environ.pop(name, None)
        os.environ.update({name: value} if value is not None else {})
    # Only the command itself: a process that it started can't speak for the others.
    is_the_command = settings.get("parent") == os.getppid()
    if is_the_command:
        import mockserver_clock  # type: ignore[import-not-found]
        import mockserver_fork  # type: ignore[import-not-found]

        mockserver_clock.install()
    sys.path.remove(os.path.dirname(__file__))  # noqa: PTH120
    _run_their_own()
    if is_the_command:
        if settings.get("record"):
            mockserver_fork.record_libraries(settings["record"])
        if settings.get("preload"):
            settings = mockserver_fork.serve(settings)
        mockserver_clock.connect(settings["clock"])


def _run_their_own() -> None:
    """This module hides any other of its name."""
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_start()
