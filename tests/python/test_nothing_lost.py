"""No command replaces a file that matters, and a loaded model does not depend on its file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import floorline as package
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import BUILD, CPU, ONCE, TINY_BERT, relative_error

BRIEF = [*CPU, *ONCE, "--tune", "off"]
COMMIT = "0" * 40


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def sweeps(floorline, tmp_path_factory):
    """Two shards, and the merge of the first alone."""
    folder = tmp_path_factory.mktemp("sweeps")
    for shard in (1, 2):
        options = ["--batch", "1,2", "--shard", f"{shard}/2", "--output", folder / f"{shard}.json"]
        floorline.text("bench", TINY_BERT, *BRIEF, *options)
    assert floorline.attempt("merge", "1.json", "--output", "unfinished.json", cwd=folder).returncode == 1
    return folder


@pytest.fixture
def desk(tmp_path, sweeps):
    shutil.copytree(sweeps, tmp_path, dirs_exist_ok=True)
    shutil.copytree(TINY_BERT, tmp_path / "M")
    for name in ("X", "alone.json", "mnist.safetensors", "a-images-idx3", "a-labels-idx1", "r.nsys-rep", "log_M.csv"):
        (tmp_path / name).write_text("hi\n")
    for stage in ("1_Pooling", "own-name"):
        (tmp_path / "M" / stage).mkdir()
        (tmp_path / "M" / stage / "config.json").write_text("{}")
    stages = {"": "Transformer", "1_Pooling": "Pooling", "own-name": "Normalize"}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in stages.items()]
    (tmp_path / "M/modules.json").write_text(json.dumps(modules))
    (tmp_path / "M/model.safetensors.index.json").write_text('{"weight_map": {"a": "part.one"}}')
    links = {"soft": "X", "dangling": "new", "here": ".", "weights": "M/model.safetensors", "to-be": "M/merges.txt"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "hard").hardlink_to(tmp_path / "X")
    (tmp_path / "hard-weights").hardlink_to(tmp_path / "M/model.safetensors")

    cached = tmp_path / "hub/models--owner--name"
    for folder in ("blobs", "refs", f"snapshots/{COMMIT}"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs/main").write_text(COMMIT)
    shutil.copy(TINY_BERT / "config.json", cached / "blobs/abc")
    (cached / f"snapshots/{COMMIT}/config.json").symlink_to("../../blobs/abc")
    (tmp_path / "hard-blob").hardlink_to(cached / "blobs/abc")
    return tmp_path


READ_BY_LIBRARIES = "a checkpoint's libraries read this file"
REFUSED = {
    "run M hi --save M/model.safetensors": "--save M/model.safetensors would replace the model's file M/model.safe",
    "run M hi --save weights": "the model's file M/model.safetensors",
    "run M hi --save hard-weights": "the model's file M/model.safetensors",
    "run M --tensors X --save X": "--save X would replace --tensors X",
    "run M --input X --save soft": "--input X",
    "run M --input soft --save hard": "--input soft",
    "run M --input X --save M/../here/X": "--input X",
    "run M --input X --save missing/../X": "cannot write in its folder",
    "run M --plugin X --save X": "--plugin X",
    "run preset:mnist --input hard --labels a-labels-idx1 --save a-labels-idx1": "--labels a-labels-idx1",
    "run preset:mnist --input a-images-idx3 --save a-labels-idx1": "the labels a-labels-idx1",
    "run mnist.safetensors --save mnist.safetensors": "the model's file mnist.safetensors",
    "bench M --input X --csv X": "--csv X would replace --input X",
    "bench M --input X --output X": "--output X would replace --input X",
    "bench M --output X --csv X": "--csv X would replace --output X",
    "bench M --output new --csv ./new": "--output new",
    "bench M --output here/new --csv dangling": "--output here/new",
    "bench preset:mnist M --output M/config.json": "the model's file M/config.json",
    "bench M --csv unfinished.json": "--csv unfinished.json holds a sweep that has not finished",
    "profile M --input X --output X": "--input X",
    "profile M --output M/config.json": "the model's file M/config.json",
    "profile M --output M/1_Pooling/config.json": "the model's file M/1_Pooling/config.json",
    "profile M --output M/own-name/config.json": "the model's file M/own-name/config.json",
    "profile M --output M/part.one": "M/part.one",
    "profile M --output M/generation_config.json": READ_BY_LIBRARIES,
    "profile M --save M/1_Pooling/model.safetensors": READ_BY_LIBRARIES,
    "profile M --output to-be": READ_BY_LIBRARIES,
    "profile M --trace M/added_tokens.json": READ_BY_LIBRARIES,
    "profile preset:mnist --output M/config.json": READ_BY_LIBRARIES,
    "profile alone.json --random-weights --output alone.json": "the model's file alone.json",
    "profile M --output new --trace new/traces": "--trace new would replace --output new",
    "profile M --output new --save new": "--save new",
    "profile M --input r.nsys-rep --nsys --report r": "--report r.nsys-rep would replace --input r.nsys-rep",
    "profile M --output unfinished.json": "--output unfinished.json holds a sweep that has not finished",
    f"profile owner/name --output hub/models--owner--name/snapshots/{COMMIT}/config.json": "the model's file",
    f"profile owner/name --output hub/models--owner--name/snapshots/{COMMIT}/vocab.txt": READ_BY_LIBRARIES,
    "profile owner/name --output hard-blob": "the model's file",
    "profile M --output hub/models--owner--name/blobs/abc": READ_BY_LIBRARIES,
    "profile M --output hub/models--owner--name/refs/main": READ_BY_LIBRARIES,
    "compare M --against eager,compile --grid-csv --input log_M.csv": "log_M.csv would replace --input log_M.csv",
    "compare a/b a-b --against eager,compile --grid-csv": "log_a-b.csv would replace",
    "merge 1.json --csv 1.json": "--csv 1.json would replace the result 1.json",
    "merge 1.json 2.json --output 2.json": "the result 2.json",
    "merge 2.json --output unfinished.json": "with points that these files lack",
    "merge 1.json --output M/config.json": READ_BY_LIBRARIES,
    "report 1.json 2.json --output 2.json": "the result 2.json",
    "report 1.json --output unfinished.json": "holds a sweep that has not finished",
    "hf-benchmark --models M --log_print --log_filename M/config.json": "the model's file M/config.json",
    "hf-benchmark --models M --configs alone.json --json_file alone.json": "the model's file alone.json",
    "hf-benchmark --models M --save_to_csv --env_info_csv_file X --inference_time_csv_file soft": "--env_info_csv_file",
}


@pytest.mark.parametrize("command", REFUSED)
def test_an_output_that_would_lose_something_is_refused(floorline, desk, command):
    before = contents(desk)
    env = {"HF_HUB_CACHE": str(desk / "hub"), "HF_HUB_OFFLINE": "1"}
    assert REFUSED[command] in floorline.error(*command.split(), cwd=desk, env=env)
    assert contents(desk) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run M --input - --save X < X", "--save X would replace stdin"),
        ("run M --input X >> X", "stdout would replace --input X"),
        ("profile M --output X >> X", "--output X would replace stdout"),
        ("diff 1.json 2.json >> 2.json", "the result 2.json"),
        ("kernels list M >> M/config.json", "the model's file M/config.json"),
    ],
)
def test_redirections_count(floorline, desk, line, message):
    before = contents(desk)
    done = subprocess.run(["sh", "-c", f'"$0" {line}', floorline.path], cwd=desk, capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr
    assert contents(desk) == before


def test_the_grid_files_of_a_merge_count(floorline, desk):
    grid = f"log_{str(TINY_BERT).replace('/', '-')}.csv"
    stored = json.loads((desk / "1.json").read_text())
    stored["results"][0]["baselines"] = [{"name": name, "latency_us": {"median": 1}} for name in ("eager", "compile")]
    (desk / "1.json").write_text(json.dumps(stored))
    merge = ["merge", "1.json", "2.json", "--grid-csv"]
    assert f"would replace --csv {grid}" in floorline.error(*merge, "--csv", grid, cwd=desk)
    floorline.text(*merge, "--csv", "other.csv", cwd=desk)
    assert (desk / grid).read_text().startswith("num_batches")


def test_what_loses_nothing_is_allowed(floorline, desk):
    for _ in range(2):
        floorline.text("profile", "M", *BRIEF, "--output", "M/r.json", "--save", "M/out.safetensors", cwd=desk)
    floorline.text("merge", "1.json", "2.json", "--output", os.devnull, "--csv", os.devnull, cwd=desk)
    floorline.text("merge", "1.json", "2.json", "--output", "unfinished.json", cwd=desk)
    assert json.loads((desk / "unfinished.json").read_text())["sweep"]["finished"]


def test_replacing_keeps_the_mode_and_the_link(floorline, desk):
    (desk / "X").chmod(0o600)
    floorline.text("merge", "1.json", "2.json", "--output", "soft", "--csv", "dangling", cwd=desk)
    assert (desk / "X").stat().st_mode & 0o777 == 0o600 and json.loads((desk / "X").read_text())["kind"] == "bench"
    assert (desk / "soft").is_symlink() and (desk / "new").read_text().startswith("model,")


def test_one_process_writes_a_result_and_its_death_frees_it(floorline, desk):
    os.mkfifo(desk / "pipe")
    before = contents(desk)
    merge = ["merge", desk / "1.json", desk / "2.json", "--output"]
    sweep = ["bench", TINY_BERT, *BRIEF, "--output"]
    # Opening the pipe waits until the first is at work.
    with floorline.start(*sweep, desk / "new", "--input", desk / "pipe") as first, (desk / "pipe").open("w"):
        for second in ([*sweep, desk / "new"], [*merge, desk / "dangling"]):
            assert f"{second[-1]}: another floorline process is writing" in floorline.error(*second)
        assert contents(desk) == before
        floorline.text(*merge, desk / "other.json")
        first.kill()
    assert set(contents(desk)) - set(before) == {desk / "other.json"}
    floorline.text(*merge, desk / "new")


def test_a_sweep_leaves_what_another_machine_wrote_meanwhile(floorline, tmp_path):
    file = tmp_path / "r.json"
    with floorline.start("bench", TINY_BERT, *BRIEF, "--batch", ",".join(["1"] * 200), "--output", file) as sweep:
        while sweep.poll() is None:
            file.write_text("theirs")
        assert sweep.returncode == 1 and "another process has written this file" in sweep.stderr.read()


def test_the_package_saves_by_the_same_rules(desk):
    brief = {"device": "cpu", "warmup": 0, "runs": 1, "tune": False}
    result = package.profile(desk / "M", input=desk / "X", **brief)
    before = contents(desk)
    for name in ("M/config.json", "hard-weights", "soft", "unfinished.json"):
        with pytest.raises(package.FloorlineError, match=name):
            result.save(desk / name)
        with pytest.raises(package.FloorlineError, match=name):
            package.profile(desk / "M", input=desk / "X", output=desk / name, **brief)
    assert contents(desk) == before
    (desk / "1.json").chmod(0o600)
    result.save(desk / "1.json")
    assert (desk / "1.json").stat().st_mode & 0o777 == 0o600
    assert json.loads((desk / "1.json").read_text()) == dict(result)


def overwrite(file):
    with file.open("r+b") as stream:
        stream.seek(8 + int.from_bytes(stream.read(8), "little"))
        stream.write(bytes(file.stat().st_size - stream.tell()))


def cut_short(file):
    os.truncate(file, 100)


def replace(file):
    save_file({"other": np.zeros(1)}, file.with_name("other"))
    file.with_name("other").replace(file)


CHANGES = [overwrite, cut_short, replace, Path.unlink]
# In a process of its own, which a SIGBUS would end.
CHANGE_AFTER_LOADING = """
import sys, floorline, pathlib, shutil
from test_nothing_lost import CHANGES, TINY_BERT, load_file, relative_error
inputs = load_file(TINY_BERT / "inputs.safetensors")
expected = load_file(TINY_BERT / "sequence-classification.safetensors")["logits"]
for change in CHANGES:
    folder = shutil.copytree(TINY_BERT, pathlib.Path(sys.argv[1], change.__name__))
    model = floorline.load(folder, device="cpu")
    change(folder / "model.safetensors")
    print(relative_error(model.run(inputs)["logits"], expected))
