"""Stages that measure the speed targets. Whatever is timed has the GPU and the host to itself."""

from collections.abc import Sequence

from harness import ONCE
from speed import LLAMA_DECODING, Work

from ..host import Host, name_of
from ..step import RESULT, Step

INDUCTOR_CACHE = "inductor"


def tuning(host: Host) -> list[Step]:
    works = () if host.is_emulated else host.works_with_llama
    return [Step(name_of(work), host.floorline("kernels", "tune", *host.arguments(work)), 30) for work in works]


def beside(host: Host, work: Work, baselines: Sequence[str], limit_seconds: float) -> Step:
    """8 rounds are the fewest that give a 99% interval. The ladder would double the time."""
    options = ["--against", ",".join(baselines), "--ladder", "off", "--rounds", "8", "--probe", "none"]
    options += ["--warmup", "1", "--runs", "8"] * host.is_rehearsal
    return Step(name_of(work), host.compare(*host.arguments(work), *options), limit_seconds)


def speed(host: Host) -> list[Step]:
    baselines = ["eager"] if host.is_rehearsal else ["eager", "cuda-graph"]
    return [beside(host, work, baselines, 75) for work in host.works]


def timed_plans(host: Host, works: Sequence[Work], *options: str) -> list[Step]:
    steps = []
    for work in works:
        padding = ["--padding", "compute"] * bool(work.seq and not work.new_tokens)  # So that the plan is compare's.
        arguments = [*host.arguments(work), *padding, *options, *ONCE * host.is_rehearsal]
        steps.append(Step(name_of(work), host.floorline("bench", *arguments, "--output", RESULT), 30))
    return steps


def checked_plans(host: Host, *options: str) -> list[Step]:
    """Timing has tuned each plan, so the checks that follow it see the same kernels."""
    return timed_plans(host, host.works, *options) + [
        Step(f"{name_of(work)}-parity", host.check(work, *options, "--tune", "cached"), 50, alone=False)
        for work in host.works
    ]


def default_plan(host: Host) -> list[Step]:
    """What `pdl` is set against, timed as that is. `speed` has checked it, or `parity` for Llama-1B."""
    llama = [] if host.is_cpu else timed_plans(host, [LLAMA_DECODING], "--tune", "cached")
    return llama + timed_plans(host, host.works)


def pdl(host: Host) -> list[Step]:
    """The plans without PDL, which show its gain, and fill the other tuning table."""
    return checked_plans(host, "--pdl", "off") if host.has_pdl else []


def compiled_modes(host: Host) -> list[str]:
    """On a CPU, torch.compile takes a minute even for a tiny model."""
    return ["frozen"] if host.is_rehearsal else ["compile", "compile-graphs"]


def precompile(host: Host) -> list[Step]:
    """Fills Inductor's cache. Its choices of block sizes were timed on a shared GPU, so those are then deleted."""
    options = ["--tune", "off", "--probe", "none", *ONCE]
    steps = [
        Step(
            f"{name_of(work)}-{mode}",
            host.compare(*host.arguments(work), "--against", mode, *options),
            170,
            alone=False,
            variables={"TORCHINDUCTOR_COMPILE_THREADS": "2"},
        )
        for work in host.works
        for mode in compiled_modes(host)
    ]
    return [*steps, Step("forget-autotuning", ["find", INDUCTOR_CACHE, "-name", "*.best_config", "-delete"], 20)]


def peers(host: Host) -> list[Step]:
    return [beside(host, work, compiled_modes(host), 150 if work.new_tokens else 90) for work in host.works]
