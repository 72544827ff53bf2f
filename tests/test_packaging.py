"""Installed from a wheel or a git URL, it serves the built-in scenarios from any directory."""

import shutil
import subprocess
import sys

import pytest

from tests.support import APPLE, ROOT, RUN

SOURCES = ("mockserver", "fixtures", "scenarios", "pyproject.toml", "README.md", "LICENSE")


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_a_clean_install(tmp_path, spawn, need_program, way):
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    if way == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", source)
        [target] = (source / "dist").glob("*.whl")
    else:
        git = [
            need_program("git"),
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *arguments, cwd=source)
        target = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        sys.executable, "-m", "pip", "--python", venv, "install", "--no-compile", "-c", ROOT / "constraints.txt", target
    )
    shutil.rmtree(source)

    served = spawn("serve", command=[venv / "bin/mockserver"])
    assert "$89.5 billion" in served.http.post(f"{RUN}?mode=sync", json={"message": APPLE}).text
    assert served.http.post(
        f"{RUN}?mode=sync", json={"message": "x"}, headers={"X-API-Key": "k~credit-ceiling"}
    ).json()["is_partial"]
    assert served.http.get("/_mock/sandboxes/default/findings").json()["passed"]
    assert served.http.get("/_mock/").status_code == 200
    run(venv / "bin/mockserver", "init", cwd=tmp_path)
