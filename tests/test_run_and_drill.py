import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from tests.support import COMMAND, RUN, cli, environment

PRELUDE = f"""
import json, os, subprocess, sys, urllib.request
def ask(suffix="", query="?mode=sync", **body):
    headers = {{"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"] + suffix, "Content-Type": "application/json"}}
    request = urllib.request.Request(
        os.environ["ROBOSYSTEMS_API_URL"] + "{RUN}" + query, json.dumps({{"message": "x", **body}}).encode(), headers
    )
    try:
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(request))
    except urllib.error.HTTPError as error:
        return error.code
"""


def python(source):
    return ["--", sys.executable, "-c", PRELUDE + source]


def test_output_passes_through_and_each_dialect_gets_a_turn():
    source = (
        "print(os.environ['MOCKSERVER_SCENARIO'], ask()['operator_used'], input()); print('warned', file=sys.stderr)"
    )
    done = cli(
        "run",
        "--scenario",
        "step-limit",
        "--dialect",
        "both",
        *python(source.replace("input()", "sys.stdin.read()")),
        input="typed",
    )
    assert (done.returncode, done.stdout) == (0, "step-limit analyst typed\nstep-limit Analyst Operator \n")
    assert done.stderr.count("warned") == 2
    assert "Passed: 2 requests checked" in done.stderr


@pytest.mark.parametrize(
    ("flags", "source", "exit_code"),
    [
        ([], "ask('~step-limit~a', stream=None)", 1),
        ([], "ask(stream=None); sys.exit(7)", 7),
        ([], "ask(); os.kill(os.getpid(), 9)", 137),
        ([], "pass", 1),
        ([], "ask(query='')", 0),
        (["--strict"], "ask(query='')", 1),
        (["--ignore", "request-schema"], "ask(stream=None)", 0),
    ],
)
def test_exit_codes(flags, source, exit_code):
    assert cli("run", *flags, *python(source)).returncode == exit_code


def test_traffic_that_a_reset_cleared_is_checked_too(tmp_path):
    reset = "urllib.request.urlopen(os.environ['ROBOSYSTEMS_API_URL'] + '/_mock/sandboxes/default/reset', b'')"
    done = cli("run", "--format", "json", "--output", tmp_path / "out.json", *python(f"ask(stream=None); {reset}"))
    assert (done.returncode, json.loads((tmp_path / "out.json").read_text())["findings"][0]["pointer"]) == (
        1,
        "/stream",
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signals_reach_the_command(number):
    source = f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [{number}]); ask(); print(flush=True)"
    source += f"; signal.sigwait([{number}]); sys.exit(42)"
    command = [*COMMAND, "run", "--dialect", "both", *python(source)]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert b"1 request checked" in process.communicate(timeout=60)[1]
    assert process.returncode == 42


def rows(done):
    return {cells[0]: cells[1:] for line in done.stdout.split("\n\n")[0].splitlines()[1:] if (cells := line.split())}


def test_the_drill_tells_recovering_from_giving_up(tmp_path):
    only = "credit-ceiling,out-of-credits,rate-limited,slow-run"
    done = cli(
        "drill",
        "--only",
        only,
        "--junit",
        tmp_path / "out.xml",
        *python("reply = ask(); assert isinstance(reply, dict), 'no\\x1banswer'"),
    )
    assert rows(done) == {
        "credit-ceiling": ["recover", "0", "1", "1", "34.00", "ok", "-"],
        "out-of-credits": ["give", "up", "1", "1", "0", "0.00", "ok", "-"],
        "rate-limited": ["recover", "1", "1", "0", "0.00", "FAIL", "-"],
        "slow-run": ["recover", "0", "1", "1", "7.70", "FAIL", "abandoned-run"],
    }
    assert (done.returncode, "AssertionError: no\\x1banswer" in done.stdout) == (1, True)
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "2"


def test_a_hang_ends_the_command_and_its_children(tmp_path):
    source = "child = subprocess.Popen(['sleep', '600']); open('pid', 'w').write(str(child.pid)); ask()"
    done = cli(
        "drill",
        "--only",
        "no-reply,lost-reply",
        "--skip",
        "lost-reply",
        "--timeout",
        "3",
        *python(source),
        cwd=tmp_path,
    )
    assert (done.returncode, list(rows(done)), rows(done)["no-reply"][2]) == (1, ["no-reply"], "hang")
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_the_drill_takes_your_world_and_your_scenarios(tmp_path):
    (tmp_path / "world.yaml").write_text("runs: [{answer: {credits: 3}}]")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/mine.yaml").write_text("drill: gives-up\nfaults: [{skip: 1, status: 503}]")
    done = cli(
        "drill",
        "--scenario",
        "world.yaml",
        "--scenarios",
        "more",
        "--only",
        "mine",
        *python("ask(); sys.exit(ask() == 503)"),
        cwd=tmp_path,
    )
    assert (done.returncode, rows(done)) == (0, {"mine": ["give", "up", "1", "2", "1", "3.00", "ok", "-"]})
