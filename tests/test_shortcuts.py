"""A client's waits are skipped, however it waits. Each would outlast its test if it weren't."""

import sys

import pytest

from mockserver.drivers.command import Command, CommandDriver
from mockserver.drivers.leases import Setup
from mockserver.hunt.case import Case, Play

PYTHON = """
import asyncio, os, signal, time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen
def get(timeout=None): urlopen(os.environ["ROBOSYSTEMS_API_URL"] + "/v1/status", timeout=timeout)
def ring(*_): raise TimeoutError
began = time.monotonic()
try: %s
except TimeoutError: print(round(time.monotonic() - began, -3))
"""
NODE = """
const began = Date.now();
fetch(process.env.ROBOSYSTEMS_API_URL + "/v1/status", { signal: AbortSignal.timeout(200_000) })
  .catch((error) => console.log(error.name, Math.round((Date.now() - began) / 100_000)));
"""


def output_without_a_reply(*words):
    with CommandDriver(Command(words, timeout=50_000), Setup()) as driver:
        return driver.play(Play(Case("service", ({"route": "any", "do": "hang"},)))).ending.outputs["stdout"]


@pytest.mark.parametrize(
    "wait",
    [
        "get(9000)",
        "time.sleep(4000); get(5000)",
        "signal.signal(signal.SIGALRM, ring); signal.alarm(9000); time.sleep(2000); get()",
        "ThreadPoolExecutor().submit(get, 9000).result()",
        "asyncio.run(asyncio.wait_for(asyncio.Event().wait(), 9000))",
    ],
)
def test_python_sees_the_time_pass(wait):
    assert output_without_a_reply(sys.executable, "-c", PYTHON % wait) == "9000.0\n"


def test_node_sees_the_time_pass(need_program):
    need_program("node")
    assert output_without_a_reply("node", "-e", NODE) == "TimeoutError 2\n"
