"""Measures how well a profile's layers account for the time, and how much the probe disturbs it.

Each figure is the median over several profiles. It exits with 1 if one misses its target, or if CUPTI gave way to
events. Other arguments go to `floorline profile`; the default is preset:distilbert.
"""

import json
import statistics
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from harness import run, script_parser


class Target(NamedTuple):
    name: str
    limit: float
    deviation: Callable[[Any], float]


def layers_and_gaps_us(profile: Any) -> float:
    phases = [profile[name] for name in ("prefill", "decode") if profile.get(name)]
    gaps_us = sum(phase["passes"] * phase["wall_us"]["gaps"] for phase in phases or [profile | {"passes": 1}])
    return float(profile["total"]["time_us"] + gaps_us)


TARGETS = {
    "cpu": [
        Target("layers, against the probed run", 0.03, lambda p: p["total"]["time_us"] / p["wall_us"]["total"] - 1),
        Target("the probed run, against the unprobed", 0.02, lambda p: p["probe_cost"]["share"]),
    ],
    "cuda": [
        Target(
            "layers and gaps, against the unprobed graph",
            0.05,
            lambda p: layers_and_gaps_us(p) / p["device_us"]["median"] - 1,
        )
    ],
}


def take_profile(program: str, device: str, work: list[str]) -> Any:
    done = run(program, "profile", *work, "--device", device, "--json")
    profile = json.loads(done.stdout)
    if profile["why_no_cupti"]:
        sys.exit(done.stderr)
    return profile


def report(target: Target, profiles: list[Any]) -> bool:
    deviations = [target.deviation(profile) for profile in profiles]
    median = statistics.median(deviations)
    is_met = abs(median) <= target.limit
    spread = f"{min(deviations):+.2%} to {max(deviations):+.2%}"
    print(f"{target.name:<45}{median:>+8.2%} ({spread}), {'within' if is_met else 'OUTSIDE'} {target.limit:.0%}")
    return is_met


def main() -> None:
    parser = script_parser(__doc__)
    parser.allow_abbrev = False  # An option that it does not know is floorline's.
    parser.add_argument("--rounds", type=int, default=9, help="0 takes one profile, and lets it miss")
    args, work = parser.parse_known_args()

    work = work or ["preset:distilbert"]
    profiles = [take_profile(args.floorline, args.device, work) for _ in range(max(args.rounds, 1))]
    print(f"{' '.join(work)} on {profiles[0]['device']}, with {profiles[0]['probe']}")
    met = [report(target, profiles) for target in TARGETS[args.device]]
    if args.rounds and not all(met):
        sys.exit(1)


if __name__ == "__main__":
    main()
