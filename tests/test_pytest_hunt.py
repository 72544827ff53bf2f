"""A hunted test behaves as any test does, and gets a command's judge."""

import json

import pytest
import yaml

from mockserver import real_time
from tests.nested import nested_runner

run_tests = pytest.fixture(nested_runner)

CLIENT = """
pytestmark = pytest.mark.mockserver({"runs": [{"answer": {"content": "Fine"}}]}, dialect="service")
hunt = pytest.mark.mockserver_hunt

def fault(**keys):
    return {"dialect": "service", "faults": [{"route": "any", "nth": 1, **keys}]}

REFUSED, HTML, SILENT = fault(status=503), fault(do="html"), fault(do="hang")

class GaveUp(Exception):
    pass

def get(mock, timeout=30):
    url = f"{mock.url}/v1/graphs/{mock.graph_id}/credits"
    return httpx.get(url, headers=mock.headers, verify=False, timeout=timeout)

def balance(mock, timeout=30):
    try:
        return get(mock, timeout).raise_for_status().json()["current_balance"]
    except (httpx.HTTPError, ValueError) as error:
        raise GaveUp("No balance") from error

def careless(mock):
    return json.loads(get(mock).text)["current_balance"]

def answer(mock, careful):
    try:
        url = f"{mock.url}/v1/graphs/{mock.graph_id}/operator?mode=sync"
        reply = httpx.post(url, json={"message": "Hello"}, headers=mock.headers, verify=False, timeout=1)
        reply = reply.raise_for_status().json()
        if "_links" in reply:
            httpx.delete(mock.url + reply["_links"]["cancel"], headers=mock.headers, verify=False)
            raise GaveUp
    except (httpx.HTTPError, ValueError) as error:
        raise GaveUp from error
    if careful and reply.get("error_details"):
        raise GaveUp
    return reply["content"]
"""


@pytest.fixture
def hunt(run_tests):
    return lambda source, *args, **settings: run_tests(CLIENT + source, *args, **settings)


def failure_of(result, test):
    return result.stdout.str().split(f"{test} _")[1].split("\n__")[0]


def marker_in(result):
    return next(line.split(maxsplit=1)[1] for line in result.outlines if line.startswith("  replay"))


@pytest.mark.slow
def test_a_whole_hunt_fails_with_a_marker_that_repeats_the_failure(hunt):
    test = """
@hunt(gives_up=GaveUp, pairs=False, ignore="brittle")
@pytest.mark.parametrize("careful", [True, False])
def test_answer(mockserver, careful):
    assert answer(mockserver, careful) == "Fine"
"""
    result = hunt(test)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*test_answer?False?*", "Bug 1: assertion*", "*The test fails at *", "Found 1 bug*"])

    result = hunt(marker_in(result) + test)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*test_answer?False?*", "The replay shows 1 bug."])


def test_what_a_test_prints_or_shows_is_judged(hunt):
    tests = """
PARTIAL = {"dialect": "service", "faults": [{"route": "run", "nth": 1, "outcome": "ceiling"}]}
pytestmark = [pytestmark, hunt(replay=PARTIAL)]

def test_printed(mockserver):
    print(ask(mockserver).json()["content"])

def test_shown(mockserver):
    mockserver.show({"answer": ask(mockserver).json()["content"]})

def test_file(mockserver, tmp_path):
    (tmp_path / "answer").write_text(ask(mockserver).json()["content"])
    mockserver.show(tmp_path / "answer", name="answer.txt")

def test_in_a_subtest(mockserver, subtests):
    with subtests.test():
        print(ask(mockserver).json()["content"])

def test_marked(mockserver):
    reply = ask(mockserver).json()
    print(reply["content"], "PARTIAL" if reply["metadata"].get("hit_credit_ceiling") else "")

@hunt(replay=REFUSED)
def test_swallowed(mockserver):
    print(ask(mockserver).text)
"""
    for capture in ("fd", "no"):
        result = hunt(tests, f"--capture={capture}")
        result.assert_outcomes(passed=1, failed=5)
        for test in ("test_printed", "test_shown", "test_file", "test_in_a_subtest"):
            assert "Bug 1: partial-as-whole" in failure_of(result, test)
        assert "The test passes, though the run never started" in failure_of(result, "test_swallowed")


