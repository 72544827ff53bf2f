"""`mockserver run`."""

import json
import signal
import subprocess
import sys

import pytest

from mockserver.drivers.environment import VARIABLES
from tests.commands import python
from tests.support import COMMAND, cli, environment, invoke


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
    assert invoke("run", *flags, *python(source)).returncode == exit_code


def test_traffic_that_a_reset_cleared_is_checked_too(tmp_path):
    reset = "need(call('POST', '/_mock/sandboxes/default/reset'))"
    done = invoke("run", "--format", "json", "--output", tmp_path / "out.json", *python(f"ask(stream=None); {reset}"))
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


def test_a_signal_in_the_first_dialect_is_no_pass():
    source = "import signal; signal.signal(15, lambda *_: sys.exit(0)); ask(); print(flush=True); signal.pause()"
    command = [*COMMAND, "run", "--dialect", "both", *python(source)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        report = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, "Passed" in report, "A signal interrupted" in report) == (143, False, True)


def test_a_rule_can_be_switched_on():
    client = python("call('GET', GRAPH + '/audit/mutations?limit=1')")
    assert invoke("run", "--strict", *client).returncode == 0
    done = invoke("run", "--strict", "--enable", "unfinished-walk", *client)
    assert (done.returncode, "unfinished-walk" in done.stderr) == (1, True)


def test_help_lists_every_variable_that_is_set():
    source = "print(*os.environ)"
    given = set(invoke("run", "--tls", *python(source), env={"LC_ALL": "C.UTF-8"}).stdout.split())
    inherited = set(environment(LC_ALL="")) - set(VARIABLES)
    assert given - inherited == set(VARIABLES)
    assert set(VARIABLES) <= set(invoke("run", "--help").stdout.split())


def test_with_tls_the_command_trusts_the_mock_and_no_proxy_takes_its_requests():
    source = """
import httpx, os
url = os.environ["ROBOSYSTEMS_API_URL"]
print(url[:5], httpx.get(url + "/v1/graphs", headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}).status_code)
"""
    proxied = {"https_proxy": "http://127.0.0.1:9", "no_proxy": "", "NO_PROXY": ""}
    done = invoke("run", "--tls", "--strict", "--", sys.executable, "-c", source, env=proxied)
    assert (done.returncode, done.stdout) == (0, "https 200\n"), done.stderr


def test_the_plugins_traffic_counts(tmp_path):
    (tmp_path / "test_it.py").write_text(
        """
import httpx

def test_it(mockserver):
    url = f"{mockserver.url}/v1/graphs/{mockserver.graph_id}/operator?mode=sync"
    reply = httpx.post(url, json={"message": "x", "maxCredits": 1}, headers=mockserver.headers)
    assert reply.json()["operator_used"] == "Analyst Operator"
"""
    )
    suite = [sys.executable, "-m", "pytest", "-p", "no:schemathesis"]
    proxied = {"http_proxy": "http://127.0.0.1:9", "no_proxy": "", "NO_PROXY": ""}
    done = invoke("run", "--dialect", "service", "--strict", "--", *suite, cwd=tmp_path, env=proxied)
    assert (done.returncode, "1 passed" in done.stdout) == (1, True), done.stdout
    assert ("1 request checked" in done.stderr, "maxCredits" in done.stderr) == (True, True), done.stderr


def test_a_timeout_ends_the_command_and_all_that_it_started():
    # The inner `sleep` holds our pipes, so this returns only if it was ended too.
    done = cli("run", "--timeout", "0.3", "--", "sh", "-c", "sleep 600; true", env={"MOCKSERVER_PORT": "not for run"})
    assert (done.returncode, "ended after 0.3 s" in done.stderr) == (124, True)
