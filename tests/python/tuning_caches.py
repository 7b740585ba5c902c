"""Tuning caches with made-up times, so that the emulator runs the plans that a GPU's times may give."""

import json
import re


def write_tuning_cache(folder, environment, times_us, pdl="off"):
    """For the device of a document's `environment`. Returns the variables that make a program use it."""
    device = environment["device"]
    units = "threads" if device["kind"] == "cpu" else "multiprocessors"
    name = f"{device['name']}, {device[units]} {units}" + ", pdl" * (pdl == "on")
    folder.mkdir(exist_ok=True)
    cache = {"schema": 1, "device": name, "versions": environment["versions"], "times_us": times_us}
    (folder / f"tuning-{re.sub('[^a-z0-9]+', '-', name.lower())}.json").write_text(json.dumps(cache))
    return {"FLOORLINE_CACHE": str(folder)}


def tuned_as_if(emulated, folder, *work, fastest=(), merging=(), gpu=""):
    """A cache for the shapes of `kernels list WORK`, and so for their buckets, on that emulated GPU.

    The variants in `fastest` win in that order, then the other hand-written ones, then the libraries. Of the merged
    ops, only those in `merging` beat their parts.
    """
    machine = {"FLOORLINE_EMULATOR_GPU": gpu}
    document = emulated.document("kernels", "list", *work, env=machine)
    times_us = {}
    for row in document["results"]:
        if row["needs"]:
            continue
        label = row["variant"] + (f":{row['candidate']}" if row["candidate"] else "")
        rank = fastest.index(row["variant"]) if row["variant"] in fastest else len(fastest)
        factor = 1 if row["merged"] is None else 0.1 if row["op"] in merging else 100
        times_us.setdefault(row["tuning_key"], {})[label] = factor * 2 ** (rank + (row["origin"] == "library"))
    return machine | write_tuning_cache(folder, document["environment"], times_us, document["pdl"])
