"""The outcome rules. Each is shown on a client with the bug, and on its nearest correct neighbour."""

import json

import pytest

from mockserver.drivers.crashes import find_crash
from tests.commands import python
from tests.support import cli

ANSWER = """
reply = need(ask())
if "_links" in reply:
    links = reply["_links"]
    while (status := call("GET", links["status"])) and status != 401 and status["status"] in ("pending", "running"):
        pass
    if status == 401:
        call("DELETE", links["cancel"])
    reply = need(status)["result"]
"""
WALK = """
cursor, failures = "", 0
while cursor is not None:
    page = call("GET", GRAPH + "/audit/mutations?limit=50" + (cursor and "&cursor=" + cursor))
    if isinstance(page, int):
        %s
    print(*(entry["id"] for entry in page["entries"]), sep="\\n")
    cursor = page["next_cursor"]
"""
STREAM = """
import codecs
links = need(ask(query=""))["_links"]
reply, seen, text = send("GET", links["stream"] + "?from_sequence=1"), 0, ""
decoder = codecs.getincrementaldecoder("utf-8")()
while chunk := reply.read1():
    text += %s
for event in (json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")):
    if %s:
        seen = event["sequence_number"]
        print(event["result"]["content"] if "result" in event else event.get("message"))
"""
WELL_DECODED, NEW_EVENT = "decoder.decode(chunk)", "event.get('sequence_number', 0) > seen"
POLLED_ANSWER = "print(call('GET', links['status'])['result']['content'])"
NOISY = "print(time.time(), os.getpid(), os.urandom(3).hex() + 'x', file=sys.stderr)\n"
FLAGS = "reply['metadata']['hit_credit_ceiling']"
RUN, PAGE_2 = {"route": "run", "nth": 1}, {"route": "audit", "nth": 2, "status": 500}
FRAMES = {"route": "stream", "after_events": 1}

# A rule, its faults, the client with the bug, and the client without it.
CASES = {
    "refusal": ("false-success", [{**RUN, "status": 402}], "ask()", "need(ask())"),
    "failed run": (
        "false-success",
        [{**RUN, "outcome": "fail"}],
        "print(ask()['content'])",
        "sys.exit(bool(ask().get('error_details')))",
    ),
    "short walk": ("false-success", [PAGE_2], WALK % "break", WALK % "continue"),
    "repeated page": ("changed-result", [PAGE_2], WALK % "cursor = ''; continue", WALK % "sys.exit(1)"),
    "repeated progress": (
        "changed-result",
        [{**FRAMES, "do": "duplicate"}],
        STREAM % (WELL_DECODED, "'progress_percent' in event"),
        STREAM % (WELL_DECODED, NEW_EVENT),
    ),
    "partial": (
        "partial-as-whole",
        [{**RUN, "outcome": "ceiling"}],
        NOISY + "reply = ask(); print(json.dumps([reply['content'][:30], reply.get('is_partial')]))",
        NOISY + f"reply = ask(); print(json.dumps([reply['content'][:30], {FLAGS}]))",
    ),
    "split character": (
        "garbled-text",
        [{**FRAMES, "do": "split"}],
        STREAM % ("chunk.decode(errors='replace')", NEW_EVENT),
        STREAM % (WELL_DECODED, NEW_EVENT),
    ),
    "split event": (
        "brittle",
        [{**FRAMES, "do": "split"}],
        STREAM % ("chunk.decode() if chunk.startswith(b'event') and chunk.endswith(b'\\r\\n\\r\\n') else ''", NEW_EVENT)
        + POLLED_ANSWER,
        STREAM % (WELL_DECODED, NEW_EVENT) + POLLED_ANSWER,
    ),
    "202": ("brittle", [{**RUN, "outcome": "slow"}], "print(ask()['content'])", ANSWER + "print(reply['content'])"),
    "null": (
        "brittle",
        [{**RUN, "do": "nullify"}],
        "print(len(ask()['metadata']))",
        "print(len(ask()['metadata'] or {}))",
    ),
    "refusal after a 202": (
        "crash",
        [{**RUN, "outcome": "slow"}, {"route": "status", "status": 401}],
        ANSWER.replace("need(status)", "status"),
        ANSWER,
    ),
    "logged traceback": (
        "crash",
        [{**RUN, "status": 500}],
        "ask()['content']",
        "import logging\ndef main():\n try: ask()['content']\n except TypeError: logging.exception('No'); exit(1)"
        "\nexit = sys.exit\nmain()",
    ),
}


def replay(faults, source, *flags):
    case = json.dumps({"dialect": "service", "faults": faults})
    done = cli("hunt", "--replay", case, "--format", "json", *flags, *python(source))
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def rules(report):
    return [bug["rule"] for bug in report["bugs"]]


@pytest.mark.parametrize(("rule", "faults", "wrong", "right"), CASES.values(), ids=CASES)
def test_a_bug_is_blamed_and_its_mend_is_not(rule, faults, wrong, right):
    assert rules(replay(faults, wrong)) == [rule]
    assert rules(replay(faults, right)) == []


@pytest.mark.parametrize(
    ("fault", "doing"),
    [({"do": "hang"}, "waiting for the reply to POST"), ({"outcome": "hold"}, "polling GET /v1/operations")],
)
def test_a_hang_says_what_it_was_doing(fault, doing):
    source = ANSWER.replace("pass", "time.sleep(0.01)")
    [bug] = replay([{**RUN, **fault}], source, "--timeout", "3")["bugs"]
    assert (bug["rule"], doing in bug["user"]) == ("hang", True), bug


def test_a_command_may_give_up_in_words():
    source = "print('Sorry.' if ask() == 402 else 'Done.')"
    assert rules(replay([{**RUN, "status": 402}], source, "--gave-up", "^Sorry")) == []


def test_an_answer_in_a_file_is_judged_only_if_the_file_is_named():
    source = "open(os.environ['MOCKSERVER_CASE_DIR'] + '/out.txt', 'w').write(ask()['content'])"
    faults = [{**RUN, "outcome": "step_limit"}]
    unnamed = replay(faults, source)
    assert (rules(unnamed), "--result" in unnamed["not_judged"][0]) == ([], True)
    assert rules(replay(faults, source, "--result", "*.txt")) == ["partial-as-whole"]


@pytest.mark.parametrize(
    "output",
    [
        "file:///app.mjs:3\n  x.y;\n    ^\n\nTypeError: boom\n    at file:///app.mjs:3:5\n\nNode.js v20.18.0\n",
        'Exception in thread "main" java.lang.IllegalStateException: boom\n\tat Main.main(Main.java:3)\n',
        "panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n",
        "Unhandled exception. System.Exception: boom\n   at Program.Main()\n",
        "app.rb:3:in `ask': boom (RuntimeError)\n\tfrom app.rb:9:in `<main>'\n",
    ],
    ids=["Node", "JVM", "Go", ".NET", "Ruby"],
)
def test_each_runtimes_uncaught_exception_is_a_crash(output):
    assert "boom" in find_crash(1, output).error
    assert find_crash(1, "Error: boom\n    at ask (file:///app.mjs:3:5)\n") is None
