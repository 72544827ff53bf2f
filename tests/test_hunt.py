"""`mockserver hunt`: the search, its reports, and commands that can't be hunted."""

import json
import os
import pty
import shlex
import signal
import subprocess
from xml.etree import ElementTree

import httpx
import psutil
import pytest

from mockserver import MockServer
from tests.commands import python
from tests.support import COMMAND, CREDITS, cli, environment

# It retries once, and its bug is in the code that only the retry runs. It has a timeout, so that no case hangs.
RECOVERS_BADLY = """
import socket; socket.setdefaulttimeout(2)
reply = call("GET", GRAPH + "/credits")
if reply == 500:
    print("\\x1b[2J<script>alert(1)</script>", file=sys.stderr)
    reply = call("GET", GRAPH + "/credits")
    if reply == 401:
        sys.exit(0)
need(reply)
"""
CRASHES_ON_A_RETRY = RECOVERS_BADLY.replace("sys.exit(0)", "reply['detail']")


@pytest.fixture(scope="module")
def hunted(tmp_path_factory):
    """One whole hunt, with every report."""
    folder = tmp_path_factory.mktemp("hunt")
    reports = ["--format", "json", "--output", "out.json", "--junit", "out.xml", "--html", "out.html"]
    flags = ["--dialect", "service", "--jobs", 2, "--save", "bugs", *reports]
    return folder, flags, cli("hunt", *flags, *python(CRASHES_ON_A_RETRY), cwd=folder)


def test_a_bug_in_recovery_code_is_found_shrunk_saved_and_replayed(hunted):
    folder, _, done = hunted
    [bug] = json.loads((folder / "out.json").read_text())["bugs"]
    assert (done.returncode, bug["rule"]) == (1, "crash")
    assert [(fault["nth"], fault["status"]) for fault in bug["scenario"]["faults"]] == [(1, 500), (2, 401)]
    assert bug["client"] == "GET .../credits (500), then GET .../credits (401), then exit code 1."

    again = cli(*shlex.split(bug["replay"])[1:], cwd=folder)
    assert (again.returncode, bug["user"] in again.stdout) == (1, True)
    assert (
        cli("hunt", "--replay", bug["file"], *python(RECOVERS_BADLY.replace("0)\n", "1)\n")), cwd=folder).returncode
        == 0
    )
    with MockServer(folder / bug["file"]) as mock:
        replies = [httpx.get(mock.url + CREDITS, headers=mock.headers) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [500, 401, 200]


def test_the_reports_agree_and_keep_a_clients_output_as_text(hunted):
    folder, _, done = hunted
    report, suite = json.loads((folder / "out.json").read_text()), ElementTree.parse(folder / "out.xml").getroot()
    assert f"Found 1 bug in {report['cases']} cases." in done.stdout
    assert (suite.get("failures"), int(suite.get("tests")), report["untried"]) == ("1", report["cases"], 0)
    page = (folder / "out.html").read_text()
    assert ("&lt;script&gt;alert(1)" in page, "<script" in page, "\x1b" in page + done.stdout) == (True, False, False)


def test_the_same_command_gives_the_same_report_with_any_number_of_jobs(hunted, tmp_path):
    folder, flags, done = hunted
    again = cli("hunt", *flags, "--jobs", 3, *python(CRASHES_ON_A_RETRY), cwd=tmp_path)
    assert again.stdout == done.stdout
    assert all((tmp_path / name).read_text() == (folder / name).read_text() for name in ("out.json", "out.xml"))


def test_a_variation_is_shrunk_to_the_field_that_matters():
    source = "print(len(need(call('GET', GRAPH + '/audit/mutations?limit=200'))['entries'][0]['user_id']))"
    [bug] = json.loads(cli("hunt", "--fail-fast", "--format", "json", *python(source)).stdout)["bugs"]
    assert (bug["rule"], bug["scenario"]["faults"][0]["fields"]) == ("brittle", ["user_id"])


def test_time_that_runs_out_leaves_a_list_of_what_was_not_tried():
    done = cli(
        "hunt", "--max-time", "4", "--format", "json", *python("time.sleep(0.3); need(call('GET', '/v1/graphs'))")
    )
    report = json.loads(done.stdout)
    assert (report["stopped_by"], report["untried_by_route"]) == ("--max-time", {"getGraphs": report["untried"]})


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["--", "no-such-program"], "Can't run no-such-program"),
        (python("pass"), "nothing to try faults on"),
        (
            python("ask(); sys.exit('my \\x1b reason')"),
            "exit code 1). It must succeed when nothing goes wrong.\n  | my \\x1b",
        ),
        (
            python("ask(); os.path.exists('seen') and call('GET', '/v1/graphs'); open('seen', 'w')"),
            "different requests",
        ),
        (["--", "yes"], "printed more than 32 MiB"),
        (["--timeout", "0.5", *python("time.sleep(600)")], "raise --timeout"),
        (["--timeout", "soon", *python("ask()")], "not a duration"),
        (["--gave-up", "(", *python("ask()")], "not a regular expression"),
        (["--ignore", "crsh", *python("ask()")], 'Did you mean "crash"'),
        (["--replay", '{"faults": [{"do": "explode"}]}', *python("ask()")], "explode"),
        (["--replay", "{", *python("ask()")], "not JSON"),
        (["--save", "/dev/null/bugs", *python("ask()")], "can't be written"),
    ],
)
def test_a_command_that_cannot_be_hunted_gets_a_message(command, words, tmp_path):
    done = cli("hunt", *command, cwd=tmp_path)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_a_mistake_in_the_baselines_traffic_is_the_bug():
    done = cli("hunt", *python("ask(enable_rag=None)"))
    assert (done.returncode, done.stdout.startswith("Bug 1: request-schema")) == (1, True), done.stdout


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("wrapper", ["setsid", "timeout 600"])
def test_no_process_outlives_its_case(wrapper, tmp_path, need_program):
    need_program(wrapper.split()[0])
    script = f"mkfifo ready; {wrapper} sh -c 'echo $$ > pid; echo > ready; exec sleep 600' & read line < ready"
    assert cli("hunt", "--", "sh", "-c", script, cwd=tmp_path).returncode == 2
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_ctrl_c_reports_and_saves_what_was_found(tmp_path):
    # It crashes on the first fault, and at a later one tells the test that it is time.
    source = (
        "reply = call('GET', '/v1/graphs')\nif reply == 503: open('now', 'w').close(); time.sleep(600)\nreply['graphs']"
    )
    os.mkfifo(tmp_path / "now")
    terminal, screen = pty.openpty()
    command = [*COMMAND, "hunt", "--save", "bugs", *python(source)]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, stderr=screen) as process:
        (tmp_path / "now").read_text()
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        report = process.communicate(timeout=60)[0].decode()
    assert (process.returncode, "Bug 1: crash" in report, report.startswith("Incomplete: a signal")) == (130, True, True)
    assert list((tmp_path / "bugs").glob("crash-*.yaml"))
    assert children and not any(is_running(child.pid) for child in children)
    assert b"Hunting" in os.read(terminal, 4096)
    os.close(terminal)
    os.close(screen)
