"""Reading scenario files: what people really save, and what they are told about mistakes."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from mockserver import ControlError, MockServer, ScenarioError
from mockserver.scenario.loader import Loader
from mockserver.scenario.patterns import Pattern, TimeBudget
from mockserver.scenario.schema import scenario_schema
from tests.support import CREDITS, LEDGER, PLAIN, script

PLAIN_FILE = "runs:\n  - answer:\n      content: |\n        Café\n        two\n"


@pytest.fixture
def save(tmp_path):
    def write(content, name="s.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def problems(path):
    with pytest.raises(ScenarioError) as raised:
        Loader().load(path)
    return raised.value.problems


def test_scalars_follow_yaml_1_2(open_api, save):
    metadata = "{period_end: 2024-12-31, at: 12:30, on: off, 2024: 1e3, hex: 0x10, big: 1_000, none: ~, text: !!str 1}"
    reply = open_api(save(f"runs:\n- answer:\n    content: no\n    metadata: {metadata}")).sync().json()
    assert reply["content"] == "no"
    expected = {
        "period_end": "2024-12-31",
        "at": "12:30",
        "on": "off",
        "2024": 1000,
        "hex": 16,
        "big": "1_000",
        "none": None,
        "text": "1",
    }
    assert reply["metadata"].items() >= expected.items()


@pytest.mark.parametrize("number", [2**64 - 1, -(2**63)])
def test_64_bit_numbers_arrive_exactly(open_api, save, number):
    api = open_api(save(f"seed: {number}\nruns:\n- answer:\n    content: x\n    metadata: {{hash: {number}}}"))
    assert api.sync().json()["metadata"]["hash"] == number


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + PLAIN_FILE.replace("\n", "\r\n").encode(),
        PLAIN_FILE.encode("utf-16"),
        f"%YAML 1.2\n---\n{PLAIN_FILE}...\n",
        f"{PLAIN_FILE}---\n",
    ],
    ids=["bom-crlf", "utf-16", "directive", "trailing-marker"],
)
def test_the_same_replies_however_it_is_saved(open_api, save, content):
    plain = open_api(save(PLAIN_FILE, "plain.yaml")).sync()
    assert (open_api(save(content)).sync().content, plain.json()["content"]) == (plain.content, "Café\ntwo\n")


def test_accents_match_however_they_are_saved(open_api, save):
    api = open_api(save("runs: [{when: {message: cafe\u0301}, answer: {content: Found}}]"))
    assert {api.sync(message).json()["content"] for message in ("Caf\u00e9", "Cafe\u0301")} == {"Found"}


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_file_that_json_dumps_wrote_is_served_as_written(open_api, save, ensure_ascii):
    text = "Up \N{CHART WITH UPWARDS TREND} \\ud83d\\udcc8 \u2028 \x85 \x7f / \t"
    content = json.dumps(script(answer={"content": text}), ensure_ascii=ensure_ascii, indent="\t")
    assert open_api(save(content, "s.json")).sync().json()["content"] == text


@pytest.mark.parametrize(
    "pattern", [r"^a{,2}b{x}$", r"[[:alpha:]]", r"(?i)\N{BULLET}|A+", r"^(?P<x>a)(?P=x)", r"a{e<=1}"]
)
@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_a_regex_means_what_it_does_in_python(pattern):
    texts = ("aab{x}", "a]", "b", "\N{BULLET}", "a{e<=1}")
    found = [Pattern(pattern).is_found_in(text, TimeBudget()) for text in texts]
    assert found == [re.search(pattern, text) is not None for text in texts]


def test_a_regex_that_runs_away_is_given_up(open_api, monkeypatch):
    monkeypatch.setattr("mockserver.scenario.patterns.REGEX_SECONDS", 0.2)
    api = open_api(script(name="slow", when={"message": {"regex": "^(a|aa)+$"}}))
    reply = api.sync("a" * 100 + "!")
    assert (reply.status_code, "slow: The scenario's regex" in reply.headers["x-mock-error"]) == (400, True)
    assert api.sync("aaa").json()["content"] == "Done."


def test_a_small_file_that_would_fill_the_memory_is_refused(save):
    [problem] = problems(save("graphs:\n- id: sec\n  audit:\n    entries:\n" + "    - {repeat: 10000}\n" * 30))
    assert "MiB of memory" in problem.message


def test_the_scenarios_of_all_sandboxes_share_a_limit(monkeypatch):
    monkeypatch.setattr("mockserver.sandboxes.registry.ALL_SCENARIOS_MEMORY", 2_500_000)
    large = script(answer={"content": "x" * 1_000_000})
    with MockServer() as mock:
        first, second = mock.sandbox(large), mock.sandbox(large)
        for add in (lambda: mock.sandbox(large), lambda: second.add_run(large["runs"][0])):
            with pytest.raises(ControlError, match="Delete some"):
                add()
        first.delete()
        assert mock.sandbox(large).state()["runs"] == 0


@pytest.mark.parametrize("order", [1, -1])
def test_pasted_spaces_and_apostrophes_match_plain_ones(open_api, order):
    written, asked = ["last\u00a0year\u2019s", "last year's"][::order]
    api = open_api({"runs": [{"when": {"message": written}, "answer": {"content": "Matched."}}]})
    assert api.sync(f"What was {asked} revenue?").json()["content"] == "Matched."


def test_merge_keys(open_api, save):
    text = """
