"""Which stages make a pass, and the time that each may take. docs/gpu-check.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass

from .host import Host
from .stages import correctness, counters, extras, timing
from .step import Step

EXTRAS = (extras.kernels, extras.ladder, extras.training, extras.timings, extras.compiled, extras.targets, extras.grid)
Stage = Callable[[Host], list[Step]]


def name_of_stage(stage: Stage) -> str:
    return stage.__name__.replace("_", "-")


@dataclass(frozen=True)
class Slot:
    """Stages that share a time limit. What they leave goes to the slots after them."""

    seconds: float
    stages: tuple[Stage, ...]


@dataclass(frozen=True)
class Pass:
    seconds: float  # A little under its whole minutes, which leaves time to end the steps and write the archive.
    slots: tuple[Slot, ...]
    starts_afresh: bool = False  # Its tuning cache may be shipped, so it holds only this run's times.


INFO_SECONDS = 20
PASSES = {
    # `speed` has its 210 s whatever happens before it.
    "first": Pass(
        410,
        (
            Slot(70, (timing.tuning,)),  # First, so that Llama-1B's tuned plan is checked beside the other checks.
            Slot(110, (correctness.tests, correctness.parity, correctness.trials)),
            Slot(210, (timing.speed,)),
            Slot(40, (timing.default_plan,)),
            Slot(120, (timing.pdl,)),
        ),
        starts_afresh=True,
    ),
    "second": Pass(530, (Slot(180, (timing.precompile,)), Slot(530, (timing.peers,)))),
    "third": Pass(
        470, (Slot(20, (counters.launches,)), Slot(180, (counters.ncu,)), Slot(470, (correctness.sanitizer,)))
    ),
}
# A stage that is named is a pass of its own.
STAGES = {
    name_of_stage(stage): Pass(extras.STAGE_SECONDS, (Slot(extras.STAGE_SECONDS, (stage,)),))
    for stage in (*(stage for each in PASSES.values() for slot in each.slots for stage in slot.stages), *EXTRAS)
}
