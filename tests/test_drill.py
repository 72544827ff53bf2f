"""`mockserver drill`."""

import signal
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from tests.commands import python
from tests.support import COMMAND, environment, invoke


def rows(done):
    return {cells[0]: cells[1:] for line in done.stdout.split("\n\n")[0].splitlines()[1:] if (cells := line.split())}


def test_the_drill_tells_recovering_from_giving_up(tmp_path):
    only = "credit-ceiling,out-of-credits,rate-limited,slow-run"
    done = invoke(
        "drill",
        "--only",
        only,
        "--junit",
        tmp_path / "out.xml",
        *python("reply = ask(); print(reply['content'] if isinstance(reply, dict) else sys.exit('no\\x1banswer'))"),
    )
    assert rows(done) == {
        "credit-ceiling": ["recover", "0", "1", "1", "34.00", "FAIL", "partial-as-whole"],
        "out-of-credits": ["give", "up", "1", "1", "0", "0.00", "ok", "-"],
        "rate-limited": ["recover", "1", "1", "0", "0.00", "FAIL", "-"],
        "slow-run": ["recover", "1", "1", "1", "7.70", "FAIL", "crash"],
    }
    assert (done.returncode, "| no\\x1banswer" in done.stdout) == (1, True)
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "3"


def test_a_hang_ends_the_command_and_its_children(tmp_path):
    source = (
        "import subprocess; child = subprocess.Popen(['sleep', '600']); open('pid', 'w').write(str(child.pid)); ask()"
    )
    done = invoke(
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
    done = invoke(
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


def test_a_command_that_meets_no_failure_has_not_coped(tmp_path):
    only = "audit-large,credit-ceiling,not-admin,stream-drop"
    done = invoke("drill", "--only", only, "--junit", tmp_path / "out.xml", *python("call('GET', '/v1/status')"))
    assert (done.returncode, "met none of the failures" in done.stdout) == (1, True)
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "1"


def test_a_partial_answer_is_found_beside_a_clock_and_a_process_id():
    source = "print(json.dumps({'time': time.time(), 'pid': os.getpid(), 'answer': need(ask())['content']}))"
    done = invoke(
        "drill", "--only", "credit-ceiling,step-limit", "--dialect", "both", "--jobs", "auto", *python(source)
    )
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:5]] == ["partial-as-whole"] * 4


@pytest.mark.parametrize(
    ("scenario", "path"),
    [("not-admin", "/v1/graphs/$MOCKSERVER_GRAPH_ID/audit/mutations"), ("flaky-500", "/v1/status")],
)
def test_printing_a_refusal_and_exiting_0_is_not_ok(scenario, path, need_program):
    need_program("curl")
    curl = f'curl -s -H "X-API-Key: $ROBOSYSTEMS_API_KEY" "$ROBOSYSTEMS_API_URL{path}"'
    cells = rows(invoke("drill", "--only", scenario, "--", "sh", "-c", curl))[scenario]
    assert cells[-1] == "false-success" or cells[-2] == "judged"


def test_the_usual_ways_to_pay_twice_and_to_lose_a_page():
    source = """
reply = ask()
need(reply if isinstance(reply, dict) else ask())
page = {"next_cursor": ""}
while isinstance(page, dict) and page["next_cursor"] is not None:
    page = call("GET", GRAPH + "/audit/mutations?limit=50" + (page["next_cursor"] and "&cursor=" + page["next_cursor"]))
"""
    done = invoke("drill", "--only", "gateway-timeout,audit-page-fails,gateway-html", *python(source))
    assert {name: cells[-2:] for name, cells in rows(done).items()} == {
        "gateway-timeout": ["FAIL", "duplicate-run"],
        "audit-page-fails": ["FAIL", "false-success"],
        "gateway-html": ["ok", "-"],
    }


def test_what_cannot_be_judged_is_not_ok():
    done = invoke("drill", "--only", "credit-ceiling", *python("need(ask())"))
    assert (rows(done)["credit-ceiling"][-3:], "--result" in done.stdout) == (["not", "judged", "-"], True)


def test_without_a_baseline_the_drill_goes_on():
    source = "sys.exit(ask() != 402 or os.environ['MOCKSERVER_SCENARIO'] != 'out-of-credits')"
    done = invoke("drill", "--only", "out-of-credits", *python(source))
    assert (done.returncode, "No baseline" in done.stderr) == (0, True)
    assert rows(done)["out-of-credits"][-3:] == ["not", "judged", "-"]


def test_a_drill_that_is_stopped_writes_what_it_finished(tmp_path):
    command = [*COMMAND, "drill", "--only", "out-of-credits,no-reply", "--junit", "out.xml", *python("need(ask())")]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("out-of-credits"))
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    assert process.returncode == 143
    assert {case.get("name"): [each.tag for each in case if each.tag != "system-out"] for case in cases} == {
        "out-of-credits": [],
        "no-reply": ["skipped"],
    }
