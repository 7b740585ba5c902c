"""Measures how much floorline slows down on two processors that it has to share. A missed limit is only marked.

A round takes the mean time of a run on the quiet machine and beside each kind of neighbour, since a median would hide
the runs that stall. A try is new processes and the median of their rounds' ratios, since a shared host can halve even
the quiet speed for seconds. The table has the median try and the worst.
"""

import argparse
import contextlib
import ctypes
import itertools
import json
import math
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import print_row, script_parser, table_head
from safetensors.numpy import save_file
from speed import BERT, DISTILBERT, Work, three_digits

WORKS = (Work(DISTILBERT, 1, 16), Work(BERT, 1, 128))
LIMITS = {"one busy process": 2.0, "two busy processes": 3.0, "another floorline": 2.2}
THREADS, ROUNDS = 2, 3
WARM_UP_US, LEAST_US, AIMED_US = 0.2e6, 1e6, 1.3e6
MARGIN_US = 0.03e6  # Two processes that are asked at once start within this time of each other.
ANSWER_SECONDS = 600
PR_SET_PDEATHSIG = 1
SPIN = "print(flush=True)\nwhile True: pass"


@contextlib.contextmanager
def running(*command: str, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """The process ends with the block, or with this script if that is killed."""
    prctl = ctypes.CDLL(None).prctl
    with subprocess.Popen(command, preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL), **streams) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def spinning() -> Iterator[None]:
    with running(sys.executable, "-S", "-c", SPIN, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield


class Worker:
    """floorline as `compare` drives it (bench/compare/server.cpp). Unlike `bench`, it starts timing when it is told."""

    def __init__(self, link: socket.socket) -> None:
        link.settimeout(ANSWER_SECONDS)
        self.link = link

    def send(self, **message: object) -> None:
        with contextlib.suppress(ConnectionError):  # receive() then tells of it.
            self.link.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Any:
        line = b""
        with contextlib.suppress(OSError), self.link.makefile("rb") as answers:
            line = answers.readline()
        if not line:
            sys.exit(f"floorline ended, or gave no answer in {ANSWER_SECONDS} s.")
        if "error" in (answer := json.loads(line)):
            sys.exit(f"floorline: {answer['error']}")
        return answer


@contextlib.contextmanager
def serving(floorline: str, model: str, options: Mapping[str, object], inputs: Path) -> Iterator[Worker]:
    """It has tuned, or found the tuning cached, before the block begins."""
    ours, theirs = socket.socketpair()
    with ours, theirs, running("sh", "-c", 'exec "$0" --serve 3<&0', floorline, stdin=theirs):
        theirs.close()
        worker = Worker(ours)
        words = {"device": "cpu", "tune": "on"} | {name: str(value) for name, value in options.items()}
        request = {"command": "bench", "models": [model], "options": words}
        worker.send(do="load", request=request, inputs=str(inputs))
        worker.receive()
        yield worker


def loaded(args: argparse.Namespace, work: Work, inputs: Path) -> contextlib.AbstractContextManager[Worker]:
    return serving(args.floorline, work.model, {"dtype": args.dtype, "threads": THREADS}, inputs)


def time_at_once(workers: Sequence[Worker], runs: int) -> list[list[float]]:
    for worker in workers:
        worker.send(do="time", warmup=0, runs=runs)
    return [worker.receive()["samples"] for worker in workers]


def runs_between(samples_us: Sequence[float], start_us: float, end_us: float) -> float:
    """A run that is partly in the period counts by that part."""
    ends_us = [0.0, *itertools.accumulate(samples_us)]
    first, last = np.interp([start_us, end_us], ends_us, range(len(ends_us)))
    return float(last - first)


def slowest_mean_us(*workers: Worker) -> float:
    """Only the time in which all of them are running counts."""
    runs = 1
    while (took_us := min(map(sum, time_at_once(workers, runs)))) < WARM_UP_US:
        runs *= 2
    shared_us, counts = 0.0, np.zeros(len(workers))
    while shared_us < LEAST_US:
        runs = math.ceil(runs * (AIMED_US - shared_us) / took_us)
        samples = time_at_once(workers, runs)
        took_us = min(map(sum, samples))
        if took_us > 2 * MARGIN_US:
            shared_us += took_us - 2 * MARGIN_US
            counts += [runs_between(each, MARGIN_US, took_us - MARGIN_US) for each in samples]
    return shared_us / float(counts.min())


def ticks() -> tuple[int, int]:
    """The idle time and all the time of this script's processors."""
    names = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    rows = [list(map(int, words[1:9])) for words in lines if words[0] in names]
    return sum(row[3] + row[4] for row in rows), sum(map(sum, rows))


def is_quiet() -> bool:
    idle_before, all_before = ticks()
    time.sleep(0.2)
    idle_after, all_after = ticks()
    return idle_after - idle_before >= 0.8 * (all_after - all_before)


def time_round(worker: Worker, other: Worker) -> list[float]:
    """The quiet time, and then the ratio to it for each of LIMITS."""
    pair_us, quiet_us = slowest_mean_us(worker, other), slowest_mean_us(worker)
    with spinning():
        one_busy_us = slowest_mean_us(worker)
        with spinning():
            two_busy_us = slowest_mean_us(worker)
    return [quiet_us, *(us / quiet_us for us in (one_busy_us, two_busy_us, pair_us))]


def try_once(args: argparse.Namespace, work: Work, inputs: Path) -> list[float]:
    with loaded(args, work, inputs) as worker, loaded(args, work, inputs) as other:
        if not is_quiet():
            print(f"warning: other work is using the processors, so this try of {work} is unreliable", file=sys.stderr)
        rounds = [time_round(worker, other) for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def show(args: argparse.Namespace, work: Work, inputs: Path) -> None:
    save_file({"input_ids": np.random.default_rng(0).integers(1000, 2000, (work.batch, work.seq))}, inputs)
    quiet_us, *by_neighbour = zip(*(try_once(args, work, inputs) for _ in range(args.tries)), strict=True)
    quiet_ms = three_digits(statistics.median(quiet_us) / 1000)
    for (neighbour, limit), ratios in zip(LIMITS.items(), by_neighbour, strict=True):
        figures = (f"{ratio:.2f}x" for ratio in (statistics.median(ratios), max(ratios)))
        verdict = "met" if max(ratios) <= limit else "**missed**"
        print_row(f"{work}, beside {neighbour}", quiet_ms, *figures, f"{limit:.1f}x, {verdict}")


def main() -> None:
    parser = script_parser(__doc__, has_device=False)
    parser.add_argument("--dtype", choices=["fp32", "fp16", "bf16"], default="fp32")
    parser.add_argument("--only", default="", help="the work whose name holds this text")
    parser.add_argument("--tries", type=int, choices=range(1, 1000), metavar="N", default=10)
    args = parser.parse_args()

    works = [work for work in WORKS if args.only in str(work)]
    if not works:
        parser.error(f"--only: expected a part of {' or '.join(map(str, WORKS))}, found {args.only}")
    processors = sorted(os.sched_getaffinity(0))[:THREADS]
    if len(processors) < THREADS:
        sys.exit(f"This needs {THREADS} processors, and may use only {len(processors)}.")
    os.sched_setaffinity(0, processors)  # Every process that it starts inherits them.

    print(table_head("Work", "Quiet ms", "Median", "Worst", "Limit"), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for work in works:
            show(args, work, Path(folder) / "inputs.safetensors")


if __name__ == "__main__":
    main()