def test_each_kind_of_test_passes_with_a_good_client_and_fails_with_a_bad_one(hunt):
    kinds = """
pytestmark = [pytestmark, hunt(gives_up=GaveUp, replay=[REFUSED, HTML])]

class TestClass:
    @pytest.fixture(autouse=True)
    def connect(self, mockserver):
        self.mock = getattr(self, "mock", mockserver)

    @pytest.mark.parametrize("number", [1])
    def test_method(self, number):
        assert READ(self.mock) > number

class Fixtures:
    @pytest.fixture(autouse=True)
    def connect(self, mockserver):
        self.mock = mockserver

class Case(Fixtures, unittest.TestCase):
    def test_case(self):
        self.assertGreater(READ(self.mock), 0)

    def test_sub(self):
        for number in range(2):
            with self.subTest(number):
                READ(self.mock)

class CaseSetUp(Fixtures, unittest.TestCase):
    def setUp(self):
        self.balance = READ(self.mock)

    def test_set_up(self):
        assert self.balance

class AsyncCase(Fixtures, unittest.IsolatedAsyncioTestCase):
    async def test_async_case(self):
        READ(self.mock)

def test_subtests(mockserver, subtests):
    with subtests.test("skipped"):
        pytest.skip()
    with subtests.test("read"):
        READ(mockserver)

@pytest.mark.asyncio
async def test_task_group(mockserver):
    async with asyncio.TaskGroup() as group:
        group.create_task(asyncio.to_thread(READ, mockserver))

@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_anyio(mockserver, anyio_backend):
    READ(mockserver)

@pytest.fixture
def read_late(mockserver):
    yield
    READ(mockserver)

def test_teardown(read_late):
    pass

def test_by_name(request):
    READ(request.getfixturevalue("mockserver"))
"""
    settings = {
        "plugins": ["pytest_asyncio.plugin", "anyio.pytest_plugin"],
        "ini": "asyncio_default_fixture_loop_scope = function",
    }
    hunt(f"READ = balance\n{kinds}", **settings).assert_outcomes(passed=10)

    result = hunt(f"READ = careless\n{kinds}", "-rN", **settings)
    result.assert_outcomes(failed=10)
    # At the user's line, though the standard library raised it.
    assert result.stdout.str().count("id       crash-test-nested") == 10
    result.stdout.re_match_lines([r".*It crashes at test_nested_\w+\.py:\d+: "] * 10)


def test_marks_and_fixtures_work_as_in_any_test(hunt):
    result = hunt(
        """
pytestmark = [pytestmark, hunt(gives_up=GaveUp, replay=REFUSED)]
made = []

@pytest.fixture(scope="module")
def wide():
    made.append("wide")

@pytest.mark.skip
def test_skipped(mockserver):
    made.append("skipped")

def test_skips_itself(mockserver):
    pytest.skip()

@pytest.mark.xfail(strict=True)
def test_known_bug(mockserver, wide):
    careless(mockserver)

@pytest.mark.xfail(strict=True)
def test_mended_bug(mockserver, wide):
    balance(mockserver)

@pytest.mark.filterwarnings("ignore:mine")
def test_warns(mockserver, wide, tmp_path, capsys):
    __import__("warnings").warn("mine")
    (tmp_path / "new each time").mkdir()
    print(balance(mockserver) > 0)
    assert capsys.readouterr().out == "True\\n"
    assert made == ["wide"]

def test_own_failure(mockserver):
    assert balance(mockserver) < 0, "my own reason"

def test_exits(mockserver):
    if get(mockserver).is_error:
        sys.exit("No balance")
""",
        "--junitxml=junit.xml",
        ini="filterwarnings = error",
    )
    result.assert_outcomes(passed=2, skipped=2, xfailed=1, failed=2)
    result.stdout.fnmatch_lines(["*XPASS(strict)*", "E*my own reason"])


