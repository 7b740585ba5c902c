"""The interval of a ratio, as `compare` gives it (bench/result/series.cpp), for rounds that a script has taken."""

import itertools
import math
import statistics
from collections.abc import Sequence

CONFIDENCE = 0.99
PROCESS_DIFFERENCE = 0.02
Rounds = Sequence[Sequence[float]]  # The samples of each.


def overall(rounds: Rounds) -> float:
    return statistics.median(itertools.chain(*rounds))


def confidence_of(rounds: int) -> float:
    return min(CONFIDENCE, 1 - 2 * 0.5**rounds)


def rounds_to_trim(rounds: int) -> int:
    """At each end, by the sign test."""
    tails = itertools.accumulate(math.comb(rounds, heads) / 2**rounds for heads in range(rounds))
    return max(sum(2 * tail <= 1 - CONFIDENCE for tail in tails) - 1, 0)


def ratio_of(above: Rounds, below: Rounds) -> dict[str, float]:
    value = overall(above) / overall(below)
    ratios = sorted(statistics.median(a) / statistics.median(b) for a, b in zip(above, below, strict=True))
    trimmed, unseen = rounds_to_trim(len(ratios)), PROCESS_DIFFERENCE * value
    low, high = min(value, ratios[trimmed]), max(value, ratios[-1 - trimmed])
    return {"value": value, "low": low - unseen, "high": high + unseen}