runs:
  - when: {message: never}
    answer: &base {content: base, confidence: 0.1, credits: 2}
  - answer:
      content: x
      <<: [{confidence: 0.3}, *base]
"""
    reply = open_api(save(text)).sync().json()
    assert (reply["content"], reply["confidence_score"], reply["metadata"]["credits_consumed"]) == ("x", 0.3, 2)


@pytest.mark.parametrize(
    ("text", "line", "key", "words"),
    [
        ("seed: 1\nsead: 2", 2, "sead", 'Did you mean "seed"?'),
        ("runs:\n- answer:\n    content: a\n    content: b", 4, "runs[0].answer.content", "on lines 3 and 4"),
        ("rate_limits: no", 1, "rate_limits", '"no" is not true or false'),
        ("runs:\n- answer: {content: 1.10}", 2, "runs[0].answer.content", "Put it in quotes"),
        ("runs:\n- answer: {content: Yes, indeed}", 2, "runs[0].answer.indeed", "a comma ends the value"),
        ("runs:\n- queued: 2 minutes", 2, "runs[0].queued", "such as 250ms"),
        ("runs:\n- when: {message: {regex: '('}}", 2, "runs[0].when.message.regex", "regular expression"),
        ("runs:\n- when: {user: user_admn}", 2, "runs[0].when.user", 'Did you mean "user_admin"?'),
        ("runs:\n- steps:\n  - {tool: a}\n  - {tool: a, ask: b, fail: c}", 4, "runs[0].steps[1]", "exactly one of"),
        ("runs:\n- max_credits: .nan", 2, "runs[0].max_credits", "JSON can't hold"),
        (f"seed: {2**64}", 1, "seed", "JSON can't hold"),
        ("runs:\n- steps: [{write: a, entry: {}}]", 2, "runs[0].steps[0].entry", "operation_id"),
        ("runs:", 1, "runs", "Give it a value"),
        ("graphs:\n- id: ledger", 2, "graphs[0].id", "16 or more hex digits"),
        ("graphs:\n- id: |\n    sec\n", 2, "graphs[0].id", "line break"),
        ("graphs:\n- id: sec\n  credits: 1,000", 3, "graphs[0].credits", "thousands separators"),
        ("graphs:\n- id: sec\n- id: sec", 3, "graphs[1].id", "listed twice"),
        ("graphs:\n- name: x", 2, "graphs[0]", "id is missing"),
        ("graphs:\n- id: sec\n  audit: {generate: 1000001}", 3, "graphs[0].audit.generate", "at most 1,000,000"),
        ("users:\n- id: a\n  api_keys: [a~b]", 3, "users[0].api_keys[0]", "picks a sandbox"),
        ("fallback: {graph: kg0123456789abcdef}", 1, "fallback.graph", "there is no graph"),
        ("clock: {start: 15/01/2026}", 1, "clock.start", "such as 2026-01-15"),
        ("dialect: servce", 1, "dialect", 'Did you mean "service"?'),
        ("version: 2", 1, "version", "one of: 1"),
        ("faults:\n- {route: run, do: duplicate}", 2, "faults[0].route", "need route: stream"),
        ("runs:\n- when: {message: {regex: '(a{999}){999}'}}", 2, "runs[0].when.message.regex", "20,000 characters"),
        ("runs:\n- when: {thread: t}", 2, "runs[0].when.thread", 'Did you mean "thread_id"?'),
        ("users:\n- {id: a, password: short}", 2, "users[0].password", "8 characters or more"),
        ("users:\n- {id: a, email: a, password: long enough}", 2, "users[0].password", "nobody can sign in"),
        ("sessions: {lifetime: 1 hour}", 1, "sessions.lifetime", "such as 250ms"),
        ("writes:\n- operation: Close Period", 2, "writes[0].operation", "such as close-period"),
        ("writes:\n- {operation: remember, family: roboledger}", 2, "writes[0].family", "Remove family"),
        ("queries:\n- when: {query: x}", 2, "queries[0]", "either rows or an error"),
        ("timeline:\n- {after: 1s}", 2, "timeline[0]", "exactly one of set_balance"),
        ("timeline:\n- {after: 1s, remove_fault: scenario-1}", 2, "timeline[0].remove_fault", "has 0 faults"),
        ("faults:\n- {route: run}", 2, "faults[0]", "a status, a delay"),
        ("stubs:\n- path: /_mock/health", 2, "stubs[0].path", "served by the mock itself"),
        ("use: [dmeo]", 1, "use[0]", 'Did you mean "demo"?'),
        ("use: [./gone.yaml]", 1, "use[0]", "can't be read"),
        ("seed: !!python/object/apply:os.getpid []", 1, "seed", "tag"),
        ("seed: 1\n\truns: []", 2, "", "Line 2 has a tab"),
        ("seed:\xa01\nruns: []", 2, "", "Line 1 has a no-break space"),
        ("```yaml\nseed: 1\n```", 1, "", "Markdown fence"),
        ('{\n  // note\n  "seed": 1\n}', 3, "", "Line 2 has a // comment"),
        ("description: a: b", 1, "", "in quotes"),
        ("seed: 1\n---\nseed: 2", 3, "", "second YAML document"),
        ("seed: &a [*a]", 1, "", "no finished anchor"),
        ("- a", 1, "", "is not a mapping"),
        (b"seed: 1\ndescription: Caf\xe9 x\n", 2, "", "Save the file as UTF-8"),
    ],
)
def test_a_mistake_is_named(save, text, line, key, words):
    path = save(text)
    assert any(
        (problem.file, problem.line, problem.key) == (str(path), line, key) and words in str(problem)
        for problem in problems(path)
    ), problems(path)


def test_all_errors_come_at_once_in_the_order_of_their_lines(save):
    found = problems(save("anonymous: nobody\nseed: x\nusers: [{id: a, kes: []}]\nseed: 2\ndialect: 3"))
    assert [problem.line for problem in found] == [1, 2, 3, 4, 5]


def test_an_error_cant_drive_the_terminal(save):
    assert "\x1b" not in str(problems(save('"\\e[2J": 1'))[0])


def test_files_stack(open_api, save):
    save(
        f"""
