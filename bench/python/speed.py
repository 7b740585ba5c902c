"""Measures the speed figures of docs/performance.md. A missed target of docs/targets.md is only marked.

peers      each shape beside PyTorch's modes, ONNX Runtime, OpenVINO and the floor
bf16       the same on a CPU in bf16, beside the peers that have it
llama      on a GPU, Llama-1B decoding in bf16: beside PyTorch's modes, and its time for a token
training   a forward and a backward pass, in time and memory, beside PyTorch eager
decoding   GPT-2's rate with each type of weights
growth     time and memory from batch 8 to batch 80
start      loading, tuning with an empty cache, and peak memory
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import ONCE, document, print_row, script_parser, table_head

DISTILBERT, BERT, GPT2, MNIST = (f"preset:{name}" for name in ("distilbert", "bert-base", "gpt2", "mnist"))
LLAMA = "preset:llama-1b"
TITLES = {LLAMA: "Llama-1B", DISTILBERT: "DistilBERT", BERT: "BERT", GPT2: "GPT-2", MNIST: "MNIST net"}


@dataclass(frozen=True)
class Work:
    model: str
    batch: int
    seq: int = 0
    new_tokens: int = 0

    def __str__(self) -> str:
        shape = f"{self.batch}x{self.seq}" if self.seq else f"x{self.batch}"
        return f"{TITLES[self.model]} {shape}" + (f" + {self.new_tokens}" if self.new_tokens else "")

    def arguments(self) -> list[str]:
        sizes = {"--batch": self.batch, "--seq": self.seq, "--max-new-tokens": self.new_tokens}
        return [self.model, *(f"{flag}={size}" for flag, size in sizes.items() if size)]


DECODING = Work(GPT2, 1, 8, 64)
LLAMA_DECODING, LLAMA_DTYPE = Work(LLAMA, 1, 32, 128), "bf16"
LLAMA_TOKEN_TARGET_US = 970  # On an H100.

# How many times as fast as the best peer each should be.
TARGETS = {
    "cpu": {
        Work(DISTILBERT, 1, 16): 1.3,
        Work(BERT, 1, 128): 1.15,
        Work(BERT, 8, 128): 1.15,
        Work(BERT, 2, 512): 1.15,
        Work(GPT2, 1, 8): 1.2,
        DECODING: 1.2,
        Work(MNIST, 64): 1.3,
    },
    "cuda": {
        Work(DISTILBERT, 1, 16): 2.5,
        Work(BERT, 1, 128): 2.0,
        Work(BERT, 8, 128): 1.5,
        Work(BERT, 2, 512): 1.5,
        Work(BERT, 64, 256): 1.25,
        Work(MNIST, 64): 4.0,
        Work(GPT2, 1, 8): 2.3,
        Work(GPT2, 1, 96, 64): 2.2,
        Work(GPT2, 1, 960, 64): 2.2,
        Work(BERT, 8, 64): 1.7,
        Work(BERT, 16, 64): 1.5,
        Work(BERT, 16, 128): 1.4,
        Work(BERT, 8, 256): 1.4,
        Work(BERT, 64, 64): 1.35,
        Work(BERT, 16, 256): 1.35,
        Work(BERT, 64, 128): 1.3,
    },
}
BF16_TARGETS = {
    Work(DISTILBERT, 1, 16): 1.5,
    Work(BERT, 1, 128): 1.15,
    Work(BERT, 8, 128): 1.15,
    Work(BERT, 2, 512): 1.15,
    Work(GPT2, 1, 8): None,
    DECODING: None,
    Work(MNIST, 64): None,
}
PEERS = {"cpu": "eager,frozen,compile,onnxruntime,openvino", "cuda": "eager,cuda-graph,compile,compile-graphs"}
BF16_PEERS = "eager,frozen,compile,openvino"
DTYPES = {"cpu": "fp32", "cuda": "fp16"}


def measure(args: argparse.Namespace, command: str, work: Work, *options: object, dtype: str = "", **rest: Any) -> Any:
    """floorline's warnings are let through, as gpu-check looks for them."""
    arguments = [command, *work.arguments(), "--dtype", dtype or DTYPES[args.device], *options]
    return document(args, *arguments, stderr=sys.stderr, **rest)["results"][0]


def print_header(*titles: str) -> None:
    print("\n" + table_head(*titles), flush=True)


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def with_interval(ratio: Any) -> str:
    return f"{ratio['value']:.2f}x ({ratio['low']:.2f} to {ratio['high']:.2f})"


def with_range(ratios: list[float]) -> str:
    return with_interval({"value": statistics.median(ratios), "low": min(ratios), "high": max(ratios)})


