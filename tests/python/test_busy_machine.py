"""The arithmetic of bench/python/busy_machine.py, and its hold on the processes that it starts."""

import argparse
import os
import sys

import numpy as np
import pytest
from busy_machine import loaded, running, slowest_mean_us, time_at_once
from safetensors.numpy import save_file
from speed import Work
from support import TINY_BERT


class MadeUpWorker:
    def __init__(self, time_us):
        self.time_us = time_us

    def send(self, runs, **_):
        self.runs = runs

    def receive(self):
        return {"samples": [self.time_us(run, self.runs) for run in range(self.runs)]}


def test_stalls_count():
    stalling = MadeUpWorker(lambda run, _: 11_000 if run % 10 == 5 else 1000)
    assert slowest_mean_us(stalling) == pytest.approx(2000, rel=0.02)


def test_the_slower_of_two_counts_and_only_while_both_run():
    fast = MadeUpWorker(lambda *_: 1000)
    faster_once_alone = MadeUpWorker(lambda run, runs: 4000 if run < runs / 4 else 500)
    assert slowest_mean_us(fast, faster_once_alone) == pytest.approx(4000)


def test_a_process_ends_when_its_block_fails():
    with pytest.raises(KeyboardInterrupt), running(sys.executable, "-c", "import time; time.sleep(60)") as process:
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(process.pid, 0)


def test_it_speaks_the_workers_protocol(floorline, tmp_path):
    save_file({"input_ids": np.array([[5, 6, 7]])}, inputs := tmp_path / "inputs.safetensors")
    args = argparse.Namespace(floorline=str(floorline.path), dtype="fp32")
    with loaded(args, Work(str(TINY_BERT), 1, 3), inputs) as worker:
        [samples] = time_at_once([worker], 3)
    assert len(samples) == 3 and min(samples) > 0