"""


def test_a_loaded_model_keeps_its_weights(tmp_path):
    env = os.environ | {"PYTHONPATH": f"{BUILD / 'python'}:{Path(__file__).parent}"}
    command = [sys.executable, "-c", CHANGE_AFTER_LOADING, tmp_path]
    errors = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout.split()
    assert len(errors) == len(CHANGES) and all(float(error) < 1e-4 for error in errors)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("command", ["run", "profile"])
@pytest.mark.alone
def test_a_command_never_answers_from_other_weights(floorline, tmp_path, command, change):
    model = shutil.copytree(TINY_BERT, tmp_path / "M")
    os.mkfifo(tmp_path / "pipe")
    with floorline.start(command, model, *BRIEF, "--input", tmp_path / "pipe", "--save", tmp_path / "found") as process:
        with (tmp_path / "pipe").open("w") as pipe:  # Which waits until the model is loaded.
            change(model / "model.safetensors")
            pipe.write("the cat\n")
        _, messages = process.communicate()
    if command == "profile" and change in (overwrite, cut_short):
        assert process.returncode == 1 and "M/model.safetensors: the file was written to" in messages
        return
    assert process.returncode == 0, messages
    floorline.text(command, TINY_BERT, "the cat", *BRIEF, "--save", tmp_path / "untouched")
    assert relative_error(load_file(tmp_path / "found")["logits"], load_file(tmp_path / "untouched")["logits"]) < 1e-6
