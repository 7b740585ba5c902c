"""Times a Llama checkpoint on the CPU with 16-bit weights, beside llama.cpp and transformers' generate().

The sides take turns, in an order that reverses every round. The memory's bandwidth is measured just before and after
each of floorline's turns at decoding, since a shared host's drifts within seconds. llama.cpp runs with whichever of
its builds and options wins a short trial. A missed target is only marked.

The work differs a little. llama.cpp's KV cache is f16 and floorline's fp32, llama-bench chooses no token, and in a
prefill llama.cpp computes the last layer's feed-forward block for the last token only.
"""

import argparse
import contextlib
import itertools
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from busy_machine import serving
from harness import document, print_row, script_parser, table_head
from intervals import Rounds, confidence_of, overall, ratio_of
from llama_cpp_peer import Setup, fastest, handicap
from safetensors.numpy import save_file
from speed import against_target, three_digits

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEERS = ("llama.cpp", "generate")
TARGETS = {("decoding", "llama.cpp"): 1.1, ("decoding", "generate"): 2.0, ("prefill", "llama.cpp"): 1.2}
BANDWIDTH_TARGET = 0.85
RUNS = 2  # In a turn.
TRIAL_TOKENS = 24
CHECKED_PROMPT, CHECKED_TOKENS = "January, February, March, April,", 12  # Far from any tie that rounding could tip.
Turn = Callable[[], list[float]]  # Gives its samples, in µs.
Name = tuple[str, str]  # The work, and the side.


def random_ids(length: int) -> Any:
    return np.random.default_rng(0).integers(0, 100, (1, length))


def measure_bandwidth(args: argparse.Namespace) -> float:
    """In an empty cache, where no earlier ceiling can stand in for it."""
    with tempfile.TemporaryDirectory() as empty:
        info = document(args, "info", "--threads", args.threads, "--remeasure", variables={"FLOORLINE_CACHE": empty})
    return float(info["environment"]["ceilings"]["bytes_per_second"])


@contextlib.contextmanager
def floorline_phase(args: argparse.Namespace, phase: str, length: int, new_tokens: int) -> Iterator[Callable[[], Any]]:
    """Gives a function that takes a turn, and returns the figures of one phase."""
    save_file({"input_ids": random_ids(length)}, inputs := args.scratch / f"{phase}.safetensors")
    options = {"dtype": args.dtype, "threads": args.threads, "max_new_tokens": new_tokens, "warmup": 1, "runs": RUNS}
    with serving(args.floorline, str(args.folder), options, inputs) as worker:

        def take_turn() -> Any:
            worker.send(do="bench")
            return worker.receive()[phase]

        yield take_turn


def llama_cpp_turns(args: argparse.Namespace) -> tuple[dict[Name, Turn], dict[str, Setup]]:
    from gguf_conversion import TYPES, write_gguf

    models = [args.scratch / f"{weights}.gguf" for weights in TYPES]
    for model in models:
        write_gguf(args.folder, model.stem, model)
    both, setups = (False, True), {}
    ways = [Setup(*way) for way in itertools.product(args.llama_bench, models, [args.threads], both)]
    if "decoding" in args.works:  # BLAS takes no part in it, so one build will do.
        of_one_build = [way for way in ways if way.program == args.llama_bench[0]]
        tried = [replace(way, maps_file=maps_file) for way in of_one_build for maps_file in both]
        setups["decoding"] = fastest(tried, context=args.context, tokens=TRIAL_TOKENS)
    if "prefill" in args.works:
        setups["prefill"] = fastest(ways, prompt=args.prompt)
    turns: dict[str, Turn] = {
        "decoding": lambda: setups["decoding"].time_us(RUNS, context=args.context, tokens=args.tokens),
        "prefill": lambda: setups["prefill"].time_us(RUNS, prompt=args.prompt),
    }
    return {(work, "llama.cpp"): turns[work] for work in setups}, setups


def take_rounds(turns: Mapping[Name, Turn], count: int) -> dict[Name, list[list[float]]]:
    names = sorted(turns)
    rounds: dict[Name, list[list[float]]] = {name: [] for name in names}
    for index in range(count):
        for name in names[:: -1 if index % 2 else 1]:
            rounds[name].append(turns[name]())
    return rounds


def speed_rows(rounds: Mapping[Name, Rounds], titles: Mapping[str, str], is_fair: bool) -> Iterator[list[str]]:
    for (work, side), theirs in rounds.items():
        if side != "floorline":
            ours = rounds[work, "floorline"]
            verdict = against_target([ratio_of(theirs, ours)], TARGETS[work, side], is_fair or side != "llama.cpp")
            yield [
                f"{titles[work]}, beside {side}",
                *(three_digits(overall(us) / 1e3) for us in (ours, theirs)),
                *verdict,
            ]


def bandwidth_row(times_us: Rounds, floors_us: Rounds) -> list[str]:
    share = ratio_of(floors_us, times_us)
    return [
        "A token, beside reading its bytes at the measured bandwidth",
        *(three_digits(overall(us) / 1e3) for us in (times_us, floors_us)),
        f"{share['value']:.0%} ({share['low']:.0%} to {share['high']:.0%})",
        f"{BANDWIDTH_TARGET:.0%}, {'met' if share['value'] >= BANDWIDTH_TARGET else '**missed**'}",
    ]


