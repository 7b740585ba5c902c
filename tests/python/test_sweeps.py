import csv
import io
import json
import os
import pty
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CPU, ONCE, ROOT, TINY_BERT, TINY_DISTILBERT, wait_until

GRID = ["bench", TINY_BERT, *CPU, "--batch", "1,2,3", "--seq", "4,8"]
SHAPES = [(batch, seq) for batch in (1, 2, 3) for seq in (4, 8)]


def read(file):
    return json.loads(file.read_text())


def shapes_of(document):
    return [(result["batch"], result["seq"]) for result in document["results"]]


def test_precisions_are_a_dimension_and_csv_has_what_json_has(floorline, tmp_path):
    options = ["--dtype", "fp32,BF16", "--seq", "4,8", "--runs", 3, "--output", tmp_path / "r.json", "--format", "csv"]
    rows = list(csv.DictReader(io.StringIO(floorline.text("bench", TINY_BERT, TINY_DISTILBERT, *CPU, *options))))
    results = read(tmp_path / "r.json")["results"]
    models = [str(TINY_BERT), str(TINY_DISTILBERT)]
    expected = [(model, dtype, seq) for model in models for dtype in ("fp32", "bf16") for seq in ("4", "8")]
    assert [(row["model"], row["dtype"], row["seq"]) for row in rows] == expected
    assert [float(row["median_us"]) for row in rows] == [result["latency_us"]["median"] for result in results]
    assert results[2]["weight_bytes"] < results[0]["weight_bytes"]
    assert all(len(result["latency_us"]["samples"]) == 3 and result["environment"]["host"] for result in results)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1", '=HYPERLINK("a,b")\n'])
def test_a_formula_stays_text_in_csv(floorline, tmp_path, text):
    shutil.copytree(TINY_BERT, tmp_path / text)
    floorline.text("bench", *CPU, *ONCE, f"--label={text}", "--csv", "r.csv", "--", text, cwd=tmp_path)
    [row] = csv.DictReader((tmp_path / "r.csv").open(newline=""))
    assert row["model"] == row["label"] == "'" + text


def test_the_grid_csv_tells_the_tables_story(floorline, tmp_path):
    stored = floorline.document("compare", TINY_BERT, *CPU, *ONCE, "--against", "floorline")
    [side] = stored["results"][0]["baselines"]
    stored["results"][0]["baselines"] = [
        side | {"name": "no-grad", "latency_us": {"median": 1000, "mean": 1475, "count": 8}},
        side | {"name": "compile", "latency_us": {"median": 1250, "mean": 1250, "count": 8}},
    ]
    (tmp_path / "r.json").write_text(json.dumps(stored))
    table = floorline.text("merge", "r.json", "--grid-csv", cwd=tmp_path)
    assert re.search(r"no-grad +1,000.0 .*\ncompile +1,250.0 ", table)
    assert next(tmp_path.glob("log_*.csv")).read_text().endswith(",0.001,0.00125,0.8\n")


def test_a_point_too_large_for_memory_is_a_row(floorline):
    command = [
        floorline.path,
        "bench",
        TINY_BERT,
        *CPU,
        "--threads",
        "1",
        "--batch",
        "400000,1,99999999",
        "--seq",
        "32",
        "--json",
    ]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2),
    )
    assert done.returncode == 0, done.stderr
    large, small, absurd = json.loads(done.stdout)["results"]
    assert "out of memory" in large["error"]
    assert "expected at most 16777216 tokens" in absurd["error"]
    assert (large["latency_us"]["median"], large["too_large"], small["error"]) == (None, True, None)
    assert small["latency_us"]["median"] > 0


def test_any_other_failure_is_a_row_and_an_exit_status(floorline):
    done = floorline.attempt("bench", TINY_BERT, *CPU, *ONCE, "--dtype", "tf32,fp32")
    assert done.returncode == 1
    assert re.search(r"tf32 +1 +16 +not run: tf32 is a mode of NVIDIA GPUs.*\n.* fp32 +1 +16 +[\d.]+", done.stdout)


