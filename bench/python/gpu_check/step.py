"""One command of a stage, and how it went."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

OUT = Path("out")  # What goes into the archive. Steps run in a temporary folder, and so name no path of the host's.
RESULT = "{result}"  # In a command: the file for the step's result.
# A test that finds no GPU, a variant that is dropped and a baseline that cannot run all exit with 0.
FAULTS = r"^no GPU: |^floorline: warning|not run: "


class CheckError(Exception):
    """Its message is for the user."""


class Outcome(str, Enum):
    PASSED = "passed"
    FAILED = "FAILED"
    TIMED_OUT = "TIMED OUT"
    CUT_SHORT = "CUT SHORT"  # It was running when the archive was last written.
    NOT_RUN = "NOT RUN"


@dataclass(frozen=True)
class Step:
    name: str
    command: Sequence[str] | Callable[[], Sequence[str]]  # A function, if it depends on an earlier step's result.
    limit_seconds: float
    alone: bool = True  # Else it times nothing: it runs beside its neighbours, on a copy of the cache.
    variables: Mapping[str, str] = field(default_factory=dict)
    faults: str = FAULTS
    suffix: str = ".json"
    digest: Callable[[str], str] | None = None  # Makes the result from its stdout.
    verify: Callable[[Path], None] | None = None  # Raises a CheckError if the result is wrong.


@dataclass
class Record:
    stage: str
    step: Step
    outcome: Outcome = Outcome.NOT_RUN
    seconds: float = 0

    @property
    def result(self) -> Path:
        return OUT / self.stage / (self.step.name + self.step.suffix)

    def summary(self) -> dict[str, object]:
        seconds = round(self.seconds, 1)
        return {"stage": self.stage, "name": self.step.name, "outcome": self.outcome.value, "seconds": seconds}
