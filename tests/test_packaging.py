"""Installed from a wheel or a git URL, alone or beside an app's own pins, it works from any directory."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest
import yaml

from tests.support import APPLE, ROOT, RUN

SOURCES = ("mockserver", "fixtures", "scenarios", "hatch_build.py", "pyproject.toml", "README.md", "LICENSE")
AN_APPS_PINS = ("fastapi==0.115.12", "uvicorn==0.34.0", "click==8.1.8", "httpx==0.27.2", "pytest==8.4.0")
UV = (sys.executable, "-m", "uv")
# Installing needs the certificate authorities that conftest.py takes away from the other tests.
AS_STARTED = dict(os.environ)


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=AS_STARTED, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def wheel_of(source):
    run(sys.executable, "-m", "build", "--no-isolation", source)
    [wheel] = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {f"mockserver/{name}" for name in files_in(source / "mockserver")} <= set(archive.namelist())
        as_json, as_yaml = (archive.read(f"mockserver/contract/openapi.{kind}") for kind in ("json", "yaml"))
        assert json.loads(as_json) == yaml.load(as_yaml, yaml.CSafeLoader)
    return wheel


def git_url_of(source, git):
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(git, *settings, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(
    ("way", "beside"), [("wheel", AN_APPS_PINS), ("git", ("-c", ROOT / "constraints.txt"))], ids=["wheel", "git"]
)
def test_a_clean_install(tmp_path, spawn, need_program, way, beside):
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source / name)
    target = wheel_of(source) if way == "wheel" else git_url_of(source, need_program("git"))
    run(*UV, "venv", "--python", sys.executable, venv)
    run(*UV, "pip", "install", "--python", venv, *beside, target)
    shutil.rmtree(source)

    served = spawn("serve", command=[venv / "bin/mockserver"], env={"PYTHONPATH": ""})
    assert "$89.5 billion" in served.http.post(f"{RUN}?mode=sync", json={"message": APPLE}).text
    assert served.http.post(
        f"{RUN}?mode=sync", json={"message": "x"}, headers={"X-API-Key": "k~credit-ceiling"}
    ).json()["is_partial"]
    assert served.http.get("/_mock/sandboxes/default/findings").json()["passed"]
    assert served.http.get("/_mock/").status_code == 200

    with pytest.raises(httpx.TransportError):
        served.http.post(RUN, json={"message": "x"}, headers={"X-API-Key": "k~lost-reply"})
    served.http.headers["X-API-Key"] = "k~stream-drop"
    stream = served.http.post(RUN, json={"message": "x"}).json()["_links"]["stream"]
    with pytest.raises(httpx.TransportError):
        served.http.get(stream)
    assert served.stop()[1] == ""
    run(venv / "bin/mockserver", "init", cwd=tmp_path)
