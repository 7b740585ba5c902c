"""Runs steps within a time limit, so that one that hangs costs only itself."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .attempt import Attempt
from .process import POLL_SECONDS, Process, end_all
from .step import Outcome, Record

RESERVED_SHARE = 0.5  # Of its even share of the time, what a step can count on.


def in_batches(records: Sequence[Record]) -> list[list[Record]]:
    """Each is one step that runs alone, or neighbours that run together."""
    batches: list[list[Record]] = []
    for record in records:
        if record.step.alone or not batches or batches[-1][0].step.alone:
            batches.append([])
        batches[-1].append(record)
    return batches


@dataclass(frozen=True)
class Schedule:
    jobs: int
    time_factor: float
    on_change: Callable[[], None]

    def run(self, records: Sequence[Record], deadline: float) -> None:
        batches = in_batches(records)
        limits = [max(record.step.limit_seconds for record in batch) for batch in batches]
        reserved_seconds = RESERVED_SHARE * (deadline - time.monotonic())
        for index, batch in enumerate(batches):
            self.run_batch(batch, deadline - reserved_seconds * sum(limits[index + 1 :]) / sum(limits))

    def run_batch(self, batch: Sequence[Record], deadline: float) -> None:
        waiting, running = deque(batch), dict[Process, Attempt]()
        try:
            while running or (waiting and time.monotonic() < deadline):
                before = len(waiting)
                while waiting and len(running) < self.jobs and time.monotonic() < deadline:
                    record = waiting.popleft()
                    limit = time.monotonic() + self.time_factor * record.step.limit_seconds
                    attempt = Attempt(record, min(deadline, limit))
                    if process := attempt.start():
                        running[process] = attempt
                if self.collect(running) or len(waiting) < before:
                    self.on_change()
                else:
                    time.sleep(POLL_SECONDS)
        finally:
            end_all(list(running))
            for attempt in running.values():
                attempt.conclude(Outcome.CUT_SHORT)

    @staticmethod
    def collect(running: dict[Process, Attempt]) -> bool:
        """Judges those that have ended or are overdue, and says whether there were any."""
        ended = [process for process in running if process.has_ended()]
        overdue = [each for each in running if each not in ended and time.monotonic() > running[each].deadline]
        attempts = {process: running.pop(process) for process in ended + overdue}
        for (process, attempt), status in zip(attempts.items(), end_all(list(attempts)), strict=True):
            attempt.judge(Outcome.TIMED_OUT if process in overdue else Outcome.FAILED if status else Outcome.PASSED)
        return bool(attempts)
