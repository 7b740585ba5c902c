"""Sides that crash, hang or spin. Stand-ins take the place of the code that needs PyTorch."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from support import CPU, TINY_BERT, dropped_rounds, processes_with, wait_until

pytestmark = pytest.mark.alone

STAND_IN = f"""#!{sys.executable}
import ctypes, os, shutil, signal, subprocess, sys, threading, time, types
def note(event):
    with open(os.environ["TMPDIR"] + ".events", "a") as file:
        print(event, os.getpid(), file=file)
def spin():
    while True:
        pass
class Baseline:
    def __init__(self, lifetime):
        assert not hasattr(sys, "has_served")
        sys.has_served = True
    def load(self, request):
        note("load")
        self.mode = request["mode"]
        subprocess.Popen(["sleep", "600"], close_fds=False)
        if self.mode == "compile":
            threading.Thread(target=spin, daemon=True).start()
        if self.mode == "frozen":
            time.sleep(600)
        if self.mode == "eager-attention":
            os.kill(IMPORTER, signal.SIGKILL)
        return {{}}
    def outputs(self, request):
        shutil.copy(request["expected"], request["file"])
        return {{}}
    def time(self, request):
        if self.mode == "torchscript":
            print("last words", flush=True)
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.mode == "max-autotune":
            os.kill(os.getpid(), signal.SIGKILL)
        return {{"samples": [100] * request["runs"]}}
if len(sys.argv) == 3:
    sys.exit(os.write(3, b'{{"found": true}}\\n'))
note("start")
IMPORTER = os.getpid()
sys.modules["baselines.baseline"] = types.SimpleNamespace(Baseline=Baseline)
sys.modules["baselines.models"] = types.SimpleNamespace(import_classes=str)
if "STARTS_CUDA" in os.environ:
    driver = types.SimpleNamespace(cuDeviceGetCount=lambda count: 0 if os.getpid() == IMPORTER else 3)
    ctypes.CDLL = lambda name, *mode, real=ctypes.CDLL: driver if name else real(name)