def compare(args: argparse.Namespace, lifetime: contextlib.ExitStack) -> None:
    turns: dict[Name, Turn] = {}
    setups: dict[str, Setup] = {}
    floors_us: list[list[float]] = []
    bandwidths: list[float] = []
    remarks = []
    if "llama.cpp" in args.against:
        turns, setups = llama_cpp_turns(args)
        remarks += [f"llama.cpp, {work}: {setup}, on the backends {setup.backends()}" for work, setup in setups.items()]
    handicaps = sorted({reason for setup in setups.values() if (reason := handicap(setup.program))})

    if "generate" in args.against and "decoding" in args.works:
        from generate_peer import Generator  # PyTorch takes seconds to import.

        generator = Generator(args.folder, args.dtype, args.threads)
        expected = generator.continuation(CHECKED_PROMPT, CHECKED_TOKENS)
        for setup in setups.values():
            if (found := setup.continuation(CHECKED_PROMPT, CHECKED_TOKENS)).strip() != expected.strip():
                sys.exit(f"llama.cpp with {setup}: expected transformers' {expected!r}, found {found!r}.")
        remarks += [f"llama.cpp's first {CHECKED_TOKENS} greedy tokens are transformers'."] * bool(setups)
        remarks.append(f"generate: {generator}")
        turns["decoding", "generate"] = lambda: [generator.token_us(random_ids(args.context), args.tokens)]

    def decode_between_ceilings() -> Any:
        before, figures, after = measure_bandwidth(args), decode(), measure_bandwidth(args)
        bandwidths.append((before + after) / 2)
        floors_us.append([1e6 * figures["floor_bytes"] / bandwidths[-1]])
        return figures["latency_us"]["samples"]

    if "decoding" in args.works:  # The first new token is the prefill's.
        decode = lifetime.enter_context(floorline_phase(args, "decode", args.context, args.tokens + 1))
        turns["decoding", "floorline"] = decode_between_ceilings
    if "prefill" in args.works:
        prefill = lifetime.enter_context(floorline_phase(args, "prefill", args.prompt, 1))
        turns["prefill", "floorline"] = lambda: prefill()["latency_us"]["samples"]

    rounds = take_rounds(turns, args.rounds)
    titles = {
        "decoding": f"A token at contexts {args.context} to {args.context + args.tokens}",
        "prefill": f"A prefill of {args.prompt} tokens",
    }
    print(table_head("Work", "floorline ms", "The other's ms", "Ratio", "Target"))
    for row in speed_rows(rounds, titles, is_fair=not handicaps):
        print_row(*row)
    if floors_us:
        print_row(*bandwidth_row(rounds["decoding", "floorline"], floors_us))
        low, middle, high = (f"{pick(bandwidths) / 1e9:.1f}" for pick in (min, statistics.median, max))
        remarks.append(f"The bandwidth was {middle} GB/s ({low} to {high}).")
    setting = f"{args.model} in {args.dtype} on {args.threads} threads"
    print(f"\n{setting}. The intervals are {confidence_of(args.rounds):.0%}, from {args.rounds} rounds.")
    print(*remarks, *(f"No target against llama.cpp counts as met: {reason}." for reason in handicaps), sep="\n")


def checkpoint_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    needed = ["config.json", "tokenizer*.json", "model*.safetensors*"]
    return Path(snapshot_download(model, allow_patterns=needed))


def main() -> None:
    parser = script_parser(__doc__, has_device=False)
    count: dict[str, Any] = {"type": int, "choices": range(1, 100_000), "metavar": "N"}
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on the Hub")
    parser.add_argument("--llama-bench", nargs="+", type=Path, help="of each build; by default the one on the PATH")
    parser.add_argument("--against", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--works", nargs="+", choices=["decoding", "prefill"], default=["decoding", "prefill"])
    parser.add_argument("--dtype", choices=["bf16", "fp16"], default="bf16", help="of floorline and generate")
    parser.add_argument("--threads", **count, help="by default floorline's")
    parser.add_argument("--rounds", **count, default=15)
    parser.add_argument("--context", **count, default=96, help="the tokens before the first that is decoded")
    parser.add_argument("--tokens", **count, default=64, help="how many are decoded")
    parser.add_argument("--prompt", **count, default=512, help="the prefill's tokens")
    args = parser.parse_args(namespace=argparse.Namespace(device="cpu"))

    args.llama_bench = args.llama_bench or [Path(file) for file in [shutil.which("llama-bench")] if file]
    if "llama.cpp" in args.against and not (args.llama_bench and all(map(shutil.which, args.llama_bench))):
        parser.error("found no llama-bench. Name one with --llama-bench, or leave it out with --against generate.")
    args.threads = args.threads or document(args, "info")["environment"]["cpu"]["threads"]
    args.folder = checkpoint_folder(args.model)
    with contextlib.ExitStack() as lifetime:
        args.scratch = Path(lifetime.enter_context(tempfile.TemporaryDirectory()))
        compare(args, lifetime)


if __name__ == "__main__":
    main()
