"""Settings as they really arrive: from other tools' variables, pasted, and on a terminal with an old code page."""

import json
import mimetypes
from xml.etree import ElementTree

import click
import pytest
from click.testing import CliRunner

from mockserver import MockServer
from mockserver.cli import main
from tests.support import RUN, http_client

FOREIGN = "Łódź → 売上 🙂"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings_of(command, *arguments):
    return main.get_command(click.Context(main), command).make_context(command, list(arguments)).params


@pytest.mark.parametrize(
    ("variable", "value", "name", "wanted"),
    [
        ("PORT", "tcp://10.96.0.7:8000", "port", 8000),
        ("PORT", "9000\r", "port", 9000),
        ("PORT", "\r", "port", 8000),
        ("SEED", "", "seed", None),
        ("SEED", " ", "seed", None),
        ("QUIET", "true\r", "quiet", True),
        ("QUIET", "\r", "quiet", False),
        ("SPEED", "\ufeffmanual", "speed", "manual"),
        ("DIALECT", "service\xa0", "dialect", "service"),
        ("SCENARIO", "slow-run\u200b", "scenario", "slow-run"),
        ("SCENARIO", "\r", "scenario", "default"),
        ("CONTROL_TOKEN", "secret\n", "control_token", "secret"),
        ("HAR", "\r", "har", None),
    ],
)
def test_a_variable(monkeypatch, variable, value, name, wanted):
    monkeypatch.setenv(f"MOCKSERVER_{variable}", value)
    assert settings_of("serve")[name] == wanted


def test_pasted_arguments():
    settings = settings_of("serve", "\u202astream-drop\u202c", "--seed", "7\xa0", "--har", "a.har ")
    assert (settings["scenario"], settings["seed"], settings["har"].name) == ("stream-drop", 7, "a.har ")
    assert settings_of("check", "a.har", "--ignore", "retry-storm\u200b")["ignore"] == ["retry-storm"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PORT", "http"),
        ("SPEED", '"2"'),
        ("QUIET", "loud"),
        ("HOST", "http://localhost"),
        ("SCENARIO", "stream-dorp"),
        ("SCENARIOS", "missing"),
        ("HAR", "missing/a.har"),
        ("TLS_CERT", "missing.pem"),
    ],
)
def test_an_error_names_the_variable(variable, value):
    done = CliRunner().invoke(main, ["serve"], env={f"MOCKSERVER_{variable}": value, "MOCKSERVER_SEED": "12345"})
    assert (done.exit_code, f"variable MOCKSERVER_{variable}" in done.output) == (2, True), done.output
    assert "MOCKSERVER_SEED" not in done.output


def test_an_error_names_the_flag_that_outranked_a_variable():
    done = CliRunner().invoke(main, ["serve", "--port", "http"], env={"MOCKSERVER_PORT": "9000"})
    assert ("'--port'" in done.output, "MOCKSERVER_PORT" in done.output) == (True, False)


@pytest.fixture
def foreign_files(tmp_path, api):
    for name in ("foreign.yaml", "売上.yml"):
        (tmp_path / name).write_text(f"description: {FOREIGN}", "utf-8")
    (tmp_path / "bad.txt").write_text(f"{FOREIGN}: 1", "utf-8")
    api.sync(**{FOREIGN: 1})
    (tmp_path / "a.har").write_text(json.dumps(api.mock.har()))


@pytest.mark.parametrize("code_page", ["cp1252", "cp437", "shift_jis"])
@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("list --scenarios .", 0),
        ("show foreign --scenarios .", 0),
        ("validate 売上.yml", 0),
        ("validate ./bad.txt", 1),
        ("init Łódź-売上.yaml", 0),
        ("check a.har --strict", 1),
    ],
)
def test_every_command_prints_on_any_code_page(foreign_files, code_page, command, exit_code):
    done = CliRunner(charset=code_page).invoke(main, command.split(), catch_exceptions=False)
    assert done.exit_code == exit_code
    assert any(form in done.stdout_bytes for form in (rb"\u58f2", "売".encode(), "売".encode("shift_jis")))


def test_reports_for_programs_are_utf_8_on_any_code_page(foreign_files):
    def report(form):
        return CliRunner(charset="cp1252").invoke(main, ["check", "a.har", "--strict", "--format", form]).stdout_bytes

    assert FOREIGN in json.loads(report("json"))["findings"][0]["pointer"]
    assert FOREIGN in ElementTree.tostring(ElementTree.fromstring(report("junit")), "unicode")


def test_the_request_log_on_an_old_code_page(spawn):
    served = spawn("serve", env={"PYTHONIOENCODING": "cp1252"})
    served.http.post(f"{RUN}/売上", json={"message": "x"})
    assert r"\u58f2\u4e0a" in served.read_until("404 ")


def test_the_inspector_is_typed_whatever_the_windows_registry_says():
    usual = {suffix: mimetypes.guess_type(f"a{suffix}")[0] for suffix in (".js", ".css", ".html", ".svg")}
    try:
        for suffix in usual:
            mimetypes.add_type("text/plain", suffix)
        with MockServer() as mock, http_client(f"{mock.url}/_mock") as http:
            paths = ("/static/main.js", "/static/styles/base.css", "/", "/static/favicon.svg")
            types = [http.get(path).headers["content-type"].partition(";")[0] for path in paths]
    finally:
        for suffix, media_type in usual.items():
            mimetypes.add_type(media_type, suffix)
    assert types == ["text/javascript", "text/css", "text/html", "image/svg+xml"]
