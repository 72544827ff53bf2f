"""The npm package, packed and installed outside the checkout: the manual's examples, and whole hunts of a page."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import ROOT, code_blocks, environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

PACKAGE = ROOT / "node"


@pytest.fixture(scope="module")
def run(need_program, tmp_path_factory):
    """Runs a command in a project that has the package, the manual's examples and the package's own page tests."""
    need_program("npm")
    browser = need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    project = tmp_path_factory.mktemp("project")

    def run(*command, code=0, **variables):
        env = environment(CHROMIUM=browser, NO_COLOR="1", **variables)
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    run("npm", "pack", PACKAGE)
    tools = json.loads((PACKAGE / "package.json").read_text())["devDependencies"]
    wanted = [f"{name}@{tools[name]}" for name in ("vitest", "@playwright/test", "typescript", "@types/node")]
    (project / "package.json").write_text('{"type": "module", "private": true}')
    run("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", *project.glob("*.tgz"), *wanted)
    shutil.copytree(PACKAGE / "test/pages", project, dirs_exist_ok=True)
    for code in code_blocks(ROOT / "docs/typescript.md", "ts"):
        (project / code.split()[1]).write_text(code)
    return run


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def hunt_page(run, folder, reports, code):
    # A busy machine may need longer than the default.
    settings = {"MOCKSERVER_HUNT_REPORTS": str(reports), "MOCKSERVER_HUNT_MAX_TIME": "25m"}
    with serving(ROOT / folder) as url:
        run("npx", "playwright", "test", "web.spec", "--output", reports / "shots", code=code, APP_URL=url, **settings)
    report = json.loads(next(reports.glob("*.json")).read_text())
    assert report["complete"]
    return report


def test_the_manuals_examples_are_well_typed(run):
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023"]
    assert run("npx", "tsc", *options, "balance.test.ts", "web.spec.ts") == ""


def test_the_manuals_vitest_example_passes(run):
    assert "2 passed" in run("npx", "vitest", "run", "balance", "--testTimeout=60000")


def test_the_page_driver(run):
    with serving(PACKAGE / "test/pages") as url:
        run("npx", "playwright", "test", "driver.spec", APP_URL=url)


def test_the_old_web_app_has_these_bugs(run, tmp_path):
    found = {bug["id"] for bug in hunt_page(run, "benchmarks/corpus/web", tmp_path, code=1)["bugs"]}
    assert found >= {
        "hang-waiting-for-get-stream",
        "changed-by-reload-partial-as-whole",
        "request-storm-post-auth-refresh",
        "changed-by-reload-question-vanished",
        "hidden-run",
        "dead-end-reload",
        "left-behind",
    }
    assert any(name.startswith("crash-runs-js") for name in found)
    assert {path.name.partition(".")[0] for path in tmp_path.rglob("*.end.png")} == found


def test_the_web_example_has_none(run, tmp_path):
    assert hunt_page(run, "examples/web", tmp_path, code=0)["cases"] > 100
