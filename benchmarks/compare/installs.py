"""Clean installs, as a user has them: of this checkout, of the released commit, and of the peers of a test suite."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.calls import Unmeasurable
from benchmarks.script import note
from benchmarks.servers import ROOT, environment

RELEASED_COMMIT = "b7f68bc"


@dataclass(frozen=True)
class Install:
    """A virtual environment."""

    folder: Path

    def command(self, name: str) -> str:
        return str(self.folder / "bin" / name)

    def drop_bytecode(self) -> None:
        """Leave it as it is on a fresh CI machine, where only the standard library is compiled."""
        for cache in list(self.folder.rglob("__pycache__")):
            shutil.rmtree(cache)


def install(folder: Path, *requirements: str, pins: Path = ROOT / "constraints.txt", compiled: bool = True) -> Install:
    """Make a new virtual environment. `compiled` is what pip does by default."""
    note(f"installing {folder.name}")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    _run(*uv, "venv", "--python", sys.executable, str(folder))
    # Without the refresh, uv would reuse the wheel that it built from an earlier state of a folder.
    options = ["--constraint", str(pins), "--refresh-package", "robosystems-mockserver"]
    _run(*uv, "pip", "install", "--python", str(folder), *options, *["--compile-bytecode"] * compiled, *requirements)
    return Install(folder)


def install_released(folder: Path) -> Install:
    """The released commit, with the versions of the libraries that it pinned."""
    source, archive = folder.with_name(f"{folder.name}-source"), folder.with_name(f"{folder.name}.tar")
    _run("git", "-C", str(ROOT), "archive", "--output", str(archive), RELEASED_COMMIT)
    source.mkdir()
    _run("tar", "-xf", str(archive), "-C", str(source))
    return install(folder, str(source), pins=source / "constraints.txt")


def _run(*command: str) -> None:
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise Unmeasurable(f"`{' '.join(command)}` failed:\n{done.stderr[-2000:]}")