sys.argv = sys.argv[2:]
exec(sys.argv[0])
"""


@pytest.fixture
def stand_in(tmp_path):
    python = tmp_path / "python"
    python.write_text(STAND_IN)
    python.chmod(0o755)
    (tmp_path / "scratch").mkdir()
    return ["compare", TINY_BERT, *CPU, "--python", python], {"TMPDIR": str(tmp_path / "scratch")}


def test_a_baseline_that_crashes_or_hangs_costs_only_its_row(floorline, stand_in):
    command, env = stand_in
    modes = ["--against", "torchscript,frozen,max-autotune,no-grad", "--timeout", 3, "--runs", 8]
    [result] = floorline.document(*command, *modes, env=env)["results"]
    assert [side["error"] for side in result["baselines"]] == [
        "its process crashed (Segmentation fault): last words",
        "it gave no answer for 3 s, and was ended. --timeout allows longer.",
        "its process was killed, as the system does when it is out of memory.",
        None,
    ]
    counts, runs = (
        [side["latency_us"].get("count") for side in [result, *result["baselines"]]],
        8 - dropped_rounds(result),
    )
    assert counts == [runs, None, None, None, runs]
    wait_until(lambda: not processes_with(env["TMPDIR"]))


def sweep_events(floorline, command, env, against):
    """The processes that started a Python, and those that loaded a model, in a sweep of three points."""
    options = ["--against", against, "--batch", "1,2,3", "--warmup", 1, "--runs", 1]
    document = floorline.document(*command, *options, env=env)
    assert {side["error"] for side in document["baselines"]} == {None}
    wait_until(lambda: not processes_with(env["TMPDIR"]))
    events = [line.split() for line in Path(env["TMPDIR"] + ".events").read_text().splitlines()]
    return ({process for event, process in events if event == kind} for kind in ("start", "load"))


def test_one_python_serves_a_sweep_and_each_side_is_a_fresh_copy(floorline, stand_in):
    started, loaded = sweep_events(floorline, *stand_in, "no-grad,compile-graphs")
    assert (len(started), len(loaded - started)) == (1, 6)


def test_a_python_that_dies_is_replaced(floorline, stand_in):
    started, loaded = sweep_events(floorline, *stand_in, "eager-attention")
    assert (len(started), len(loaded - started)) == (3, 3)


def test_if_an_import_has_started_cuda_each_side_starts_anew(floorline, stand_in):
    command, env = stand_in
    started, loaded = sweep_events(floorline, command, env | {"STARTS_CUDA": "1"}, "no-grad")
    assert (len(started), len(loaded & started)) == (4, 3)


def test_without_the_ladder_floorline_has_no_other_rungs(floorline, stand_in):
    command, env = stand_in
    [result] = floorline.document(*command, "--ladder", "off", "--runs", 8, env=env)["results"]
    assert (result["rungs"], result["ladder"], result["why_no_ladder"]) == ([], None, "--ladder is off.")
    assert result["baselines"][0]["ratio"]["value"] == pytest.approx(100 / result["latency_us"]["median"])


def test_an_idle_side_is_stopped_with_all_that_it_started(floorline, stand_in):
    command, env = stand_in
    with floorline.start(*command, "--against", "compile,frozen", env=env) as process:
        wait_until(lambda: sum("sleep" in name for name in processes_with(env["TMPDIR"])) == 2)
        states = processes_with(env["TMPDIR"])
        by_name = {Path(f"/proc/{name.split()[0]}/comm").read_text().strip(): state for name, state in states.items()}
        process.terminate()
    assert [state for name, state in states.items() if "--serve" in name] == ["T"]
    assert (by_name["compile"], by_name["python"], by_name["frozen"] == "T") == ("T", "T", False)
    assert sorted(state for name, state in states.items() if "sleep" in name)[-1] == "T"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_no_process_and_no_file(floorline, stand_in, ending):
    command, env = stand_in
    with floorline.start(*command, "--against", "compile,frozen", env=env) as process:
        wait_until(lambda: sum("sleep" in name for name in processes_with(env["TMPDIR"])) == 2)
        process.send_signal(ending)
        assert process.wait(10) == -ending
        assert "interrupted" in process.stderr.read()
    wait_until(lambda: not processes_with(env["TMPDIR"]))
    assert not os.listdir(env["TMPDIR"])


def test_kill_9_takes_the_workers_with_it(floorline, tmp_path):
    env = {"TMPDIR": str(tmp_path)}
    with floorline.start("compare", TINY_BERT, *CPU, "--against", "floorline", "--rounds", 1000, env=env) as process:
        wait_until(lambda: len(processes_with(str(tmp_path))) == 3)
        time.sleep(0.3)
        process.kill()
    wait_until(lambda: not processes_with(str(tmp_path)))


def test_kill_9_takes_a_busy_baseline_with_it(floorline, stand_in):
    command, env = stand_in
    with floorline.start(*command, "--against", "frozen", env=env) as process:
        [child] = wait_until(lambda: [name for name in processes_with(env["TMPDIR"]) if "sleep" in name])
        process.kill()
    wait_until(lambda: list(processes_with(env["TMPDIR"])) == [child])
    os.kill(int(child.split()[0]), signal.SIGKILL)


def test_floorline_beside_itself_needs_no_python(floorline, tmp_path):
    options = ["--against", "floorline", "--runs", 28, "--rounds", 4, "--output", tmp_path / "result.json"]
    text = floorline.text("compare", TINY_BERT, "the cat sat", *CPU, *options, env={"PATH": ""})
    [result] = json.loads((tmp_path / "result.json").read_text())["results"]
    [again] = result["baselines"]
    rounds = 4 - dropped_rounds(result)
    assert (result["seq"], again["max_abs_error"], again["latency_us"]["count"]) == (5, 0, 7 * rounds)
    assert (result["confidence"], len(again["round_medians_us"])) == (1 - 2 / 2**rounds, rounds)
    assert re.search(rf"floorline again +[\d.,]+ +{7 * rounds} +[\d.]+x +-?[\d.]+ to [\d.]+ +0 ", text)
    assert f"{int(100 * result['confidence'])}% interval" in text


def test_a_python_without_pytorch_is_refused(floorline, tmp_path):
    bare = tmp_path / "bin/python"
    bare.parent.mkdir()
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o755)
    assert "with torch, transformers and safetensors" in floorline.error("compare", TINY_BERT, "--python", tmp_path)
    assert "not a program" in floorline.error("compare", TINY_BERT, "--python", tmp_path / "none")


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="this kernel keeps no scheduler statistics")
def test_threads_that_wait_for_a_processor_make_a_noisy_run(floorline):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        text = floorline.text("bench", "preset:mnist", *CPU, "--threads", 3, "--runs", 5, "--warmup", 1)
    finally:
        os.sched_setaffinity(0, allowed)
    assert "noisy: it had to wait for a processor" in text
