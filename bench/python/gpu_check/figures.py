"""The tables of docs/performance.md for one GPU, from the steps that passed."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from harness import table_head, table_row
from speed import LLAMA_DECODING, PEERS, TARGETS, TOKEN_TITLES, Work, against_target, three_digits, token_cells

from .findings import Findings
from .host import WORKS, name_of
from .step import Outcome

BASELINES = PEERS["cuda"].split(",")
PLANS = {"default-plan": "Default", "pdl": "`--pdl off`"}
METRICS = ("Duration", "Compute (SM) Throughput", "Memory Throughput")
CHECKS = {
    "GPU tests": ("tests", ""),
    "Parity with PyTorch": ("parity", ""),
    "Parity with `--pdl off`": ("trials", "pdl-"),
    "Parity with `linear=wgmma+auto`": ("trials", "wgmma-"),
    "compute-sanitizer": ("sanitizer", ""),
}


def as_text(text: object) -> str:
    """An archive's words may not become markup, a link or a new line."""
    return re.sub(r"[^\w .,+()-]|\b_|_\b", lambda found: f"&#{ord(found[0])};", " ".join(str(text).split())[:100])


def positive(value: Any) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError(f"expected a positive number, found {value}")
    return float(value)


def microseconds(us: Any) -> str:
    return three_digits(positive(us))


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = [table_row(*cells) for cells in rows if cells]
    return [caption, "", table_head(*header), *lines, ""] if lines else []


def speed_row(findings: Findings, work: Work) -> list[str]:
    points = [point for stage in ("speed", "peers") if (point := findings.comparison(stage, name_of(work)))]
    ratios = {side["name"]: side["ratio"] for point in points for side in point["baselines"] if side["agrees"] is True}
    ratios = {name: ratios[name] for name in BASELINES if name in ratios}
    if not ratios:
        return []
    us = positive(points[0]["latency_us"]["median"])
    cells = [f"{positive(ratios[name]['value']):.2f}x" if name in ratios else "" for name in BASELINES]
    share = f"{positive(points[0]['floor_us']) / us:.0%}"
    best = against_target(ratios.values(), TARGETS["cuda"][work], has_every_peer=all(cells))
    return [str(work), microseconds(us), share, *cells, *best]


def plan_row(findings: Findings, work: Work) -> list[str]:
    times = {}
    for stage in PLANS:
        if point := findings.checked_plan(stage, name_of(work)):
            times[stage] = positive((point["decode"] if work.new_tokens else point)["latency_us"]["median"])
    cells = [microseconds(times[stage]) if stage in times else "" for stage in PLANS]
    gain = f"{times['pdl'] / times['default-plan']:.2f}x" if all(cells) else ""
    return [str(work) + ", a token" * bool(work.new_tokens), *cells, gain] if times else []


def token_row(findings: Findings) -> list[str]:
    name = name_of(LLAMA_DECODING)
    if not (findings.comparison("parity", name) and (point := findings.point("default-plan", name))):
        return []
    decode = point["decode"]
    figures = {key: positive(decode[key]) for key in ("floor_us", "floor_bytes")}
    return token_cells(figures | {"latency_us": {"median": positive(decode["latency_us"]["median"])}})


def counter_rows(findings: Findings, work: Work) -> list[list[str]]:
    kernels: dict[tuple[str, str], dict[str, float]] = {}
    for row in csv.DictReader(io.StringIO(findings.text("ncu", name_of(work), ".csv") or "")):
        if row["Section Name"] == "GPU Speed Of Light Throughput" and row["Metric Name"] in METRICS:
            metrics = kernels.setdefault((row["ID"], row["Kernel Name"]), {})
            metrics[row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    rows = []
    for (_, signature), metrics in kernels.items():
        name = re.split(r"[<(]", signature.replace("<unnamed>", "").removeprefix("void "))[0].rpartition("::")[2]
        ns, *shares = (metrics.get(metric, math.nan) for metric in METRICS)
        if all(map(math.isfinite, (ns, *shares))):
            rows.append([str(work), as_text(name), microseconds(ns / 1e3), *(f"{share:.0f}%" for share in shares)])
    return rows


def check_rows(findings: Findings) -> list[list[str]]:
    rows = []
    for title, (stage, prefix) in CHECKS.items():
        if outcomes := findings.outcomes(stage, prefix):
            passed, failed = outcomes.count(Outcome.PASSED), outcomes.count(Outcome.FAILED)
            rows.append([title, str(passed), str(failed), str(len(outcomes) - passed - failed)])
    return rows


def describe(environment: Any) -> str:
    ceilings = environment["ceilings"]
    versions = ", ".join(f"{name} {version}" for name, version in list(environment["versions"].items())[:8])
    return (
        f"Commit {as_text(environment['commit'])} on {as_text(environment['date'][:10])}, in fp16, with "
        f"{as_text(versions)}.\nThe ceilings were {positive(ceilings['flops_per_second']) / 1e12:,.0f} TFLOP/s and "
        f"{positive(ceilings['bytes_per_second']) / 1e9:,.0f} GB/s, "
        f"and the host's CPU {as_text(environment['cpu']['name'])}."
    )


def section(findings: Findings) -> str:
    launches = findings.document("launches", "boundaries") or []
    lines = [f"### {as_text(findings.device)}", "", describe(findings.environment), ""]
    lines += table("The checks, in steps:", ["Check", "Passed", "Failed", "Unfinished"], check_rows(findings))
    lines += table(
        "The default plan beside PyTorch, and its [targets](targets.md#on-a-gpu):",
        ["Work", "µs", "Floor / time", *(f"`{name}`" for name in BASELINES), "Over the best", "Target"],
        (speed_row(findings, work) for work in WORKS),
    )
    lines += table("Llama-1B decoding with the default plan:", TOKEN_TITLES, [token_row(findings)])
    lines += table(
        "The default plan in µs, and the plan without programmatic dependent launch (PDL):",
        ["Work", *PLANS.values(), "PDL's gain"],
        (plan_row(findings, work) for work in WORKS),
    )
    lines += table(
        "One step in which every block waits for every other:",
        ["Across", "µs"],
        ([as_text(way["name"]), microseconds(way["us"])] for way in launches),
    )
    lines += table(
        "The slowest kernels under Nsight Compute, with cold caches, and their shares of the peak rates:",
        ["Work", "Kernel", "µs", "Compute", "Memory"],
        (row for work in WORKS for row in counter_rows(findings, work)),
    )
    return "\n".join(lines)
