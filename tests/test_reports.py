"""The gate, the reports and the saved files, on results that no client had to be run for."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from msgspec.structs import replace

from mockserver.hunt.case import Case
from mockserver.hunt.observation import Crash, Ending, Observation
from mockserver.hunt.result import Attempt, Bug, Change, HuntResult, Obstacle, Round
from mockserver.hunt.settings import Settings
from mockserver.reports.accepted import parse_accepted, read_accepted
from mockserver.reports.formats import as_json, render, step_summary
from mockserver.reports.report import Gate, HuntReport
from mockserver.reports.saved import read_saved, save
from mockserver.reports.selection import parse_routes, parse_shard
from mockserver.scenario.loader import Loader
from mockserver.scenario.merge import Overrides
from mockserver.scenario.problems import ScenarioError

FORMATS = ("text", "json", "junit", "github", "html")
FAULT = {"route": "credits", "nth": 1, "status": 500}
CASE = Case("reference", (FAULT,))
USUAL = Observation(Ending(outputs={"stdout": "Balance 25000"}))
CRASHED = Observation(Ending(1, {"stderr": "KeyError: 'x'"}, crash=Crash("KeyError: 'x'", "app.py:7")))
OLD = Bug("crash-old", "crash", "a crash", "A 500.", "It asks.", "It crashes.", "Catch it.", CASE, CRASHED, USUAL)
NEW = replace(OLD, id="crash-new", also=["A 503."])
KNOWN = [{"id": "crash-old", "reason": "Ticket 12", "dialect": "reference"}]
COPED, UNTRIED = Attempt(CASE, "A 429.", FAULT, []), Attempt(CASE, "A 401.", FAULT, None)


def report_of(*bugs, stopped_by=None, settings=None, gate=None, told=None, **more):
    attempts = [COPED, *(Attempt(CASE, bug.service, FAULT, [bug.id]) for bug in bugs), *[UNTRIED] * bool(stopped_by)]
    keys = {"kind": "hunt", "attempts": attempts, "baselines": {"reference": USUAL, "service": USUAL}} | more
    result = HuntResult(bugs=list(bugs), stopped_by=stopped_by, **keys)
    return HuntReport(result, settings or Settings(), gate or Gate(), **told or {})


def junit_of(report):
    cases = ElementTree.fromstring(render(report, "junit")).iter("testcase")
    return {case.get("name"): [part.tag for part in case if part.tag != "system-out"] for case in cases}


def updated(report):
    return {entry["id"]: entry for entry in parse_accepted(report.updated_accepted().encode(), "known.yaml")}


@pytest.mark.parametrize(
    ("report", "exit_code"),
    [
        (report_of(), 0),
        (report_of(OLD), 1),
        (report_of(OLD, gate=Gate(KNOWN)), 0),
        (report_of(OLD, NEW, gate=Gate(KNOWN)), 1),
        (report_of(OLD, gate=Gate(KNOWN, test="test_other")), 1),
        (report_of(NEW, gate=Gate(KNOWN, accepts_all=True)), 0),
        (report_of(stopped_by="--max-time"), 0),
        (report_of(gate=Gate(require_complete=True)), 0),
        (report_of(stopped_by="--max-time", gate=Gate(require_complete=True)), 3),
        (report_of(OLD, stopped_by="--max-time", gate=Gate(KNOWN, require_complete=True)), 3),
        (report_of(NEW, stopped_by="--max-time", gate=Gate(require_complete=True)), 1),
        (report_of(stopped_by="--max-time", attempts=[UNTRIED]), 2),
        (report_of(obstacles=[Obstacle("service", "It fails.", CRASHED)], gate=Gate(accepts_all=True)), 2),
        (report_of(attempts=[], settings=Settings(only_routes=("audit",))), 2),
        (report_of(attempts=[], settings=Settings(shard=(9, 9))), 0),
    ],
)
def test_the_verdict_is_the_same_in_every_format(report, exit_code):
    assert (report.exit_code, as_json(report)["passed"]) == (exit_code, exit_code == 0)
    assert (["failure"] in junit_of(report).values()) == ("::error" in render(report, "github")) == (exit_code != 0)
    assert report.summary.replace("'", "&#39;") in render(report, "html")


def test_an_unfinished_hunt_says_so_first_in_every_format():
    report = report_of(OLD, stopped_by="--max-time")
    told = "Incomplete: --max-time stopped the hunt after 2 of 3 cases. Left untried: 1 on credits"
    assert render(report, "text").startswith(told)
    assert render(report, "github").startswith(f"::warning title=Incomplete::{told}")
    assert step_summary(report).startswith(f"### mockserver hunt\n\n**{told}")
    assert re.search(f"</h1>\\s*<p[^>]*>{told}", render(report, "html"))
    assert next(iter(as_json(report).items())) == ("complete", False)
    assert next(iter(junit_of(report).items())) == ("complete", ["skipped"])
    assert not any("Incomplete" in render(report_of(OLD), form) for form in FORMATS)


def test_junit_and_github_name_a_bug_by_its_id():
    report = report_of(OLD, NEW, gate=Gate(KNOWN), told={"subject": "python ./src/app.py"})
    assert junit_of(report) == {"crash-new": ["failure"], "crash-old": ["skipped"], "A 429. (reference)": []}
    annotation, last_line = render(report, "github").splitlines()
    assert annotation.startswith("::error file=src/app.py,line=7,title=crash-new::")
    assert last_line == "Found 2 bugs in 3 cases: 1 new, 1 accepted."
    placed = replace(NEW, observation=Observation(Ending(1, crash=Crash("TypeError", "src/api.ts:12"))))
    assert render(report_of(placed), "github").startswith("::error file=src/api.ts,line=12,")


@pytest.mark.parametrize(
    "show", [step_summary, *(lambda report, form=form: render(report, form) for form in ("text", "json", "html"))]
)
def test_a_report_tells_all_that_the_judge_knows(show):
    changes = [Change("Short pages.", CASE, ["1 page"], ["3 pages"])]
    text = show(report_of(NEW, changes=changes, followed=["the balance"], not_judged=["Its chart."]))
    for words in ("crash-new", "a crash", "A 503.", "Short pages.", "1 page", "3 pages", "the balance", "Its chart."):
        assert words in text


def test_a_change_stands_beside_the_usual_output_and_fails_nothing():
    report = report_of(changes=[Change("Short pages.", CASE, ["1 page", "done"], ["3 pages"])])
    assert report.exit_code == 0
    assert "    Usually | Now\n    1 page  | 3 pages\n    done    |\n" in render(report, "text")


def test_a_clients_words_stay_text():
    words = "\x1b[2J<script>alert(1)</script>\n::error::forged 100%\n```\n# \ud800"
    said = Observation(Ending(1, {words: words}), description=words)
    bug = replace(OLD, user=words, service=words, also=[words], observation=said)
    told = {"subject": words, "replay": lambda _: words}
    hunt = report_of(bug, changes=[Change(words, CASE, [words], [words])], not_judged=[words], told=told)
    drill = report_of(kind="drill", rounds=[Round(words, True, "FAIL", said, USUAL, [bug], [], [])], told=told)
    for report in (hunt, drill):
        assert all(b"\x1b" not in render(report, form).encode() for form in FORMATS)
        assert "<script" not in render(report, "html") and "&lt;script&gt;alert(1)" in render(report, "html")
        assert ["failure"] in junit_of(report).values()
    assert [line.count("forged 100%25") > 0 for line in render(hunt, "github").splitlines()] == [True, False]
    assert not re.search("^```$", step_summary(hunt), re.MULTILINE)
    assert json.loads(render(hunt, "json"))["bugs"][0]["user"] == words


def test_the_replay_line_of_a_command_with_line_breaks_runs_the_same(need_program):
    need_program("bash")
    arguments = ["a\n\tb\n", "it's \\n", "\x1b1\N{NO-BREAK SPACE}é", "\udcff"]
    command = shlex.join([sys.executable, "-c", "import json, sys\nprint(json.dumps(sys.argv[1:]))", *arguments])
    report = report_of(OLD, told={"replay": lambda _: command})
    [line] = re.findall("^  replay   (.*)", render(report, "text"), re.MULTILINE)
    assert json.loads(subprocess.check_output(["bash", "-c", line])) == arguments
    assert as_json(report)["bugs"][0]["replay"] == command


def test_the_page_lists_bugs_links_each_cell_to_its_own_and_shows_the_exception():
    noisy = Observation(Ending(1, {"stderr": "".join(f"frame {n}\n" for n in range(900)) + "KeyError: 'x'"}))
    both = Attempt(CASE, "A 500.", FAULT, ["crash-old", "crash-new"], sees={"crash-old": "A ValueError."})
    page = render(report_of(replace(NEW, observation=noisy), OLD, attempts=[both]), "html")
    assert re.findall('<li><a href="#(.*?)"', page) == re.findall('<section id="(.*?)"', page) == [NEW.id, OLD.id]
    assert re.findall('href="#([^"]*)" title="(.*?)"', page) == [(OLD.id, "A ValueError."), (NEW.id, NEW.id)]
    in_sight = re.sub("<details.*?</details>", "", page, flags=re.DOTALL)
    assert "frame 899" in in_sight and in_sight.count("frame") < 20


def test_a_whole_hunt_calls_an_accepted_bug_gone():
    report = report_of(NEW, gate=Gate(KNOWN))
    assert (as_json(report)["gone"], list(updated(report))) == (["crash-old"], ["crash-new"])
    assert all("crash-old" in render(report, form) for form in FORMATS)


@pytest.mark.parametrize(
    "narrowed",
    [
        {"stopped_by": "--max-time"},
        {"kind": "replay"},
        {"baselines": {"service": USUAL}},
        {"settings": Settings(shard=(1, 2))},
        {"settings": Settings(only_routes=("credits",))},
        {"settings": Settings(skip_routes=("auth",))},
        {"settings": Settings(pairs=False)},
        {"settings": Settings(ignore=("crash",))},
    ],
)
def test_any_other_hunt_keeps_what_it_could_not_see(narrowed):
    report = report_of(NEW, gate=Gate(KNOWN), **narrowed)
    assert (report.gone, report.unseen, updated(report)["crash-old"]) == ([], ["crash-old"], KNOWN[0])


def test_an_update_keeps_the_users_words_and_the_entries_of_other_tests():
    mine, other = {**KNOWN[0], "test": "a", "owner": "no", "user": "Stale."}, {"id": "hang", "test": "b"}
    entries = updated(report_of(OLD, NEW, gate=Gate([mine, other], test="a")))
    assert entries["crash-old"] == {**mine, "service": "A 500.", "client": "It asks.", "user": "It crashes."}
    assert (entries["hang"], entries["crash-new"]["reason"]) == (other, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- crash-old", "known.yaml:1: this is no list of accepted bugs"),
        ("faults: []", "known.yaml:1: this is no list of accepted bugs"),
        ("bugs:\n- id: a\n- reason: b", r"known.yaml:3: bugs\[1\]: .* has no id"),
        ("bugs:\n- id: [a]", "known.yaml:2: .* is not text"),
        ("bugs:\n- {id: a, dialect: Service}", "known.yaml:2: .* is not a dialect"),
        ("version: 2\nbugs: []", "not a known version"),
        ("bugs:\n\t- id: a", "known.yaml:2"),
    ],
)
def test_a_bad_accepted_file_gets_its_line(text, message):
    with pytest.raises(ScenarioError, match=message):
        parse_accepted(text.encode(), "known.yaml")


def test_an_accepted_file_may_be_missing_only_for_an_update(tmp_path):
    assert read_accepted(tmp_path / "known.yaml", may_be_missing=True) == []
    with pytest.raises(ScenarioError, match="can't be read"):
        read_accepted(tmp_path / "known.yaml")


def test_shards_and_routes_are_checked():
    assert (parse_shard("2/4"), parse_routes(["auth, getGraphs", "run"])) == ((2, 4), ("auth", "getGraphs", "run"))
    for text in ("0/4", "5/4", "2", "1/0", "²/4"):
        with pytest.raises(ValueError, match="such as 2/4"):
            parse_shard(text)
    with pytest.raises(ValueError, match='Did you mean "audit"'):
        parse_routes(["audti"])


def test_a_saved_file_holds_the_whole_mock_and_works_in_another_checkout(tmp_path):
    (bugs := tmp_path / "here/bugs").mkdir(parents=True)
    (world := tmp_path / "here/world.yaml").write_text("runs: [{answer: {credits: 3}}]")
    (schema := tmp_path / "here/schema.graphql").write_text("type Query { a: Int }")
    bug = replace(OLD, case=replace(CASE, world={"sessions": {"lifetime": "5s"}}))
    first = save(bug, bugs, world, Overrides(seed=7, graphql=schema), Loader())
    saved = read_saved(first, Loader(), "default", Overrides())
    assert (saved.case, saved.overrides.seed, saved.overrides.speed) == (bug.case, 7, "instant")
    assert save(bug, bugs, saved.world, saved.overrides, Loader()) == first  # as --replay with --save does

    moved = shutil.move(tmp_path / "here", tmp_path / "there") / "bugs" / first.name
    keys = yaml.safe_load(moved.read_text())
    assert (keys["use"], keys["graphql"], keys["clock"]) == (
        ["./../world.yaml"],
        "./../schema.graphql",
        {"speed": "instant"},
    )
    assert read_saved(moved, Loader(), "default", Overrides()).case == bug.case


def test_a_world_that_was_given_as_values_is_saved_too(tmp_path):
    file = save(OLD, tmp_path, {"seed": 5}, Overrides(), Loader())
    assert {"seed": 5} in [layer.source.data for layer in Loader().load(file).layers]


def test_a_saved_file_that_was_edited_is_kept(tmp_path):
    first = save(OLD, tmp_path, "default", Overrides(), Loader())
    first.write_text(edited := first.read_text() + "# mine\n")
    later = {save(OLD, tmp_path, "default", Overrides(), Loader()).name for _ in range(2)}
    assert (first.read_text(), later) == (edited, {"crash-credits-1-500-reference-2.yaml"})