def kill_in_the_middle(floorline, arguments, file, tmp_path):
    with floorline.start(*arguments, env={"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: file() and len(read(file())["results"]) >= 2)
        process.kill()
    saved = read(file())
    assert not saved["sweep"]["finished"]
    return saved["results"]


@pytest.mark.alone
def test_kill_9_loses_no_finished_point(floorline, tmp_path):
    file = tmp_path / "r.json"
    arguments = [*GRID, "--output", file]
    kept = kill_in_the_middle(floorline, arguments, lambda: file.exists() and file, tmp_path)

    assert '--fuse is not given in it, and "off" in the other' in floorline.error(*arguments, "--fuse", "off")
    assert "1 x 4, and the other has no such point" in floorline.error(*GRID[:4], "--output", file)
    assert read(file)["results"] == kept

    resumed = floorline.attempt(*arguments)
    assert f"resuming with {len(kept)} points" in resumed.stderr
    assert (shapes_of(read(file)), read(file)["results"][: len(kept)]) == (SHAPES, kept)
    assert read(file)["sweep"]["finished"]


@pytest.mark.alone
def test_without_an_output_the_points_wait_in_the_cache(floorline, tmp_path):
    def file():
        return next(Path(os.environ["FLOORLINE_CACHE"]).glob("sweep-*.json"), None)

    kept = kill_in_the_middle(floorline, GRID, file, tmp_path)
    assert floorline.document(*GRID)["results"][: len(kept)] == kept
    assert not file()


def test_a_finished_file_is_measured_anew_unless_resumed(floorline, tmp_path):
    def run(*options):
        return floorline.document("bench", TINY_BERT, *CPU, "--runs", 9, "--output", tmp_path / "r.json", *options)[
            "results"
        ]

    first, second = run("--seq", 8), run("--seq", 8)
    assert first[0]["latency_us"] != second[0]["latency_us"]
    assert run("--seq", "4,8", "--resume")[1]["latency_us"] == second[0]["latency_us"]


def test_a_terminal_shows_a_bar_and_the_time_left(floorline):
    ours, theirs = pty.openpty()
    subprocess.run([floorline.path, *map(str, GRID + ONCE)], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert re.search(r"\[#{10} {10}\] 4/6, \d+ s left", shown)
    assert shown.endswith("\r\033[K")


@pytest.fixture
def shards(floorline, tmp_path):
    files = [tmp_path / f"{number}.json" for number in range(4)]
    for number, file in enumerate(files):
        floorline.text(
            *GRID, *ONCE, "--shard", f"{number}/4", "--output", file, env={"OMP_NUM_THREADS": str(number % 2 + 1)}
        )
    return files


def test_shards_merge_and_keep_their_hardware(floorline, shards):
    assert shapes_of(read(shards[1])) == [SHAPES[0], SHAPES[4]]
    merged = floorline.document("merge", *shards)
    assert (shapes_of(merged), merged["sweep"]["finished"]) == (SHAPES, True)
    assert [result["environment"]["device"]["threads"] for result in merged["results"]] == [2, 1, 2, 1, 2, 1]
    assert re.search(r"1 thread\) +1 +8 ", floorline.text("merge", *shards))


def test_a_missing_shard_is_named_and_the_sweep_can_finish_it(floorline, shards, tmp_path):
    done = floorline.attempt("merge", shards[0], shards[1], shards[1], shards[3], "--output", tmp_path / "all.json")
    assert done.returncode == 1
    assert "2 of 6 points missing, from shard 2 of 4" in done.stderr
    assert "left out 2 points" in done.stderr
    assert "resuming with 4 points" in floorline.attempt(*GRID, *ONCE, "--output", tmp_path / "all.json").stderr
    assert shapes_of(read(tmp_path / "all.json")) == SHAPES


def test_shards_of_different_sweeps_are_refused(floorline, shards):
    floorline.text(*GRID, *ONCE, "--fuse", "off", "--shard", "1/4", "--output", shards[1])
    assert '--fuse is "off" in it, and not given in the other' in floorline.error("merge", *shards)


def test_shards_may_name_different_gpus(emulated, tmp_path):
    for number, device in ((1, "cuda"), (2, "cuda:0")):
        options = ["--device", device, "--shard", f"{number}/2", "--output", tmp_path / f"{number}"]
        emulated.text("bench", TINY_BERT, "--seq", "4,8", *options)
    assert shapes_of(emulated.document("merge", tmp_path / "1", tmp_path / "2")) == [(1, 4), (1, 8)]


def test_a_shard_may_have_no_points(floorline):
    assert floorline.document("bench", TINY_BERT, "--shard", "2/3")["results"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["bench", "--shard", word], "expected I/N") for word in ("3/2", "1", "1/0", "a/b", "1/2x", "/2")),
        (["compare", "--against", "tensorrt"], "any of eager, "),
        (["compare", "--grid-csv"], "an eager and a compiled"),
        (["compare", "--top-k", 3], "greedily"),
        (["compare", "--seq", "4,8", "--trace", "t"], "one model"),
        (["profile", "--dtype", "fp32,fp16"], "only bench and compare"),
        (["run", "--mask", "ones", "--tensors", "t"], "random input"),
    ],
)
def test_bad_usage(floorline, arguments, message):
    assert message in floorline.error(*arguments, TINY_BERT, status=2)


@pytest.mark.skipif(
    os.geteuid() != 0 or not Path("/usr/sbin/slurmctld").exists(), reason="needs root and Slurm: scripts/test --full"
)
@pytest.mark.full
@pytest.mark.alone
def test_a_job_array_has_one_gpu_for_each_shard(floorline, tmp_path):
    output, label = tmp_path / "100% of a sweep.json", "it's $(text) `too`"
    submit = [ROOT / "scripts/slurm-sweep", 3, output, "--time=5", "--array=1-3%2", "--gpus", 1, "--cpus-per-gpu=1"]
    submit += ["--", *GRID, *ONCE, "--threads", 1, "--label", label]
    in_slurm = [ROOT / "tests/python/in-slurm", tmp_path / "c", *map(str, submit)]
    subprocess.run(in_slurm, env=os.environ | {"FLOORLINE": str(floorline.path)}, check=True, timeout=300)

    merged = read(output)
    assert (shapes_of(merged), {result["label"] for result in merged["results"]}) == (SHAPES, {label})
    environments = [result["environment"] for result in merged["results"]]
    assert [environment["slurm_job"] for environment in environments] == ["1_1", "1_2", "1_3"] * 2
    assert {environment["visible_devices"] for environment in environments} <= {"0", "1"}
    assert "Medians" in Path(f"{output}.shards/merge.log").read_text()
