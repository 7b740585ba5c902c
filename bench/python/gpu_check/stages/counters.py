"""Stages that look below a kernel's time: the cost of a boundary, and Nsight Compute's counters."""

import csv
import functools
import io
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..host import BIN, Host, name_of
from ..step import OUT, RESULT, CheckError, Step

SLOWEST = 3
# Not the process and the host, which ncu names in every row.
COLUMNS = (
    *("ID", "Kernel Name", "Block Size", "Grid Size", "Section Name"),
    *("Metric Name", "Metric Unit", "Metric Value", "Rule Name", "Rule Description"),
)
WATCHED = ("--tune", "cached", "--probe", "nvtx", "--launch", "stream", "--warmup", "1", "--runs", "1")
NCU_OPTIONS = (
    *("--nvtx", "--profile-from-start", "off", "--clock-control", "none"),
    *("--set", "full", "--csv", "--print-units", "base"),
)


def launches(host: Host) -> list[Step]:
    def as_one_list(lines: str) -> str:
        return json.dumps([json.loads(line) for line in lines.splitlines()], indent=1)

    return [] if host.is_cpu else [Step("boundaries", [str(BIN / "microbenchmarks")], 20, digest=as_one_list)]


def slowest_steps(one_pass: Any) -> list[Any]:
    """The first of each kind that takes the most time, with a stack's blocks summed."""
    kinds = defaultdict(list)
    for step in one_pass["steps"]:
        kinds[re.sub(r"\.\d+\b", "", step["id"])].append(step)
    ranked = sorted(kinds.values(), key=lambda steps: -sum(step["time_us"] or 0 for step in steps))
    return [steps[0] for steps in ranked[:SLOWEST]]


def under_ncu(profile_file: Path, command: list[str]) -> list[str]:
    if not profile_file.exists():
        raise CheckError("there is no profile to take the slowest kernels from.")
    profile = json.loads(profile_file.read_text())
    pattern, one_pass = ("decode/*/{}", profile["decode"]) if profile.get("decode") else ("{}/", profile)
    steps = slowest_steps(one_pass)
    kernels = sum(sum(each["kind"] == "kernel" for each in step.get("kernels") or []) or 1 for step in steps)
    ranges = [word for step in steps for word in ("--nvtx-include", "floorline@" + pattern.format(step["id"]))]
    return ["ncu", *NCU_OPTIONS, *ranges, "--launch-count", str(kernels), *command]


def counters_in(output: str) -> str:
    """The table follows ncu's own messages and what the program has printed."""
    _, header, rest = output.partition('"ID","Process ID"')
    rows = [row for row in csv.DictReader(io.StringIO(header + rest)) if row["Kernel Name"]]
    if not rows:
        messages = re.findall(r"^==(?:ERROR|WARNING)==.*", output, re.MULTILINE)
        raise CheckError("\n".join([*messages, "ncu profiled no kernel."]))
    table = io.StringIO()
    writer = csv.DictWriter(table, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return table.getvalue()


def ncu(host: Host) -> list[Step]:
    steps = []
    for work in host.works:
        name, profile = name_of(work), host.floorline("profile", *host.arguments(work))
        watched = [*profile, *WATCHED]
        runs = ["--warmup", "1", "--runs", "1" if host.is_rehearsal else "10"]
        steps.append(Step(f"{name}-profile", [*profile, "--tune", "on", *runs, "--output", RESULT], 20))
        if host.has_tools:
            command = functools.partial(under_ncu, OUT / "ncu" / f"{name}-profile.json", watched)
            steps.append(Step(name, command, 50, suffix=".csv", digest=counters_in))
        else:
            steps.append(Step(name, watched, 50))
    return steps
