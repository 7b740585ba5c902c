"""NVTX ranges, as a stand-in for a profiler and the real nsys see them, and starting the two tools."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from made_up_traces import by_name
from support import BUILD, CPU, KINDS_OF_WORK, ONCE, TINY_BERT, passes_of, public_data

# Notes its arguments, runs the program that they end with, and leaves a report. Its metrics are in metrics.csv.
STAND_IN = f"""#!{sys.executable}
import json, pathlib, subprocess, sys
arguments = sys.argv[1:]
if arguments[0] == "--import":
    sys.exit(print(pathlib.Path("metrics.csv").read_text()))
start = arguments.index("profile", 1) - 1
subprocess.run(arguments[start:], check=True)
report = next(word for word in arguments if word.endswith("-rep")).removeprefix("--output=")
pathlib.Path(report).write_text(json.dumps([arguments[:start], arguments[start:]]))
"""

REAL_NSYS = pytest.mark.alone  # On an overloaded machine it now and then misses the range that starts its capture.


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Until it is called, no tool can be found."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def write(tool, script=STAND_IN):
        (tmp_path / tool).write_text(script)
        (tmp_path / tool).chmod(0o755)

    return write


@KINDS_OF_WORK
def test_every_layer_has_a_nested_nvtx_range(either, emulated, work):
    recorder = {"NVTX_INJECTION64_PATH": str(BUILD / "libnvtx_recorder.so")}
    done = either.attempt("profile", *work, "--fuse", "off", "--json", *ONCE, env=recorder)
    profile = json.loads(done.stdout)
    assert profile["launch"] == "stream"

    groups = {layer["name"] for layer in profile["layers"] if layer["kind"] == "range"}
    stack, seen = [], set()
    for _, action, domain, *name in (line.split() for line in done.stderr.splitlines() if line.startswith("nvtx ")):
        assert domain == "floorline"
        if action == "pop":
            stack.pop()
            continue
        assert stack or name == ["measure"]
        assert len(stack) < 3 or stack[-1] in groups or name[0].startswith(stack[-1])
        stack += name
        seen.update(name)
    assert not stack
    assert seen >= {layer["name"] for layer in profile["layers"]}


def ranges_in_nsys(floorline, folder, *arguments):
    if not shutil.which("nsys"):
        pytest.skip("needs nsys: scripts/test --references installs it with micromamba")
    report, database = folder / 'été "100%".nsys-rep', folder / "ranges.sqlite"
    profile = floorline.document("profile", *arguments, *CPU, "--warmup", 4, "--runs", 2, "--nsys", "--report", report)
    plain = report.rename(folder / "report.nsys-rep")
    subprocess.run(["nsys", "export", "-t", "sqlite", "--include-json", "true", "-o", database, plain], check=True)
    query = "select value, jsonText from NVTX_EVENTS join StringIds on textId = id where end is not null"
    return profile, sqlite3.connect(database).execute(query).fetchall()


@REAL_NSYS
@KINDS_OF_WORK
def test_nsys_lists_every_layer_of_the_measured_runs_and_no_warm_up(floorline, emulated, tmp_path, work):
    profile, ranges = ranges_in_nsys(floorline, tmp_path, *work, "--fuse", "off")
    found = Counter(name for name, _ in ranges)
    assert found.keys() >= {layer["name"] for layer in profile["layers"]}

    groups = {layer["name"] for layer in profile["layers"] if layer["kind"] == "range"}
    expected = Counter()
    for phase, passes in passes_of(profile):
        expected.update([step["id"] for step in phase["steps"] if step["id"] not in groups] * passes * 2)
    assert {name: found[name] for name in expected} == expected


@REAL_NSYS
def test_nsys_shows_shapes(floorline, emulated, tmp_path):
    _, ranges = ranges_in_nsys(floorline, tmp_path, TINY_BERT, "the cat sat")
    payload = json.loads(dict(ranges)["bert.encoder.layer.1.output.dense"].replace("\0", ""))
    assert [payload[key].rstrip("\0") for key in ("input", "output")] == ["1x5x40", "1x5x32"]


@pytest.mark.parametrize(
    ("layer", "range_name"),
    [
        ("bert.encoder.layer.1.output.dense", "bert.encoder.layer.1.output.dense"),
        ("bert.encoder.layer.0-1.output.dense", "bert.encoder.layer.0.output.dense"),
        ("layer.1.attention.self.query", "bert.encoder.layer.1.attention.self:linear"),
        ("query+key+value", "bert.encoder.layer.0.attention.self:linear"),
        ("intermediate.dense +gelu", "bert.encoder.layer.0.intermediate.dense"),
        ("pooler", "bert.pooler"),
    ],
)
def test_ncu_is_aimed_at_the_layers_range(emulated, install, tmp_path, layer, range_name):
    install("ncu")
    emulated.text("profile", TINY_BERT, "--ncu", layer, "--dtype", "fp16", "--depth", 1, "--", "-the 'cat'")
    tool, program = json.loads((tmp_path / "floorline.ncu-rep").read_text())
    assert tool[:5] == ["--nvtx", "--nvtx-include", f"floorline@{range_name}/", "--profile-from-start", "off"]
    assert {"--launch=stream", "--probe=nvtx", "fp16", "-the 'cat'"} <= set(program)
    assert not {"--ncu", "--depth"} & set(program)


def test_nsys_does_not_start_its_cpu_sampler(emulated, install, tmp_path):
    install("nsys")
    emulated.text("profile", TINY_BERT, *ONCE, "--nsys")
    tool, _ = json.loads((tmp_path / "floorline.nsys-rep").read_text())
    assert {"--sample=none", "--cpuctxsw=none"} <= set(tool)


def test_an_unknown_layer_is_refused(emulated, install):
    install("ncu")
    assert "--group step lists them" in emulated.attempt("profile", TINY_BERT, "--ncu", "decoder").stderr


@pytest.mark.parametrize(("flags", "product"), [(["--nsys"], "systems"), (["--ncu", "pooler"], "compute")])
def test_a_missing_tool_is_named_with_where_to_get_it(emulated, install, flags, product):
    done = emulated.attempt("profile", TINY_BERT, *flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"developer.nvidia.com/nsight-{product}" in done.stderr


def test_a_tool_that_fails_is_quoted_and_leaves_the_last_report(emulated, install, tmp_path):
    install("nsys", "#!/bin/sh\necho ERR_NVGPUCTRPERM; exit 3")
    (tmp_path / "floorline.nsys-rep").write_text("earlier")
    done = emulated.attempt("profile", TINY_BERT, "--nsys")
    assert (done.returncode, "ERR_NVGPUCTRPERM" in done.stderr, "status 3" in done.stderr) == (1, True, True)
    assert (tmp_path / "floorline.nsys-rep").read_text() == "earlier"
    assert "pooler" in done.stdout


@REAL_NSYS
def test_a_second_report_is_not_read_through_the_firsts_export(floorline, emulated, tmp_path):
    if not shutil.which("nsys"):
        pytest.skip("needs nsys: scripts/test --references installs it with micromamba")
    for work, layer in ((TINY_BERT, "bert.pooler"), ("preset:mnist", "conv2")):
        floorline.text("profile", work, *CPU, *ONCE, "--nsys", cwd=tmp_path)
        assert [file.name for file in tmp_path.iterdir()] == ["floorline.nsys-rep"]
        stats = ["nsys", "stats", "--report", "nvtx_sum", "floorline.nsys-rep"]
        assert layer in subprocess.check_output(stats, cwd=tmp_path, text=True)


@pytest.mark.parametrize(("table", "is_kept"), [("StringIds", False), ("notes", True)])
def test_only_an_export_is_deleted(emulated, install, tmp_path, table, is_kept):
    install("nsys")
    with contextlib.closing(sqlite3.connect(tmp_path / "run.1.sqlite")) as database:
        database.execute(f"CREATE TABLE {table} (id, value)")
    emulated.text("profile", TINY_BERT, *ONCE, "--nsys", "--report", "run.1")
    assert (tmp_path / "run.1.sqlite").exists() == is_kept


@REAL_NSYS
@KINDS_OF_WORK
def test_nsys_times_are_read_back_into_the_table(floorline, emulated, tmp_path, work):
    profile, _ = ranges_in_nsys(floorline, tmp_path, *work)
    query = "select value, avg(end - start) / 1e3 from NVTX_EVENTS join StringIds on textId = id group by value"
    mean_us = dict(sqlite3.connect(tmp_path / "ranges.sqlite").execute(query))
    for phase, _ in passes_of(profile):
        assert phase["total"]["nsys_us"] == pytest.approx(
            sum(row["nsys_us"] for row in phase["rows"] if row["leaf"] and "nsys_us" in row)
        )
        assert all(step["nsys_us"] > 0 for step in phase["steps"])
    if "steps" in profile:
        assert profile["steps"][-1]["nsys_us"] == pytest.approx(mean_us[profile["steps"][-1]["id"]])
    [analysis] = floorline.document("analyze", tmp_path / "report.nsys-rep")["results"]
    assert analysis["busy_us"] == pytest.approx(
        2 * sum(passes * phase["total"]["nsys_us"] for phase, passes in passes_of(profile))
    )


def test_ncus_metrics_are_read_back_into_the_table(emulated, install, tmp_path):
    install("ncu")
    shutil.copy(public_data("traces/ncu-sm100-gemm.csv"), tmp_path / "metrics.csv")
    text = emulated.text("profile", TINY_BERT, "--ncu", "intermediate.dense", "--output", "result.json")
    profile = json.loads((tmp_path / "result.json").read_text())
    [kernel], [row] = profile["ncu"]["kernels"], [row for row in profile["rows"] if "ncu" in row]
    assert (kernel["metrics"]["Duration [ns]"], kernel["metrics"]["DRAM Throughput [%]"]) == (406240, 0.74)
    assert row["name"] == "bert.encoder.layer.0-1.intermediate.dense"
    assert row["ncu"] == pytest.approx({"compute": 23.59, "dram": 0.74, "occupancy": 15.53})
    assert by_name(profile["layers"])[profile["ncu"]["layer"]]["ncu"] == row["ncu"]
    assert "406.2  24%    1%" in text


def test_ncus_name_for_a_kernel_in_an_unnamed_namespace_is_shortened(emulated, install, tmp_path):
    install("ncu")
    name = "void unnamed>::linear_skinny<__half, 4, 0>(Linear, LayerNorm, unnamed>::Share, Overlap)"
    sample = public_data("traces/ncu-sm100-gemm.csv").read_text()
    (tmp_path / "metrics.csv").write_text(re.sub(r"cutlass3x\w+", name, sample))
    assert "\nlinear_skinny<__half, 4, 0>  " in emulated.text("profile", TINY_BERT, "--ncu", "intermediate.dense")


def test_the_real_ncu_prints_what_is_read(emulated, tmp_path):
    """Of one of NVIDIA's sample reports, which stands in for the run."""
    nsys = shutil.which("nsys") or pytest.skip("needs Nsight: scripts/test --references installs it with micromamba")
    samples = sorted(Path(nsys).resolve().parents[2].glob("extras/samples/*/*.ncu-rep"))
    if not samples:
        pytest.skip("needs the nsys that comes with Nsight Compute: scripts/test --references installs it")
    real, script = samples[0].parents[3] / "ncu", tmp_path / "ncu"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --import ] && exec {real} "$@"\n'
        f'until [ "$1" = --export ]; do shift; done; exec cp {samples[0]} "$2"\n'
    )
    script.chmod(0o755)
    variables = {"PATH": f"{tmp_path}:/usr/bin:/bin", "LANG": "de_DE.UTF-8"}
    [kernel] = emulated.document("profile", TINY_BERT, "--ncu", "pooler", cwd=tmp_path, env=variables)["ncu"]["kernels"]
    assert kernel["metrics"]["Duration [ns]"] > 1000 and 0 < kernel["metrics"]["Achieved Occupancy [%]"] <= 100