def against_target(ratios: Iterable[Any], target: float | None, has_every_peer: bool = True) -> list[str]:
    """A peer that is missing could only lower the best ratio."""
    best = min(ratios, key=lambda ratio: ratio["value"])
    if target is None:
        return [with_interval(best), ""]
    verdict = "**missed**" if best["value"] < target else "met" if has_every_peer else "open"
    return [with_interval(best), f"{target:g}x, {verdict}"]


def comparing(args: argparse.Namespace) -> list[object]:
    return ["--python", sys.executable, *(["--rounds", args.compare_rounds] if args.compare_rounds else [])]


def show_comparisons(args: argparse.Namespace, dtype: str, peers: str, targets: Mapping[Work, float | None]) -> None:
    against, is_usual = args.against or peers, dtype == DTYPES[args.device]
    names, title = against.split(","), "Work" if is_usual else f"Work in {dtype}"
    print_header(title, "ms", "Floor / time", *(f"`{name}`" for name in names), "Over the best", "Target", "Overhead")
    options = ["--against", against, *comparing(args), "--resume" if args.resume else "--restart"]
    remarks = {}
    for work, target in targets.items():
        if args.only not in str(work):
            continue
        file = args.results / (str(work).replace(" ", "") + (".json" if is_usual else f"-{dtype}.json"))
        result = measure(args, "compare", work, *options, "--output", file, dtype=dtype)
        by_name = {side["name"]: side for side in result["baselines"]}
        sides = [by_name[name] for name in names]
        ratios = [None if side["error"] else side["ratio"] for side in sides]
        time_us = result["latency_us"]["median"]
        parts = result["ladder"]["parts"] if result["ladder"] else []
        overhead = sum(part["share"] for part in parts if part["name"] in ("framework", "launch"))
        print_row(
            work,
            three_digits(time_us / 1000),
            f"{result['floor_us'] / time_us:.0%}",
            *(f"{ratio['value']:.2f}x" if ratio else "not run" for ratio in ratios),
            *(against_target(ratios, target) if all(ratios) else ["unknown", f"{target:g}x" if target else ""]),
            f"{overhead:.0%}" if parts else "",
        )
        remarks["floorline"] = describe(result["environment"])
        remarks |= {side["name"]: json.dumps(side["versions"]) for side in sides if not side["error"]}
        remarks |= {f"{side['name']}, {work}": f"not run: {side['error']}" for side in sides if side["error"]}
    print("", *(f"{name}: {remark}" for name, remark in remarks.items()), sep="\n")


def show_peers(args: argparse.Namespace) -> None:
    show_comparisons(args, DTYPES[args.device], PEERS[args.device], TARGETS[args.device])


def show_bf16(args: argparse.Namespace) -> None:
    if not args.resume:
        document(args, "info", "--dtype", "bf16", "--remeasure", stderr=sys.stderr)
    show_comparisons(args, "bf16", BF16_PEERS, BF16_TARGETS)


TOKEN_TITLES = ("Work", "µs a token", "Floor / time", "GB/s", "Target on an H100")


def token_cells(decode: Any) -> list[str]:
    us = decode["latency_us"]["median"]
    verdict = "met" if us < LLAMA_TOKEN_TARGET_US else "**missed**"
    figures = [three_digits(us), f"{decode['floor_us'] / us:.0%}", f"{decode['floor_bytes'] / us / 1e3:,.0f}"]
    return [f"{LLAMA_DECODING} in {LLAMA_DTYPE}", *figures, f"{LLAMA_TOKEN_TARGET_US} µs, {verdict}"]


def show_llama(args: argparse.Namespace) -> None:
    if args.only not in str(LLAMA_DECODING):
        return
    show_comparisons(args, LLAMA_DTYPE, PEERS[args.device], {LLAMA_DECODING: None})
    print_header(*TOKEN_TITLES)
    print_row(*token_cells(measure(args, "bench", LLAMA_DECODING, dtype=LLAMA_DTYPE)["decode"]))


def show_training(args: argparse.Namespace) -> None:
    print_header("Work", "ms", "Backward", "Floor / time", "Over `eager`", "Peak MB", "`eager`'s")
    for work in (Work(BERT, 8, 128), Work(DISTILBERT, 1, 16), Work(GPT2, 2, 64), Work(MNIST, 64)):
        if args.only not in str(work):
            continue
        result = measure(args, "compare", work, "--backward", *comparing(args))
        eager, time_us = result["baselines"][0], result["latency_us"]["median"]
        if eager["error"]:
            sys.exit(f"eager could not train {work}: {eager['error']}")
        print_row(
            work,
            three_digits(time_us / 1000),
            f"{result['backward_us'] / (result['forward_us'] + result['backward_us']):.0%}",
            f"{result['floor_us'] / time_us:.0%}",
            with_interval(eager["ratio"]),
            *(f"{side['peak_bytes'] / 1e6:,.0f}" for side in (result, eager)),
        )


