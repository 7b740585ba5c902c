"""Measures whether `floorline compare` can be trusted on this machine, with DistilBERT at 1 x 16.

It exits with 1 if a check misses its target.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from harness import Check, conclude, document, run, script_parser

PLANTED_US = 5000

PLAIN_LOOP = """
import statistics, sys, time, torch, transformers
device = sys.argv[1]
model = transformers.DistilBertForSequenceClassification(transformers.DistilBertConfig()).eval().to(device)
ids, samples = torch.randint(30522, (1, 16), device=device), []
with torch.inference_mode():
    for _ in range(150):
        start = time.perf_counter()
        model(input_ids=ids)
        if device == "cuda":
            torch.cuda.synchronize()
        samples.append(1e6 * (time.perf_counter() - start))
print(statistics.median(samples[50:]))
"""

BUSY_HOOK = """
import time, torch
def wait(*_):
    end = time.perf_counter() + {seconds}
    while time.perf_counter() < end:
        pass
def plant(parent, name, module):
    if name == {name!r} and module is not None:
        module.register_forward_hook(wait)
torch.nn.modules.module.register_module_module_registration_hook(plant)
"""


def plant_busy_hook(folder: Path, module_name: str, us: int) -> dict[str, str]:
    """Gives the variables under which each call of PyTorch's module of that name ends with a busy wait."""
    (folder / "sitecustomize.py").write_text(BUSY_HOOK.format(name=module_name, seconds=us / 1e6))
    return {"PYTHONPATH": str(folder)}


def compare(args: argparse.Namespace, against: str, variables: dict[str, str] | None = None) -> Any:
    options = ["--against", against, "--python", sys.executable]
    return document(args, "compare", "preset:distilbert", *options, variables=variables)["results"][0]


def time_plain_loop(args: argparse.Namespace) -> float:
    return float(run(sys.executable, "-c", PLAIN_LOOP, args.device).stdout)


def check_itself(args: argparse.Namespace) -> Iterator[Check]:
    ratios = [compare(args, "floorline")["baselines"][0]["ratio"] for _ in range(10)]
    held = sum(ratio["low"] <= 1 <= ratio["high"] for ratio in ratios)
    reach = statistics.median(ratio["high"] - ratio["low"] for ratio in ratios) / 2
    yield held >= 9, f"beside itself, {held} of 10 intervals hold 1; they reach about {reach:.1%} each way"


def check_eager(results: list[Any], loops_us: list[float]) -> Iterator[Check]:
    ratios = [result["ladder"]["eager_us"] / us - 1 for result, us in zip(results, loops_us, strict=True)]
    spread = f"{min(ratios):+.1%} to {max(ratios):+.1%}"
    median = statistics.median(ratios)
    yield abs(median) <= 0.10, f"eager, against a plain loop: {median:+.1%} ({spread}), of 10% allowed"


def check_planted(plain: list[Any], planted: list[Any]) -> Iterator[Check]:
    """A change is within the noise while the two intervals would still meet."""
    for index, name in enumerate(part["name"] for part in plain[0]["ladder"]["parts"]):
        before, after = ([result["ladder"]["parts"][index] for result in results] for results in (plain, planted))
        changes = [new["us"] - old["us"] for old, new in zip(before, after, strict=True)]
        noise = statistics.median(part["high_us"] - part["low_us"] for part in before + after)
        change, expected = statistics.median(changes), PLANTED_US if name == "framework" else 0
        text = f"with a 5 ms hook, {name} changes by {change:+,.0f} µs ({min(changes):+,.0f} to {max(changes):+,.0f})"
        yield abs(change - expected) <= noise, f"{text}; its intervals span {noise:,.0f}"


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--tries", type=int, default=9, help="of the checks that need PyTorch")
    args = parser.parse_args()

    plain, planted, loops_us = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        with_hook = plant_busy_hook(Path(folder), "classifier", PLANTED_US)
        for _ in range(args.tries):
            before_us = time_plain_loop(args)  # On both sides of it, as the machine drifts.
            plain.append(compare(args, "eager"))
            loops_us.append((before_us + time_plain_loop(args)) / 2)
            planted.append(compare(args, "eager", with_hook))
    conclude(chain(check_eager(plain, loops_us), check_planted(plain, planted), check_itself(args)))


if __name__ == "__main__":
    main()
