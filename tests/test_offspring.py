"""A command's processes end with it, whatever they are doing at that moment."""

import os
import select
import subprocess

import pytest

from mockserver.drivers.environment import CASE_DIR
from mockserver.drivers.process import Process, spawn


@pytest.mark.parametrize("steps", ["env " * 100, "setsid -f " * 10], ids=["changing-its-program", "forking-away"])
def test_a_process_that_is_on_the_move_is_ended(steps, tmp_path, need_program):
    need_program("setsid")
    os.mkfifo(tmp_path / "ready")
    script = f"setsid sh -c 'echo > ready; exec {steps} sleep 30' >/dev/null 2>&1 & read line < ready"

    def start():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pass_fds": [held]}
        return spawn(["sh", "-c", script], {CASE_DIR: str(tmp_path)}, cwd=tmp_path, start_new_session=True, **pipes)

    # Every process inherits `held`, so `watched` ends only when the last of them has. Each round is a race.
    watched, held = os.pipe()
    for _ in range(100):
        assert Process(start, str(tmp_path)).wait()[0] == 0
    os.close(held)
    with os.fdopen(watched, "rb") as pipe:
        assert select.select([pipe], [], [], 10)[0]


def test_a_process_of_another_command_lives_on(tmp_path):
    def start():
        strangers.append(spawn(["cat"], {CASE_DIR: "another"}, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        strangers.append(subprocess.Popen(["/bin/cat"], env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return spawn(["true"], {CASE_DIR: str(tmp_path)}, start_new_session=True, **pipes)

    strangers = []
    Process(start, str(tmp_path)).wait()
    assert [stranger.communicate(b"here")[0] for stranger in strangers] == [b"here", b"here"]