def test_an_unfinished_hunt_says_so_and_fails_only_if_told_to(hunt):
    tests = """
@pytest.fixture
def slow_clock(calls=[]):
    from mockserver import real_time
    calls.append(1)
    if len(calls) == 6:
        real_time.monotonic = lambda real=real_time.monotonic: real() + 1000

@hunt(gives_up=GaveUp, timeout="1h")
def test_cut_short(slow_clock, mockserver):
    balance(mockserver)

def test_later():
    pass
"""
    for args, failed in [([], 0), (["--mockserver-require-complete"], 1)]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(real_time, "monotonic", real_time.monotonic)
            result = hunt(tests, *args, ini="filterwarnings = error")
        result.assert_outcomes(passed=2 - failed, failed=failed, warnings=1 - failed)
        result.stdout.fnmatch_lines(["*::test_cut_short: Incomplete: max_time= stopped the hunt after *"])


HANGS = """
pytestmark = [pytestmark, hunt(gives_up=GaveUp, replay=SILENT, timeout=1)]
ended = []

async def wait_for(mock):
    try:
        async with httpx.AsyncClient(verify=False, timeout=None) as http:
            await http.get(f"{mock.url}/v1/graphs", headers=mock.headers)
    except asyncio.CancelledError:
        ended.append("cancelled")
        raise
"""


@pytest.mark.slow
def test_a_hang_is_ended_wherever_it_is(hunt):
    result = hunt(
        HANGS
        + """
import pytest_asyncio

@pytest.fixture
def signs_out(mockserver):
    yield
    get(mockserver, timeout=None)

def test_teardown(signs_out):
    pass

def test_subtest(mockserver, subtests):
    with subtests.test():
        get(mockserver, timeout=None)

@pytest.mark.timeout(0.9, method="thread")
def test_with_pytest_timeout(mockserver):
    get(mockserver, timeout=None)

@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def helper():
    yield (task := asyncio.create_task(asyncio.Event().wait()))
    task.cancel()

@pytest.mark.asyncio(loop_scope="module")
async def test_asyncio(mockserver, helper):
    assert not helper.done()
    await wait_for(mockserver)

@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_anyio(mockserver, anyio_backend):
    await wait_for(mockserver)

class AsyncCase(unittest.IsolatedAsyncioTestCase):
    @pytest.fixture(autouse=True)
    def connect(self, mockserver):
        self.mock = mockserver

    async def test_case(self):
        await wait_for(self.mock)

def test_afterwards(mockserver):
    assert ended == ["cancelled"] * 3
    balance(mockserver, timeout=0.5)
""",
        "-rN",
        plugins=["pytest_asyncio.plugin", "anyio.pytest_plugin", "timeout"],
        ini="asyncio_default_fixture_loop_scope = function",
        apart=True,
    )
    result.assert_outcomes(failed=6, passed=1)
    assert result.stdout.str().count("Bug 1: hang") == 6
    assert "Traceback" not in result.stdout.str() + result.stderr.str()


def test_the_marker_of_a_hang_fails_in_time_and_so_does_a_test_that_always_hangs(hunt):
    test = "\ndef test_it(mockserver):\n    get(mockserver, timeout=None)\n"
    marker = marker_in(hunt(f"@hunt(replay=SILENT, timeout=1){test}"))
    result = hunt(f"{marker}{test}\n@hunt(timeout=0.1)\ndef test_always(mockserver):\n    time.sleep(1000)")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["Bug 1: hang*", "*waiting for the reply*", "*did not end within 0.1 s*"])


def test_the_debugger_stops_only_on_a_bug_and_at_its_line(hunt, tmp_path):
    (tmp_path / "debugger.py").write_text(
        "import pdb, traceback\n"
        "class Quiet(pdb.Pdb):\n"
        "    def interaction(self, frame, error):\n"
        "        stack = traceback.extract_tb(getattr(error, '__traceback__', error))\n"
        "        print('STOPPED in', stack[-1].name)\n"
    )
    result = hunt(
        """
@hunt(gives_up=GaveUp, replay=REFUSED)
@pytest.mark.parametrize("read", [balance, careless])
def test_it(mockserver, read, subtests):
    with subtests.test():
        read(mockserver)
""",
        "--pdb",
        "--pdbcls=debugger:Quiet",
        apart=True,
    )
    result.assert_outcomes(passed=1, failed=1)
    assert [line for line in result.outlines if "STOPPED" in line] == ["STOPPED in careless"]


