import subprocess
import sys
from xml.etree import ElementTree

from mockserver.scenario.catalogue import built_in_scenarios
from tests.support import ROOT, cli, environment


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
    done = cli("drill", "--junit", tmp_path / "drill.xml", "--", *client)
    assert done.returncode == 0, done.stdout
    drilled = {case.get("name") for case in ElementTree.parse(tmp_path / "drill.xml").iter("testcase")}
    assert drilled == built_in_scenarios().keys() - {"default", "dev"}
