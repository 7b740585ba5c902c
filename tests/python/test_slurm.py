"""What slurm-sweep asks of sbatch, which here only notes it. test_sweeps.py has a real cluster."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT

SBATCH = f"""#!{sys.executable}
import json, os, sys
variables = {{name: value for name, value in os.environ.items() if name.startswith("SBATCH_")}}
with open(sys.argv[0] + ".calls", "a") as calls:
    print(json.dumps([sys.argv[1 : sys.argv.index("/dev/stdin")], variables]), file=calls)
print("41;cluster")
"""


@pytest.fixture
def submit(floorline, tmp_path):
    (tmp_path / "sbatch").write_text(SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / "sbatch.calls").touch()

    def run(*options, **variables):
        command = [ROOT / "scripts/slurm-sweep", "8", tmp_path / "all.json", *options, "--", "bench", "preset:mnist"]
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FLOORLINE": str(floorline.path)} | variables
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done, [json.loads(line) for line in (tmp_path / "sbatch.calls").read_text().splitlines()]

    return run


def between_ours(merge):
    assert (merge[:2], merge[-1]) == (["--parsable", "--job-name=floorline-merge"], "--dependency=afterany:41")
    assert merge[-2].endswith("all.json.shards/merge.log")
    return merge[2:-2]


@pytest.mark.parametrize(
    "option",
    [
        "--gpus=1",
        "--gpus h100:1",
        "-G 1",
        "-G1",
        "--gres=gpu:a100:2",
        "--gres none",
        "--gpus-per-node=1",
        "--gpus-per-t 1",
    ],
)
def test_a_request_for_gpus_replaces_the_default_and_is_not_the_merges(submit, option):
    _, [(shards, _), (merge, _)] = submit("--time", "5", *option.split(), "-Aours")
    assert f"--time 5 {option} -Aours" in " ".join(shards)
    assert "--gres=gpu:1" not in shards
    assert between_ours(merge) == ["--time", "5", "-Aours"]


def test_the_merge_gets_only_what_any_job_needs(submit):
    theirs = "--gpu-bind closest --gpu-freq=high --mem-per-gpu=8G --cpus-per-gpu 4 --ntasks-per-gpu=1 --exclusive "
    theirs += "--gres-flags=enforce-binding -c 16 -N1 --job-name=mine -o %a.out --error %a.err -d afterok:7 -H"
    shared = ["--mem", "4G", "-p", "batch", "--comment", "a --gpus=1", "--no-requeue", "--qos=low"]
    _, [(shards, _), (merge, _)] = submit(*shared[:4], *theirs.split(), *shared[4:], "--wait")
    assert theirs in " ".join(shards)
    assert ("--gres=gpu:1" in shards, "--wait" in shards) == (True, False)
    assert between_ours(merge) == [*shared, "--wait"]


def test_variables_count_as_options(submit):
    theirs = {"SBATCH_GPUS": "1", "SBATCH_MEM_PER_GPU": "8G", "SBATCH_ARRAY_INX": "1-8%3", "SBATCH_GPU_BIND": "closest"}
    _, [(shards, kept), (_, left)] = submit(**theirs, SBATCH_ACCOUNT="ours")
    assert (shards[-1], "--gres=gpu:1" in shards, kept["SBATCH_GPUS"]) == ("--array=1-8%3", False, "1")
    assert left == {"SBATCH_ACCOUNT": "ours"}


@pytest.mark.parametrize(
    "option", ["--array=1-8%2", "--array 1-8%2", "-a 0-7%2", "-a1-8%2", "--arr=1-8%2", "--array=%2", "-Ha1-8%2"]
)
def test_a_limit_on_jobs_at_once_is_kept(submit, option):
    _, [(shards, _), (merge, _)] = submit(*option.split())
    assert [word for word in shards if "%2" in word] == [shards[-1]] == ["--array=1-8%2"]
    assert between_ours(merge) == []


@pytest.mark.parametrize("indices", ["1-4", "1-80%2", "1-8:2", "1,2", "0-8", "1-8%0"])
def test_an_array_that_is_not_the_shards_is_refused(submit, tmp_path, indices):
    done, calls = submit(f"--array={indices}")
    assert (done.returncode, calls, (tmp_path / "all.json.shards").exists()) == (2, [], False)
    assert "expected 1-8" in done.stderr