seed: 5
users: [{{id: user_member, api_keys: [rfs_mine]}}]
graphs: [{{id: {LEDGER}, credits: 500, roles: {{user_member: admin, user_viewer: null}}}}]
runs: [{{answer: {{content: below}}}}]
""",
        "worlds/base.yaml",
    )
    top = f"""
use: [worlds/base.yaml, rate-limited]
graphs: [{{id: {LEDGER}, audit: {{entries: [{{}}]}}}}]
runs: [{{when: {{message: top}}, answer: {{content: above}}}}]
faults: [{{route: run, times: 1, status: 503}}]
"""
    api = open_api(save(top))
    assert [api.sync().status_code for _ in range(3)] == [503, 429, 429]
    assert [api.sync(message).json()["content"] for message in ("top", "other")] == ["above", "below"]
    assert api.http.get(CREDITS, headers=api.key("viewer")).status_code == 403
    api.http.headers["X-API-Key"] = api.mock.credential("rfs_mine")
    assert api.mock.run(api.start())["user_id"] == "user_member"
    assert (len(api.walk()), api.http.get(CREDITS).json()["monthly_allocation"], api.mock.state()["seed"]) == (
        241,
        500,
        5,
    )


def test_a_star_changes_every_graph(open_api):
    graphs = open_api({"graphs": [{"id": "*", "credits": 7}, {"id": PLAIN, "credits": 8}]}).mock.state()["graphs"]
    assert [graph["balance"] for graph in graphs] == [7, 8, 7, 7]


def test_an_empty_use_is_an_empty_world(server):
    with server.sandbox({"use": []}) as mock:
        assert (mock.state()["graphs"], mock.state()["api_key"]) == ([], None)


def test_a_cycle_is_named(save):
    save("use: [a.yaml]", "b.yaml")
    [problem] = problems(save("use: [b.yaml]", "a.yaml"))
    assert [part.rpartition("/")[2] for part in problem.message.split(" -> ")] == ["a.yaml", "b.yaml", "a.yaml"]


def test_the_schema_is_one_that_editors_can_use():

    import yaml

    schema = scenario_schema()
    Draft202012Validator.check_schema(schema)
    editor = Draft202012Validator(schema)
    assert editor.is_valid(yaml.safe_load(Loader().text_of("credit-ceiling")))
    assert not editor.is_valid({"runs": [{"steps": [{"tol": "x"}]}]})