GATED = """
@hunt(gives_up=GaveUp, replay=REFUSED)
@pytest.mark.parametrize("number", [1, 2])
def test_it(mockserver, number):
    careless(mockserver)
"""


@pytest.mark.slow
def test_workers_share_one_file_of_accepted_bugs(hunt, tmp_path):
    ini = "mockserver_accepted = known.yaml"
    hunt(GATED, ini=ini).stdout.fnmatch_lines(["*known.yaml*can't be read*"])
    result = hunt(GATED, "--mockserver-update-accepted", "-n2", plugins=["xdist.plugin"], ini=ini, apart=True)
    result.assert_outcomes(passed=2)
    assert [each["test"][-3:] for each in yaml.safe_load((tmp_path / "known.yaml").read_text())["bugs"]] == [
        "[1]",
        "[2]",
    ]

    result = hunt(GATED + "\n@hunt(replay=REFUSED)\ndef test_new(mockserver):\n    careless(mockserver)", ini=ini)
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*test_it?1?: The replay shows 1 bug: 0 new, 1 accepted."])


def test_reports_for_ci(hunt, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    result = hunt(GATED, "--mockserver-format=github", "--mockserver-reports=out")
    result.stdout.fnmatch_lines(["::error file=test_nested*title=crash-*"] * 2)
    assert (tmp_path / "summary.md").read_text().count("#### New: `crash-") == 2
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".html"] * 2 + [".json"] * 2 + [".xml"] * 2
    assert all(json.loads(path.read_text())["bugs"] for path in tmp_path.glob("out/*.json"))


def test_shards_and_routes_pick_the_cases(hunt, tmp_path):
    test = """
@hunt(gives_up=GaveUp, pairs=False)
def test_it(mockserver):
    httpx.get(f"{mockserver.url}/v1/status", verify=False)
    balance(mockserver, timeout=1)
"""
    result = hunt(test, "--mockserver-shard=1/4", "--mockserver-only-route=getCreditSummary", "--mockserver-reports=.")
    result.stdout.fnmatch_lines(["*Found no bug in * of shard 1/4."])
    (junit,) = (path.read_text() for path in tmp_path.glob("*.xml"))
    assert "/credits" in junit and "/v1/status" not in junit


def test_a_case_s_world_lies_over_the_test_s_own(hunt):
    hunt(
        """
seen = set()

@hunt(replay={"dialect": "service", "graphs": [{"id": "*", "credits": 4137}]})
def test_it(mockserver):
    seen.add((balance(mockserver), ask(mockserver).json()["content"][-4:]))

def test_seen():
    assert (4137, "Fine") in seen
"""
    ).assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("marker", "fixtures", "words"),
    [
        ("", "", "The mockserver_hunt marker goes on a test that takes the mockserver fixture."),
        ("", "mockserver", "Can't hunt this test. With no fault, there is nothing to try faults on*"),
        ("GaveUp, 1", "mockserver", "*takes only keys*"),
        ("gives_up='oops'", "mockserver", "*gives_up= can't be 'oops'. Name an exception class*"),
        ("timeuot=1", "mockserver", '*no key timeuot. Did you mean "timeout"?'),
        ("max_time=None", "mockserver", "*max_time= can't be None. Write a number of seconds*"),
        ("shard='3/2'", "mockserver", "*is not a shard such as 2/4*"),
        ("skip_route='straem'", "mockserver", '*Did you mean "stream"?'),
        ("ignore='hnag'", "mockserver", '*Did you mean "hang"?'),
        ("replay={'faults': [{'do': 'x'}]}", "mockserver", "*replay= can't be*"),
        ("update_accepted=True", "mockserver", "Name the file of accepted bugs*"),
    ],
)
def test_a_test_that_cannot_be_hunted_says_why(hunt, marker, fixtures, words):
    result = hunt(f"@hunt({marker})\ndef test_it({fixtures}):\n    pass")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([words])
