"""The outcome rules. Each is shown on a client with the bug, and on its nearest correct neighbour."""

import pytest
from msgspec.structs import replace

from mockserver.drivers.crashes import find_crash
from mockserver.hunt.checks import OUTCOME_RULES, reload
from mockserver.hunt.noise import Noise
from mockserver.hunt.observation import View
from mockserver.hunt.outputs import form_of, read_output, readings
from tests.hunts.clients import PAIRS
from tests.hunts.stored import load, play_live, play_stored


def rules(result):
    assert not result.obstacles
    return [bug.rule for bug in result.bugs]


@pytest.mark.parametrize("name", PAIRS)
def test_a_bug_is_blamed_and_its_mend_is_not(name):
    assert rules(play_stored(f"{name}.wrong")) == [PAIRS[name].rule]
    assert rules(play_stored(f"{name}.right")) == []
    assert PAIRS[name].rule not in rules(play_stored(f"{name}.wrong", ignore=(PAIRS[name].rule,)))


@pytest.mark.slow
@pytest.mark.parametrize("name", PAIRS)
def test_the_clients_still_do_as_is_stored(name):
    assert [rules(play_live(f"{name}.{side}")[0]) for side in ("wrong", "right")] == [[PAIRS[name].rule], []]


def test_every_rule_about_a_command_has_such_a_pair():
    # Those about pages and hunted tests have theirs beside their drivers.
    about_commands = {name for name, rule in OUTCOME_RULES.items() if rule.__module__ != reload.__name__}
    assert {pair.rule for pair in PAIRS.values()} == about_commands - {"assertion"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("endless-poll", "polling GET /v1/operations"),
        ("unknown-balance", "It shows 0 where the truth is 999,9"),
        ("unquoted-csv", "stdout no longer reads as CSV"),
    ],
)
def test_a_bug_says_what_a_user_would_see(name, words):
    [bug] = play_stored(f"{name}.wrong").bugs
    assert words in bug.user


@pytest.mark.parametrize(("asks_for_password", "blamed"), [(True, []), (False, ["changed-result"])])
def test_a_page_may_put_its_sign_in_form_in_a_lists_place(asks_for_password, blamed):
    def as_a_page(seen):
        is_gone = any(request.status == 500 for request in seen.requests)
        outputs = {"stdout": "Please sign in"} if is_gone else seen.ending.outputs
        views = (
            View("end", outputs["stdout"], 1, len(seen.requests), asks_for_password=is_gone and asks_for_password),
        )
        return replace(seen, ending=replace(seen.ending, exit_code=None, outputs=outputs, views=views))

    observations = {key: as_a_page(seen) for key, seen in load("short-walk.right").items()}
    assert rules(play_stored("short-walk.right", observations)) == blamed


def test_the_result_names_the_facts_that_were_followed():
    assert play_stored("unknown-balance.right").followed == ["the current_balance of GET .../credits"]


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


def lines(text):
    return read_output("stdout", text)


def test_only_what_differs_between_baselines_is_noise():
    noise = Noise([[lines("job ab: 3 rows in 7\nBalance 1000000"), lines("job cd: 3 rows in 9\nBalance 1000000")]])
    usual = lines("job ef: 3 rows in 8\nBalance 1000000")
    assert noise.look_alike(usual, lines("job a123456x: 3 rows in 11\nBalance 1000000"))
    assert not noise.look_alike(usual, lines("job ef: 2 rows in 8\nBalance 1000000"))
    assert not noise.look_alike(usual, lines("job ef: 3 rows in 8\nBalance 25000"))
    assert not noise.look_alike(usual, usual[::-1])


@pytest.mark.parametrize(
    ("text", "form", "last_line"),
    [
        ('{"rows": [{"name": "Rent", "cost": 1.5}]}', "JSON", "rows  name: rent;  cost: 1.5"),
        ('{"cost": 1}\n{"cost": 2}\n', "JSON lines", "cost: 2"),
        ('name,cost\r\n"Rent, old",3\r\n', "CSV", "name: rent, old; cost: 3"),
        ("name,cost\nRent, old,3\n", None, "rent, old,3"),
        ("|name|cost|\n|---|--:|\n|Rent|3|", "a Markdown table", ": ; name: rent; cost: 3; :"),
    ],
)
def test_formats_are_read_as_such(text, form, last_line):
    assert (form_of("stdout", text), lines(text)[-1].text.strip()) == (form, last_line)


def test_a_number_is_read_as_people_write_it():
    assert [readings(text) for text in ("1,234.50", "1.234,5", "1'234", "12,5")] == [
        [(1234.5, 2)],
        [(1234.5, 1)],
        [(1234, 0), (1234, 0)],
        [(12.5, 1)],
    ]
    assert readings("1,234") == [(1234, 0), (1.234, 3)]
