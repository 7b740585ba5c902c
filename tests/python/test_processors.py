"""Which processors the work gets, and what is said when it has to share them."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import CPU, ONCE, TINY_BERT, TINY_GPT2, wait_until

pytestmark = pytest.mark.alone

BINDINGS = [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads(1)"}, {"OMP_PROC_BIND": "master", "OMP_PLACES": "cores"}]


def threads_of_worker(parent):
    """Once it has both."""
    with contextlib.suppress(OSError):
        for worker in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            if len(threads := os.listdir(f"/proc/{worker}/task")) == 2:
                return [os.sched_getaffinity(int(thread)) for thread in threads]
    return None


@pytest.mark.parametrize("binding", BINDINGS, ids=str)
def test_workers_have_the_users_processors_whatever_openmp_binds(floorline, binding):
    with floorline.start("bench", "preset:mnist", *CPU, "--threads", 2, "--runs", 10**6, env=binding) as sweep:
        try:
            # A helper narrows its mask for a moment, to leave its caller's processor.
            assert wait_until(lambda: threads_of_worker(sweep.pid) == [os.sched_getaffinity(0)] * 2)
        finally:
            sweep.terminate()


def test_more_threads_than_openmp_would_start_are_refused(floorline):
    limit = {"OMP_THREAD_LIMIT": "1"}
    assert "OMP_THREAD_LIMIT allows 1" in floorline.error("bench", TINY_BERT, *CPU, "--threads", 2, env=limit)
    assert floorline.document("bench", TINY_BERT, *CPU, *ONCE, env=limit)["environment"]["cpu"]["threads"] == 1


@pytest.fixture
def one_busy_processor():
    """This process and its children get one processor, which another is always ready to use."""
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(everywhere)})
    with subprocess.Popen(
        [sys.executable, "-c", "print(flush=True)\nwhile True: pass"], stdout=subprocess.PIPE
    ) as rival:
        rival.stdout.readline()
        yield
        rival.kill()
    os.sched_setaffinity(0, everywhere)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "preset:mnist", "--runs", 20],
        ["run", TINY_GPT2, "--max-new-tokens", 8, "--runs", 3000],
        ["run", "preset:gpt2", "--max-new-tokens", 4],
        ["profile", "preset:mnist", "--runs", 10],
    ],
    ids=["run", "repeated generation", "generation", "profile"],
)
def test_a_wait_for_a_processor_is_named(floorline, one_busy_processor, command):
    done = floorline.attempt(*command, *CPU)
    assert re.search(r"noisy:? +its threads had to wait for a", done.stderr if command[0] == "run" else done.stdout)


def test_the_ceilings_of_a_busy_machine_are_not_kept(floorline, one_busy_processor, tmp_path):
    env = {"FLOORLINE_CACHE": str(tmp_path)}
    assert floorline.document("info", *CPU, env=env)["environment"]["ceilings"]["was_busy"]
    text = floorline.text("profile", "preset:mnist", *CPU, "--runs", 10, env=env)
    assert ("measured on a busy machine" in text, "look at" in text) == (True, False)
    assert not list(tmp_path.glob("ceilings-*"))


@pytest.mark.parametrize("command", [["profile"], ["bench"], ["compare", "--against", "floorline"]], ids=lambda c: c[0])
def test_ceilings_that_a_run_beats_are_measured_again(floorline, tmp_path, command):
    env = {"FLOORLINE_CACHE": str(tmp_path)}
    wait_until(lambda: floorline.text("info", *CPU, env=env) and list(tmp_path.iterdir()))
    [file] = tmp_path.iterdir()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"flops_per_second": 1e6}))
    document = floorline.document(*command, TINY_BERT, *CPU, *ONCE, "--tune", "off", env=env)
    [result] = document.get("results", [document])
    ceilings = result["environment"]["ceilings"]
    assert json.loads(file.read_text())["flops_per_second"] == ceilings["flops_per_second"] > 1e9
    floors = result["flops"] / ceilings["flops_per_second"], result["floor_bytes"] / ceilings["bytes_per_second"]
    assert result["floor_us"] == pytest.approx(1e6 * max(floors))


def test_a_profile_records_the_wait(floorline, one_busy_processor):
    profile = floorline.document("profile", "preset:mnist", *CPU, "--runs", 10)
    assert (profile["noisy"], profile["cpu_wait_share"] > 0.15) == (True, True)
