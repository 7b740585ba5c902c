"""One step, from its start to its outcome and its part of the stage's log."""

import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

from .process import Process
from .step import OUT, RESULT, CheckError, Outcome, Record

CACHE = OUT / "cache"
MOST_LOG_CHARACTERS = 200_000
LINES_OF_A_FAILURE = 12


def shortened(text: str) -> str:
    half = MOST_LOG_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}"


class Attempt:
    def __init__(self, record: Record, deadline: float) -> None:
        self.record, self.step, self.deadline = record, record.step, deadline
        self.began = time.monotonic()
        self.scratch = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.log, self.stdout = self.scratch / "log", self.scratch / "stdout"
        self.log.touch()
        self.command: list[str] = []

    def start(self) -> Process | None:
        """None if it cannot be started, and has so failed."""
        self.record.outcome = Outcome.CUT_SHORT
        self.record.result.parent.mkdir(exist_ok=True)
        variables = {**os.environ, "TMPDIR": str(self.scratch), "FLOORLINE_CACHE": str(CACHE), **self.step.variables}
        if not self.step.alone:  # Ceilings that are measured on a busy machine must not be kept.
            copy = shutil.copytree(CACHE, self.scratch / "cache")
            variables |= {"FLOORLINE_CACHE": str(copy), "OMP_WAIT_POLICY": "passive"}
        try:
            words = self.step.command() if callable(self.step.command) else self.step.command
            self.command = [str(self.record.result) if word == RESULT else word for word in words]
            return Process(self.command, variables, self.stdout if self.step.digest else self.log, self.log)
        except (OSError, CheckError) as error:
            self.conclude(Outcome.FAILED, f"It could not be started: {error}\n")
            return None

    def judge(self, outcome: Outcome) -> None:
        """`outcome` goes by its exit status alone."""
        try:
            if self.step.digest:
                self.record.result.write_text(self.step.digest(self.stdout.read_text(errors="replace")))
            if outcome == Outcome.PASSED and self.step.verify:
                self.step.verify(self.record.result)
            if outcome == Outcome.PASSED and re.search(self.step.faults, self.output(), re.MULTILINE):
                raise CheckError("Its output reports a fault.")
        except (CheckError, ValueError, LookupError, OSError) as error:
            self.conclude(Outcome.FAILED if outcome == Outcome.PASSED else outcome, f"{error}\n")
        else:
            self.conclude(outcome)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def conclude(self, outcome: Outcome, remark: str = "") -> None:
        record, output = self.record, shortened(self.output()) + remark
        record.outcome, record.seconds = outcome, time.monotonic() - self.began
        with open(OUT / f"{record.stage}.log", "a") as log:
            log.write(f"==== {self.step.name}: {shlex.join(self.command)}\n{output}")
        print(f"{record.stage} {self.step.name}: {outcome.value}, {record.seconds:.0f} s", flush=True)
        if outcome != Outcome.PASSED:
            print(*output.splitlines()[-LINES_OF_A_FAILURE:], sep="\n", flush=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
