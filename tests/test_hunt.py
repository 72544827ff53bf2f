"""`mockserver hunt` on real commands. test_reports.py has what needs none."""

import json
import os
import pty
import shlex
import signal
import socket
import subprocess
import sys
from xml.etree import ElementTree

import httpx
import psutil
import pytest
import yaml

from mockserver import MockServer
from tests.commands import python
from tests.support import COMMAND, CREDITS, code_blocks, environment, invoke

# It retries once, and one of its bugs is in the code that only the retry runs. With its timeout, no case hangs.
CLIENT = """
import socket; socket.setdefaulttimeout(2)
reply = call("GET", GRAPH + "/credits")
if reply == 500:
    reply = call("GET", GRAPH + "/credits")
    if reply == 401:
        reply["detail"]
if reply == 503:
    reply["retry_after"]
need(reply)
"""
QUICKLY = ("--dialect", "service", "--jobs", "auto")


def ids(text):
    return {bug["id"] for bug in json.loads(text)["bugs"]}


@pytest.fixture(scope="module")
def hunted(tmp_path_factory):
    """One whole hunt, with every report, that accepts what it finds."""
    folder = tmp_path_factory.mktemp("hunt")
    reports = ["--format", "json", "--output", "out.json", "--junit", "out.xml", "--html", "out.html"]
    files = ["--save", "bugs", "--accepted", "known.yaml", "--update-accepted"]
    done = invoke("hunt", *QUICKLY, *files, *reports, *python(CLIENT), cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder, json.loads((folder / "out.json").read_text()), done


@pytest.mark.slow
def test_a_bug_in_recovery_code_is_found_saved_and_replayed(hunted):
    folder, report, _ = hunted
    [bug] = [bug for bug in report["bugs"] if len(bug["scenario"]["faults"]) == 2]
    assert bug["client"] == "GET .../credits (500), then GET .../credits (401), then exit code 1."
    again = invoke(*shlex.split(bug["replay"])[1:], cwd=folder)
    assert (again.returncode, bug["id"] in again.stdout) == (1, True)
    with MockServer(folder / bug["file"]) as mock:
        replies = [httpx.get(mock.url + CREDITS, headers=mock.headers) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [500, 401, 200]


@pytest.mark.slow
def test_the_files_agree(hunted):
    folder, report, done = hunted
    found = {bug["id"] for bug in report["bugs"]}
    assert (report["complete"], len(found)) == (True, 2)
    assert f"Found 2 bugs in {report['cases']} cases: 0 new, 2 accepted." in done.stdout
    assert found < {case.get("name") for case in ElementTree.parse(folder / "out.xml").iter("testcase")}
    assert found == {entry["id"] for entry in yaml.safe_load((folder / "known.yaml").read_text())["bugs"]}
    assert all(name in (folder / "out.html").read_text() for name in found)


@pytest.mark.slow
def test_a_replay_plays_each_file_and_folder_in_its_own_world(hunted):
    folder, report, _ = hunted
    other = json.dumps({"seed": 3, "dialect": "service", "faults": [{"route": "credits", "status": 429}]})
    done = invoke(
        "hunt", *QUICKLY, "--replay", "bugs", "--replay", other, "--format", "json", *python(CLIENT), cwd=folder
    )
    assert (done.returncode, json.loads(done.stdout)["cases"], ids(done.stdout)) == (1, 3, ids(json.dumps(report)))


@pytest.mark.slow
def test_the_recipe_for_ci_fails_only_on_a_new_bug_in_whichever_shard(hunted, tmp_path):
    folder, report, _ = hunted
    known = yaml.safe_load((folder / "known.yaml").read_text())
    new = known["bugs"].pop()["id"]
    (tmp_path / "known-bugs.yaml").write_text(json.dumps(known))
    job = yaml.safe_load(code_blocks("docs/ci.md", "yml")[1])["jobs"]["hunt"]
    [line] = [step["run"] for step in job["steps"] if step.get("run", "").startswith("mockserver")]
    annotations, shards = [], []
    for shard in job["strategy"]["matrix"]["shard"]:
        words = shlex.split(line.replace("${{ matrix.shard }}", str(shard)).partition(" -- ")[0])[1:]
        env = {"GITHUB_STEP_SUMMARY": "summary.md", "MOCKSERVER_DIALECT": "service"}
        done = invoke(*words, *python(CLIENT), cwd=tmp_path, env=env)
        annotations += [each.split("::")[1] for each in done.stdout.splitlines() if each.startswith("::")]
        assert done.returncode == ("::error" in done.stdout), done.stderr
        shards.append(int(done.stdout.rpartition(" in ")[2].split()[0]))
    assert set(annotations) == {f"error title={new}"}
    assert max(shards) < report["cases"] <= sum(shards)
    summary = (tmp_path / "summary.md").read_text()
    assert f"New: `{new}`" in summary and f"Accepted: `{known['bugs'][0]['id']}`" in summary


@pytest.mark.slow
def test_fail_fast_goes_on_past_an_accepted_bug(hunted, tmp_path):
    early, late = sorted(hunted[1]["bugs"], key=lambda bug: len(bug["scenario"]["faults"]))
    (tmp_path / "known.yaml").write_text(f"bugs: [id: {early['id']}]")
    done = invoke(
        "hunt", "--dialect", "service", "--fail-fast", "--accepted", "known.yaml", *python(CLIENT), cwd=tmp_path
    )
    assert (done.returncode, f"id       {late['id']}" in done.stdout) == (1, True)


def test_a_key_with_a_suffix_is_hunted_on_the_chosen_route_only(tmp_path):
    source = "call('GET', '/v1/graphs', suffix='~step-limit~a')['graphs']\n"
    source += "call('GET', GRAPH + '/credits', suffix='~step-limit~a')['current_balance']"
    flags = ["--skip-route", "getGraphs", "--fail-fast", "--no-shortcuts", "--save", ".", "--format", "json"]
    [bug] = json.loads(invoke("hunt", "--dialect", "service", *flags, *python(source), cwd=tmp_path).stdout)["bugs"]
    saved = yaml.safe_load((tmp_path / bug["file"]).read_text())
    assert (saved["faults"][0]["route"], saved["use"]) == ("getCreditSummary", ["step-limit"])


def test_a_route_of_the_users_own_schema_is_hunted_and_its_bug_replays(tmp_path):
    (tmp_path / "api.yaml").write_text(
        "openapi: 3.1.0\ninfo: {title: x, version: '1'}\npaths: {/v1/pets: {get: {operationId: listPets, responses: "
        "{'200': {description: x, content: {application/json: {schema: {type: object}}}}}}}}"
    )
    command = python("call('GET', '/v1/graphs')['graphs']\nlen(call('GET', '/v1/pets'))")
    flags = ["--openapi", "api.yaml", "--only-route", "listPets", "--fail-fast", "--format", "json", "--save", "bugs"]
    [bug] = json.loads(invoke("hunt", "--dialect", "service", *flags, *command, cwd=tmp_path).stdout)["bugs"]
    again = invoke(*shlex.split(bug["replay"])[1:], cwd=tmp_path)
    assert (bug["scenario"]["faults"][0]["route"], again.returncode, bug["id"] in again.stdout) == ("listPets", 1, True)


def test_time_that_runs_out_is_said_first_and_can_fail_the_hunt():
    done = invoke("hunt", "--max-time", "0.5", "--require-complete", *python("time.sleep(600)"))
    assert (done.returncode, done.stderr.startswith("Incomplete: --max-time stopped the hunt")) == (3, True)


# It answers 502 on a failure. Its bug is that it takes a 503 for an empty account.
SERVICE = """
import json, sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Balance(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            mock = HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=0.5)
            mock.request("GET", sys.argv[2], headers={"X-API-Key": "rfs_mock_admin"})
            reply = mock.getresponse()
            status, text = 200, f"Balance {0 if reply.status == 503 else json.load(reply)['current_balance']}"
        except Exception:
            status, text = 502, ""
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

server = ThreadingHTTPServer(("127.0.0.1", 0), Balance)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.mark.slow
def test_a_running_service_is_hunted_through_a_fixed_port(need_program):
    need_program("curl")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-c", SERVICE, str(port), CREDITS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as service:
        try:
            curl = ["--", "curl", "-sf", f"127.0.0.1:{service.stdout.readline().strip()}/balance"]
            checked = invoke("run", "--port", port, "--dialect", "both", *curl)
            done = invoke("hunt", "--port", port, *QUICKLY, "--no-pairs", "--format", "json", *curl)
        finally:
            service.kill()
    assert (checked.returncode, checked.stdout.count("Balance")) == (0, 2)
    report = json.loads(done.stdout)
    assert (report["complete"], "balance" in report["followed"][0]) == (True, True)
    assert {fault["status"] for bug in report["bugs"] for fault in bug["scenario"]["faults"]} == {503}
    assert all(f"--port {port} " in bug["replay"] for bug in report["bugs"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["--", "no-such-program"], "Can't run no-such-program"),
        (python("pass"), "nothing to try faults on"),
        (python("ask(); sys.exit('my \\x1b reason')"), "when nothing goes wrong.\n  | my \\x1b"),
        (python("ask(); os.path.exists('a') and call('GET', '/v1/graphs'); open('a', 'w')"), "different requests"),
        (["--", "yes"], "printed more than 32 MiB"),
        # Only one dialect's baseline is slow, as on a busy machine, and the dialect is not to blame.
        (
            ["--timeout", "2", *python("ask(); time.sleep(600 * (os.environ['MOCKSERVER_DIALECT'] == 'service'))")],
            "raise --timeout",
        ),
    ],
)
def test_a_command_that_cannot_be_hunted_gets_a_message(command, words, tmp_path):
    done = invoke("hunt", "--accepted", "known.yaml", "--update-accepted", *command, cwd=tmp_path)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr
    assert not (tmp_path / "known.yaml").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--timeout", "soon"], "not a duration"),
        (["--gave-up", "("], "not a regular expression"),
        (["--jobs", "0"], "not auto, or a number"),
        (["--ignore", "crsh"], 'Did you mean "crash"'),
        (["--shard", "0/2"], "They count from 1"),
        (["--only-route", "/v1/graphs"], "There is no route"),
        (["--update-accepted"], "needs --accepted"),
        (["--accepted", "missing.yaml"], "missing.yaml: can't be read"),
        (["--replay", '{"faults": [{"do": "explode"}]}'], "explode"),
        (["--replay", "{"], "not JSON"),
        (["--replay", "empty.yaml"], "empty.yaml: it holds nothing to replay"),
        (["--replay", "folder"], "holds no scenario file"),
        (["--save", "empty.yaml/bugs"], "can't be written"),
    ],
)
def test_a_bad_option_gets_a_message_before_the_command_runs(flags, words, tmp_path):
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "folder").mkdir()
    done = invoke("hunt", *flags, "--", "no-such-program", cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_mistake_in_the_baselines_traffic_is_the_bug():
    done = invoke("hunt", *python("ask(enable_rag=None)"))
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
    assert invoke("hunt", "--dialect", "service", "--", "sh", "-c", script, cwd=tmp_path).returncode == 2
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_ctrl_c_reports_and_saves_what_was_found(tmp_path):
    # It crashes on the first fault, and at a later one tells the test that it is time.
    source = (
        "reply = call('GET', '/v1/graphs')\nif reply == 503: open('now', 'w').close(); time.sleep(600)\nreply['graphs']"
    )
    os.mkfifo(tmp_path / "now")
    terminal, screen = pty.openpty()
    command = [*COMMAND, "hunt", "--dialect", "service", "--no-shortcuts", "--save", "bugs", *python(source)]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, stderr=screen) as process:
        (tmp_path / "now").read_text()
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        report = process.communicate(timeout=60)[0].decode()
    assert (process.returncode, report.startswith("Incomplete: a signal"), "Bug 1: crash" in report) == (
        130,
        True,
        True,
    )
    assert list((tmp_path / "bugs").glob("crash-*.yaml"))
    assert children and not any(is_running(child.pid) for child in children)
    assert b"Hunting" in os.read(terminal, 4096)
    os.close(terminal)
    os.close(screen)