def describe(environment: Any) -> str:
    ceilings = environment["ceilings"]
    rates = f"{ceilings['flops_per_second'] / 1e9:,.0f} GFLOP/s and {ceilings['bytes_per_second'] / 1e9:,.1f} GB/s"
    return f"{environment['commit']} on {json.dumps(environment['device'])}, with ceilings of {rates}"


def show_decoding(args: argparse.Namespace) -> None:
    """The types take turns, so that each ratio is of neighbours in time."""
    dtypes = ("fp32", "fp16", "bf16")
    rounds = [{dtype: measure(args, "bench", DECODING, dtype=dtype) for dtype in dtypes} for _ in range(args.rounds)]
    print_header("Weights", "Tokens/s", "Floor / time", "Over fp32")
    for dtype in dtypes:
        rates = [turn[dtype]["tokens_per_second"] for turn in rounds]
        steps = [turn[dtype]["decode"] for turn in rounds]
        share = statistics.median(step["floor_us"] / step["latency_us"]["median"] for step in steps)
        gains = [rate / turn["fp32"]["tokens_per_second"] for rate, turn in zip(rates, rounds, strict=True)]
        gain = "" if dtype == "fp32" else with_range(gains)
        print_row(dtype, f"{statistics.median(rates):,.0f}", f"{share:.0%}", gain)


def show_growth(args: argparse.Namespace) -> None:
    print_header("From batch 8 to 80", "Work", "Time", "Activations", "All memory")
    for model, seq, new_tokens in ((BERT, 128, 0), (GPT2, 8, 8), (MNIST, 0, 0)):
        works = [Work(model, batch, seq, new_tokens) for batch in (8, 80)]
        runs = ["--warmup", "1", "--runs", "3"] if args.device == "cpu" and model != MNIST else []
        pairs = [[measure(args, "bench", work, *runs) for work in works] for _ in range(min(args.rounds, 3))]
        times = [large["latency_us"]["median"] / small["latency_us"]["median"] for small, large in pairs]
        small, large = pairs[0]
        flops, arena, peak = (f"{large[key] / small[key]:.1f}x" for key in ("flops", "arena_bytes", "peak_bytes"))
        print_row(works[0], flops, with_range(times), arena, peak)


def show_start(args: argparse.Namespace) -> None:
    print_header("Work", "Loading s", "First tuning s", "Planning ms", "Weights MB", "Process's peak MB")
    for work in (Work(DISTILBERT, 1, 16), Work(BERT, 8, 128), DECODING, Work(MNIST, 64)):
        with tempfile.TemporaryDirectory() as empty:
            cache = {"FLOORLINE_CACHE": empty}
            first, second = (measure(args, "bench", work, *ONCE, variables=cache) for _ in range(2))
        setup = second["setup_us"]
        print_row(
            work,
            f"{(setup['load'] + setup['pack']) / 1e6:.2f}",
            f"{first['setup_us']['tune'] / 1e6:.2f}",
            three_digits(setup["plan"] / 1000),
            f"{second['weight_bytes'] / 1e6:.0f}",
            f"{second['environment']['process_peak_bytes'] / 1e6:.0f}",
        )


TABLES = {
    "peers": show_peers,
    "bf16": show_bf16,
    "llama": show_llama,
    "training": show_training,
    "decoding": show_decoding,
    "growth": show_growth,
    "start": show_start,
}
ONLY_ON = {"bf16": "cpu", "llama": "cuda"}


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="by default all that the device has")
    parser.add_argument("--only", default="", help="of the first four tables, the rows whose name holds this text")
    parser.add_argument("--against", help=f"the peers; by default {PEERS['cpu']}, or on a GPU {PEERS['cuda']}")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=5, help="of decoding")
    parser.add_argument("--compare-rounds", type=int, metavar="N", help="compare's --rounds: more narrow its intervals")
    parser.add_argument("--results", type=Path, default="build/benchmark", help="for each comparison's samples")
    parser.add_argument("--resume", action="store_true", help="keep the comparisons that --results holds")
    args = parser.parse_args()
    available = [name for name in TABLES if ONLY_ON.get(name, args.device) == args.device]
    for name in set(args.tables or []) - set(available):
        parser.error(f"the table {name} needs --device {ONLY_ON[name]}")

    args.results.mkdir(parents=True, exist_ok=True)
    if not args.resume:
        document(args, "info", "--dtype", DTYPES[args.device], "--remeasure", stderr=sys.stderr)
    for name in args.tables or available:
        TABLES[name](args)


if __name__ == "__main__":
    main()
