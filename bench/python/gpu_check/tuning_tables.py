"""The tuning tables that ship with floorline, from a first pass's cache."""

import json
import re
from pathlib import Path
from typing import Any

from .figures import positive
from .findings import Findings

SCHEMA = 1


def file_name_for(device: str) -> str:
    """As in kernels/workbench/tuning_cache.cpp."""
    return re.sub(r"[^a-z0-9]+", "-", f"tuning-{device.lower()}") + ".json"


def objection(findings: Findings, is_for_pdl: bool) -> str | None:
    """A table decides every user's kernels, so the plans that it makes must have agreed with PyTorch."""
    stages = ["tests", "parity", "speed", *["trials"] * findings.has_pdl]
    if is_for_pdl != findings.has_pdl:  # `speed` has checked only the default plans.
        stages.append("pdl")
    return next((f"not all of `{stage}` passed" for stage in stages if not findings.all_passed(stage)), None)


def measured_times(cache: Any) -> dict[str, dict[str, float | None]]:
    return {
        key: {label: None if us is None else positive(us) for label, us in times.items()}
        for key, times in cache["times_us"].items()
    }


def tuning_tables(findings: Findings, folder: Path) -> tuple[dict[Path, str], list[str]]:
    """The files to write in `folder`, and why others were left out."""
    archive = findings.by_stage.get("speed")
    if archive is None or archive.summary["pass"] != "first":
        return {}, ["No tuning table: it is made from the first pass."]
    gpu = f"{findings.device}, {findings.environment['device']['multiprocessors']} multiprocessors"
    tables, remarks = {}, []
    for device in (gpu, f"{gpu}, pdl"):
        file = folder / file_name_for(device)
        cache = json.loads(archive.files.get(f"cache/{file.name}", "null"))
        if cache is None:
            continue
        if (cache["schema"], cache["device"]) != (SCHEMA, device):
            raise ValueError(f"{file.name} is not a tuning cache of this GPU")
        if reason := objection(findings, is_for_pdl=device != gpu):
            remarks.append(f"No {file.name}: {reason}.")
            continue
        versions = {name: str(version) for name, version in cache["versions"].items()}
        # A pass need not time again what the shipped table has, so the two are joined.
        shipped = json.loads(file.read_text()) if file.exists() else {}
        times = shipped["times_us"] if shipped.get("versions") == versions else {}
        times |= measured_times(cache)
        table = {"schema": SCHEMA, "device": device, "versions": versions, "times_us": times}
        tables[file] = json.dumps(table, indent=1, sort_keys=True) + "\n"
    return tables, remarks
