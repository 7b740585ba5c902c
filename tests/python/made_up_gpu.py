"""Stands in for every program that gpu-check starts, by the name that it is run under. Its figures are made up.

A command that HANG, FAIL or WARN matches does that.
"""

import json
import os
import pwd
import re
import signal
import sys
import time

program, words = os.path.basename(sys.argv[0]), sys.argv[1:]
line = " ".join([program, *words])
host, user, home = os.uname().nodename, pwd.getpwuid(os.getuid()).pw_name, os.environ["HOME"]
VERSIONS = {"cuda_driver": os.environ.get("DRIVER", "13.0")}
CAPABILITY = int(os.environ.get("CAPABILITY", 90))
NAME = os.environ.get("GPU_NAME", "Made-up GPU")
ENVIRONMENT = {
    "commit": "0123456789ab",
    "command": sys.argv,
    "date": "2000-01-02T03:04:05Z",
    "host": host,
    "slurm_job": "4711",
    "visible_devices": "GPU-5e1f",
    "cpu": {"kind": "cpu", "name": "Made-up CPU", "memory_bytes": 1 << 37},
    "device": {
        "kind": "cuda",
        "name": NAME,
        "memory_bytes": 1 << 36,
        "compute_capability": CAPABILITY,
        "multiprocessors": 7,
    },
    "emulated": False,
    "versions": VERSIONS,
    "ceilings": {"flops_per_second": 5e14, "bytes_per_second": 2e12},
}
RATIOS = {"eager": 9.0, "cuda-graph": 3.0, "compile": 5.0, "compile-graphs": 2.4}


def option(flag, default=""):
    return words[words.index(flag) + 1] if flag in words else default


def matches(variable):
    return re.search(os.environ.get(variable, "(?!)"), line)


def has_pdl():
    return CAPABILITY >= 90 and option("--pdl") != "off"


def tune():
    device = f"{NAME}, 7 multiprocessors" + ", pdl" * has_pdl()
    file = f"{os.environ['FLOORLINE_CACHE']}/{re.sub('[^a-z0-9]+', '-', 'tuning-' + device.lower())}.json"
    times = {"cublaslt": 5.0, "skinny": None, "wgmma:1": 4.0 if has_pdl() else 4.5}
    with open(file, "w") as cache:
        json.dump({"schema": 1, "device": device, "versions": VERSIONS, "times_us": {"linear": times}}, cache)


def result():
    us = 300.0 if has_pdl() else 360.0
    steps = [
        {"id": f"h.{block}.{name}", "time_us": time_us, "kernels": [{"kind": "kernel"}] * 2 + [{"kind": "fill"}]}
        for block in range(3)
        for name, time_us in (("norm", 1), ("up", 4), ("down", 3))
    ] + [{"id": "head", "time_us": 5, "kernels": [{"kind": "kernel"}]}]
    decode = {"latency_us": {"median": us / 10}, "floor_us": 24, "floor_bytes": 6e7, "steps": steps}
    sides = [(name, RATIOS.get(name, 1)) for name in option("--against").split(",")]
    return {
        "dtype": "fp16",
        "latency_us": {"median": us},
        "floor_us": 60,
        "agrees": True,
        "steps": steps,
        "decode": decode if "--max-new-tokens" in line else None,
        "variants": {"linear": ["cublaslt"] + ["wgmma"] * ("wgmma" in line and "NO_WGMMA" not in os.environ)},
        "remark": f"{user}@{host}:{home}/cache",
        "baselines": [
            {"name": name, "agrees": True, "ratio": {"value": x, "low": x - 0.1, "high": x + 0.1}} for name, x in sides
        ],
    }


def profile_a_kernel():
    """In the layout of Nsight Compute 2025.3."""
    print(f"==PROF== Connected to process 99 ({home}/floorline)\nwhat the program prints")
    print(
        '"ID","Process ID","Process Name","Host Name","Kernel Name","Context","Stream","Block Size","Grid Size",'
        '"Device","CC","Section Name","Metric Name","Metric Unit","Metric Value","Rule Name","Rule Type",'
        '"Rule Description","Estimated Speedup Type","Estimated Speedup"'
    )
    kernel = '"void floorline::cuda::<unnamed>::skinny<__half, 2>(Linear)","1","7","(256, 1, 1)","(96, 1, 1)","0","9.0"'
    for metric in ('"Memory Throughput","%","61.90"', '"Duration","ns","4,320"', '"Compute (SM) Throughput","%","7.2"'):
        print(f'"0","99","floorline","10.1.2.3",{kernel},"GPU Speed Of Light Throughput",{metric},')


with open(os.environ["COMMANDS"], "a") as commands:
    print(json.dumps({"words": [program, *words], "cache": os.listdir(os.environ["FLOORLINE_CACHE"])}), file=commands)
print(f"{user} on {host}, in {home}/.cache, built in /home/builder/floorline", file=sys.stderr)
print("/data/builder/floorline/tests/engine/a_test.cpp:7: Failure", file=sys.stderr)
if matches("HANG"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN if "STUBBORN" in os.environ else signal.SIG_DFL)
    if "STUBBORN" in os.environ:
        os.fork()
    open(os.environ["COMMANDS"] + ".hanging", "w").close()
    time.sleep(600)
if matches("FAIL"):
    print("==ERROR== ERR_NVGPUCTRPERM" if program == "ncu" else "")
    sys.exit(1)
if matches("WARN"):
    print("floorline: warning: a variant was dropped")

if program == "microbenchmarks":
    print('{"name": "graph", "us": 1.25}\n{"name": "grid barrier", "us": 0.75}')
elif program == "ncu":
    profile_a_kernel()
elif words[0] == "info":
    print(json.dumps({"environment": ENVIRONMENT}))
elif program == "floorline":
    if words[0] == "bench" or words[:2] == ["kernels", "tune"]:
        tune()
    if "--trace" in words:
        os.makedirs(option("--trace"))
        with open(f"{option('--trace')}/{host}_1.2.pt.trace.json", "w") as trace:
            trace.write("{}")
    if "--output" in words:
        with open(option("--output"), "w") as output:
            json.dump(
                {"environment": ENVIRONMENT} | (result() if words[0] == "profile" else {"results": [result()]}), output
            )
