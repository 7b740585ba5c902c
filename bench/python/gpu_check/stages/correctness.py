"""Stages that ask whether the answers are right. They time nothing, so their steps run side by side."""

import json
from dataclasses import replace
from pathlib import Path

from harness import ONCE
from speed import BERT, DISTILBERT, GPT2, LLAMA_DECODING, MNIST, Work

from ..host import BART, BIN, QWEN3, ROBERTA, TINY, TINY_DECODERS, Host, name_of
from ..step import FAULTS, CheckError, Step

LIMIT_SECONDS = 90
SANITIZER_SECONDS = 270
UNTUNED = ("--tune", "off")
RAGGED = ("--mask", "ragged")
SHARDS = {"kernels_tests": 4, "engine_tests": 2}  # Their time goes on float64 references, on the host.
REHEARSED_SHARE = 16

EVERY_KIND = {
    "distilbert": (Work(DISTILBERT, 2, 500), RAGGED),
    "bert": (Work(BERT, 2, 500), RAGGED),
    "roberta": (Work(ROBERTA, 2, 500), RAGGED),
    "gpt2": (Work(GPT2, 2, 128), ()),
    "decoding": (Work(GPT2, 3, 8, 48), RAGGED),
    "bart": (Work(BART, 2, 100, 16), RAGGED),
    "qwen3": (Work(QWEN3, 3, 200, 16), RAGGED),
    "mnist": (Work(MNIST, 64), ()),
}
# At these sizes a plan has the composites and the kernels for few rows.
OWN_KERNELS = {
    "distilbert": Work(DISTILBERT, 1, 16),
    "gpt2": Work(GPT2, 8, 16),
    "decoding": Work(GPT2, 1, 8, 8),
    "qwen3": Work(QWEN3, 1, 8, 8),
    "mnist": Work(MNIST, 8),
}


def in_shards(step: Step, count: int, host: Host) -> list[Step]:
    def shard(index: int, total: int) -> dict[str, str]:
        return {**step.variables, "GTEST_SHARD_INDEX": str(index), "GTEST_TOTAL_SHARDS": str(total)}

    if host.is_rehearsal:
        return [replace(step, variables=shard(0, REHEARSED_SHARE))]
    if count == 1:
        return [step]
    return [replace(step, name=f"{step.name}-{index + 1}", variables=shard(index, count)) for index in range(count)]


def test_command(program: str, names: str) -> list[str]:
    return [str(BIN / program), f"--gtest_filter={names}", "--gtest_color=no"]


def tests(host: Host) -> list[Step]:
    steps = []
    for program in sorted(file.name for file in BIN.glob("*_tests")):
        step = Step(program, test_command(program, "*Cpu*" if host.is_cpu else "*Cuda*"), LIMIT_SECONDS, alone=False)
        steps += in_shards(step, SHARDS.get(program, 1), host)
    return steps


def check(host: Host, name: str, work: Work, *options: str, dtypes: str = "fp16,bf16") -> Step:
    return Step(name, host.check(work, *options, *UNTUNED, dtype=dtypes), LIMIT_SECONDS, alone=False)


def own_kernels(host: Host, pdl: str) -> list[Step]:
    options = ["--kernels", "own", "--pdl", pdl]
    return [check(host, f"pdl-{pdl}-{name}", work, *options) for name, work in OWN_KERNELS.items()]


def decoders(host: Host) -> list[Step]:
    """Llama-1B has the plan that `tuning` chose and `default-plan` times."""
    llama = host.check(LLAMA_DECODING, "--tune", "cached")
    work = ["--batch", "2", "--seq", "9", "--max-new-tokens", "3", *RAGGED, "--dtype", "bf16"]
    tiny = host.compare(*TINY_DECODERS, *work, "--against", "no-grad", "--probe", "none", *ONCE, *UNTUNED)
    return [
        Step(name_of(LLAMA_DECODING), llama, LIMIT_SECONDS, alone=False),
        Step("tiny-decoders", tiny, LIMIT_SECONDS, alone=False),
    ]


def parity(host: Host) -> list[Step]:
    dtypes = host.dtype if host.is_rehearsal else "fp16,fp32,bf16,tf32"
    steps = [check(host, name, work, *options, dtypes=dtypes) for name, (work, options) in EVERY_KIND.items()]
    return steps[:1] if host.is_cpu else decoders(host) + steps + own_kernels(host, "on" if host.has_pdl else "off")


def require_wgmma(result: Path) -> None:
    for point in json.loads(result.read_text())["results"]:
        if not any(variant.startswith("wgmma") for variant in point["variants"]["linear"]):
            raise CheckError(f"in {point['dtype']} no step ran wgmma. The build needs code for sm_90a.")


def trials(host: Host) -> list[Step]:
    """What `parity` does not reach on this GPU: our kernels without PDL, and wgmma, which only tuning chooses."""
    steps = own_kernels(host, "off") if host.has_pdl else []
    verify = None if host.is_rehearsal else require_wgmma  # A tiny model need have no shape that suits it.
    for name in ("bert", "gpt2") if host.has_wgmma else ():
        work, options = EVERY_KIND[name]
        step = check(host, f"wgmma-{name}", work, *options, "--kernels", "linear=wgmma+auto")
        steps.append(replace(step, verify=verify))
    return steps


def sanitizer(host: Host) -> list[Step]:
    """NVIDIA's own kernels give false reports, so only those in floorline's namespace are checked. initcheck would
    then miss what the others write, so it has no filter, and plans with no library in them."""

    def under(tool: str, name: str, command: list[str]) -> Step:
        prefix = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", "--print-limit", "20"]
        prefix += ["--report-api-errors", "no"] * (tool == "memcheck")  # Some tests make a call fail.
        prefix += ["--kernel-name", "kns=floorline"] * (tool != "initcheck")
        faults = FAULTS + "|Running 0 tests"
        return Step(f"{tool}-{name}", prefix * host.has_tools + command, SANITIZER_SECONDS, alone=False, faults=faults)

    def of_suites(program: str, *suites: str) -> list[str]:
        return test_command(program, ":".join(f"{suite}.*{host.device.capitalize()}*" for suite in suites))

    variants = of_suites(
        "kernels_tests", "Every*Variant", "GenerationOps", "DecoderOps", "ProjectionOps", "TrainingOps"
    )
    models = of_suites("engine_tests", "Parity", "Generation", "Decoders", "Backward", "ImageNets")
    steps = [
        *in_shards(under("memcheck", "variants", variants), 1, host),
        *in_shards(under("memcheck", "models", models), 1, host),
        *in_shards(under("synccheck", "variants", variants), 1, host),
        *in_shards(
            replace(under("racecheck", "variants", variants), variables={"FLOORLINE_TEST_RACECHECK": "1"}), 3, host
        ),
    ]
    own = ["--dtype", "fp16", "--kernels", "own", "--launch", "stream", *UNTUNED, *ONCE]
    for name, arguments in {
        "bert": [TINY[BERT], "--batch", "3", "--seq", "37"],
        "sampling": [TINY[GPT2], "--seq", "11", "--max-new-tokens", "13", "--top-k", "40", "--top-p", "0.9"],
        "training": [TINY[BART], "--batch", "3", "--seq", "19", *RAGGED, "--backward", "--dropout"],
        "mnist": [MNIST, "--batch", "1"],
        "qwen3": [TINY[QWEN3], "--batch", "2", "--seq", "11", *RAGGED, "--max-new-tokens", "5"],
    }.items():
        steps.append(under("initcheck", name, host.floorline("run", *arguments, *own)))
    return steps[::3] if host.is_cpu else steps
