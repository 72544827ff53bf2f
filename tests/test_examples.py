"""The clients under examples/ do what the docs say of them."""

import json
import subprocess
import sys
from xml.etree import ElementTree

from mockserver.scenario.loader import Loader
from tests.support import ROOT, cli, code_blocks, environment


def story_in(page):
    """The lines of a bug as a page of the docs quotes it, less the command that replays it."""
    quoted = next(block for block in code_blocks(page, "text") if block.startswith("Bug "))
    return " ".join(quoted.partition("  replay")[0].split())


def test_the_python_examples_tests():
    command = [sys.executable, "-m", "pytest", "examples/python", "--mockserver-dialect=both", "--mockserver-strict"]
    done = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert (done.returncode, "12 passed" in done.stdout) == (0, True), done.stdout


def test_the_node_examples_tests(need_program):
    node = [need_program("node"), "--experimental-eventsource", "--test-reporter=tap", "examples/node/client.test.mjs"]
    done = cli("run", "--dialect", "both", "--strict", "--", *node, cwd=ROOT)
    assert (done.returncode, done.stdout.count("# pass 6")) == (0, 2), done.stdout + done.stderr


def test_the_python_example_passes_the_whole_drill(tmp_path):
    client = [sys.executable, ROOT / "examples/python/client.py", "--timeout", 4, "--deadline", 4]
    done = cli("drill", "--jobs", 3, "--junit", tmp_path / "drill.xml", "--", *client)
    assert done.returncode == 0, done.stdout
    cases = list(ElementTree.parse(tmp_path / "drill.xml").iter("testcase"))
    assert {case.get("name") for case in cases} == {each["name"] for each in Loader().catalogue() if each["drill"]}
    assert [case.get("name") for case in cases if case.find("skipped") is not None] == []


def test_the_saved_bug_of_the_sdk_replays_as_the_docs_tell_it(tmp_path):
    saved = code_blocks("docs/hunt.md", "yaml")[0]
    (tmp_path / "saved.yaml").write_text(saved)
    client = [sys.executable, ROOT / "examples/tutorial/with_sdk.py"]
    done = cli("hunt", "--replay", tmp_path / "saved.yaml", "--timeout", 20, "--", *client)
    assert done.returncode == 1, done.stdout + done.stderr
    # How often it has polled by then depends on the machine.
    assert story_in("docs/hunt.md").partition(": ")[2].partition(" (200) again")[0] in " ".join(done.stdout.split())


def test_the_tutorials_first_bug_is_found_in_the_naive_client_and_mended_in_the_careful_one(tmp_path):
    naive, careful = ([sys.executable, ROOT / f"examples/tutorial/{name}.py"] for name in ("naive", "careful"))
    done = cli("hunt", "--dialect", "reference", "--fail-fast", "--save", tmp_path, "--", *naive)
    assert done.returncode == 1
    assert story_in("docs/tutorial.md").partition(": ")[2] in " ".join(done.stdout.split())
    assert story_in("README.md") in " ".join(done.stdout.split())

    [saved] = tmp_path.glob("*.yaml")
    done = cli("hunt", "--replay", saved, "--format", "json", "--", *careful)
    assert (done.returncode, json.loads(done.stdout)["not_judged"]) == (0, [])
